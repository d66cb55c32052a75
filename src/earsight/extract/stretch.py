"""A stretch: consecutive pieces that are read in one pass. It is the unit of parallel work."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError, Skipped
from earsight.extract.piece import Extractor, Piece
from earsight.extract.store import Arrays
from earsight.media.blocks import Block, FrameRequest, SoundRequest
from earsight.media.read import read_blocks
from earsight.media.recording import Recording

_STRETCHES_PER_RECORDING = 32
"""Opening an MP4 reads its whole index. Once for each piece, that would cost the length squared."""


@dataclass(frozen=True)
class Stretch:
    """Consecutive pieces of one recording, and the extractors that each must go through."""

    pieces: Sequence[Piece]
    extractors: Sequence[Extractor]

    @property
    def recording(self) -> Recording:
        return self.pieces[0].source.recording

    @property
    def seconds(self) -> int:
        return sum(piece.seconds for piece in self.pieces)


def plan(pieces: Sequence[Piece], missing: Sequence[Sequence[Extractor]]) -> list[Stretch]:
    """Group all of a recording's pieces, given the extractors whose results each lacks."""
    size = -(-len(pieces) // _STRETCHES_PER_RECORDING)
    groups = groupby(range(len(pieces)), lambda at: (at // size, missing[at]))
    return [Stretch([pieces[at] for at in run], lacking) for (_, lacking), run in groups if lacking]


def run_stretch(
    stretch: Stretch, cache: Path, on_block: Callable[[], None] = lambda: None
) -> list[Skipped]:
    """Decode once, put each block through the extractors, and store each piece as it ends.

    Returns:
        What is wrong with the recording here. A piece that could not be read is not stored.
    """
    problems: list[Skipped] = []
    recording, extractors = stretch.recording, stretch.extractors
    with closing(_blocks(stretch)) as blocks:
        for piece in stretch.pieces:
            results: list[list[Arrays]] = [[] for _ in extractors]
            faults: list[str] = []
            for _ in range(piece.seconds // BLOCK_SECONDS):
                # Only reading is guarded: a network or a cache that fails is not this file's fault.
                try:
                    block = next(blocks)
                except EarsightError as error:
                    return [Skipped.because(recording.path, error)]
                faults += block.faults
                for result, extractor in zip(results, extractors, strict=True):
                    result.append(extractor(block, recording))
                on_block()
            for result, extractor in zip(results, extractors, strict=True):
                piece.entry(extractor, cache).write(result, faults)
            problems += [Skipped(recording.path, fault, partly_read=True) for fault in faults]
    return problems


def _blocks(stretch: Stretch) -> Generator[Block, None, None]:
    recording = stretch.recording
    requests = {request for one in stretch.extractors for request in one.requests(recording)}
    blocks = read_blocks(
        recording,
        sound=[request for request in requests if isinstance(request, SoundRequest)],
        frames=[request for request in requests if isinstance(request, FrameRequest)],
        start_seconds=stretch.pieces[0].start_seconds,
        end_seconds=stretch.pieces[-1].end_seconds,
    )
    return _one_ahead(blocks) if stretch.seconds > BLOCK_SECONDS else blocks


def _one_ahead(blocks: Generator[Block, None, None]) -> Generator[Block, None, None]:
    """Decode the next block while the networks have this one, which may leave a core free."""
    with closing(blocks), ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block
