"""The unit of parallel work: consecutive chunks of a recording, read in one pass."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError, Skipped
from earsight.extract.chunks import Chunk, ChunkExtractor, Extractor, cut
from earsight.extract.store import Arrays
from earsight.media.blocks import Block, FrameRequest, Sound, SoundRequest
from earsight.media.read import read_blocks
from earsight.media.recording import Recording

_TASKS_PER_RECORDING = 32
"""Opening an MP4 reads its whole index. Once for each chunk, that would cost the length squared."""
_CHUNKS_BETWEEN_MARGINS = 5
"""A task's margins are decoded by its neighbours too, which for one chunk adds a sixth."""


@dataclass(frozen=True)
class ExtractionTask:
    """Consecutive chunks of one recording, and the extractors that each must go through."""

    chunks: Sequence[Chunk]
    extractors: Sequence[Extractor]

    @property
    def recording(self) -> Recording:
        return self.chunks[0].source.recording

    @property
    def seconds(self) -> int:
        return sum(chunk.seconds for chunk in self.chunks)


def plan(chunks: Sequence[Chunk], missing: Sequence[Sequence[Extractor]]) -> list[ExtractionTask]:
    """Group all of a recording's chunks, given the extractors whose results each lacks."""
    size = -(-len(chunks) // _TASKS_PER_RECORDING)
    if all(isinstance(one, ChunkExtractor) for lacking in missing for one in lacking):
        size = max(size, min(_CHUNKS_BETWEEN_MARGINS, len(chunks) // _CHUNKS_BETWEEN_MARGINS))
    groups = groupby(range(len(chunks)), lambda at: (at // size, missing[at]))
    return [
        ExtractionTask([chunks[at] for at in run], lacking)
        for (_, lacking), run in groups
        if lacking
    ]


def run_task(
    task: ExtractionTask, cache: Path, on_block: Callable[[], None] = lambda: None
) -> list[Skipped]:
    """Decode once, put the blocks through the extractors, and store each chunk as it ends.

    Returns:
        What is wrong with the recording here. A chunk that could not be read is not stored, and
        nor is one whose file has changed since it was fingerprinted.
    """
    recording, waiting = task.recording, list(task.chunks)
    whole = [one for one in task.extractors if isinstance(one, ChunkExtractor)]
    blockwise = [one for one in task.extractors if not isinstance(one, ChunkExtractor)]
    margin = BLOCK_SECONDS if whole else 0
    inside = range(waiting[0].start_seconds, waiting[-1].end_seconds)
    stop = min(inside.stop + margin, cut(waiting[0].source)[-1].end_seconds)
    recent: dict[int, Block] = {}
    results: dict[int, list[Arrays]] = {}
    problems: list[Skipped] = []
    with closing(_blocks(task, max(inside.start - margin, 0), stop)) as blocks:
        while waiting:
            # Only reading is guarded: a network or a cache that fails is not this file's fault.
            try:
                block = next(blocks)
            except EarsightError as error:
                return [Skipped.because(recording.path, error)]
            at = int(block.start_seconds)
            recent[at] = replace(block, sound=block.sound if whole else {}, frames={})
            if at in inside:
                results[at] = [extractor(block, recording) for extractor in blockwise]
                on_block()
            while waiting and at + BLOCK_SECONDS >= min(waiting[0].end_seconds + margin, stop):
                chunk = waiting.pop(0)
                starts = range(chunk.start_seconds, chunk.end_seconds, BLOCK_SECONDS)
                faults = [fault for start in starts for fault in recent[start].faults]
                by_extractor = zip(*map(results.pop, starts), strict=True)
                for extractor, arrays in zip(blockwise, by_extractor, strict=True):
                    chunk.entry(extractor, cache).write(arrays, faults)
                for one in whole:
                    chunk.entry(one, cache).write([_in_context(one, chunk, recent)], faults)
                problems += [Skipped(recording.path, fault, partly_read=True) for fault in faults]
                recent = {key: recent[key] for key in recent if key >= chunk.end_seconds - margin}
    return problems


def _in_context(extractor: ChunkExtractor, chunk: Chunk, blocks: dict[int, Block]) -> Arrays:
    """Call an extractor with a chunk's sound and margins, cut from blocks by their start times."""
    [request] = extractor.requests(chunk.source.recording)
    before, after = extractor.margin_seconds
    start = max(chunk.start_seconds - before, 0)
    first, last = start - min(blocks), chunk.end_seconds + after - min(blocks)
    samples = np.hstack([block.sound[request].samples for block in blocks.values()])
    known = np.hstack([block.sound[request].known for block in blocks.values()])
    rate = request.sample_rate
    sound = Sound(samples[:, first * rate : last * rate], known[first:last])
    return extractor(sound, slice(chunk.start_seconds - start, chunk.end_seconds - start))


def _blocks(task: ExtractionTask, start: int, stop: int) -> Generator[Block, None, None]:
    """Yield blocks, each read while the recording's files had the bytes of its fingerprint."""
    source = task.chunks[0].source.confirmed()
    requests = {request for one in task.extractors for request in one.requests(source.recording)}
    blocks = read_blocks(
        source.recording,
        sound=[request for request in requests if isinstance(request, SoundRequest)],
        frames=[request for request in requests if isinstance(request, FrameRequest)],
        start_seconds=start,
        end_seconds=stop,
    )
    with closing(_one_ahead(blocks) if stop - start > BLOCK_SECONDS else blocks) as ready:
        for block in ready:
            source.check_untouched()
            yield block


def _one_ahead(blocks: Generator[Block, None, None]) -> Generator[Block, None, None]:
    """Decode the next block while the networks have this one, which may leave a core free."""
    with closing(blocks), ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block
