"""Put recordings through extractors, doing only what the cache lacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError, Skipped, one_for_each_file
from earsight.base.progress import progress
from earsight.extract.chunks import (
    STRETCH_SECONDS,
    Chunk,
    ChunkExtractor,
    Extractor,
    cut,
    stretches_of,
)
from earsight.extract.cores import share_out
from earsight.extract.sources import SourceFile
from earsight.extract.store import Arrays, CacheEntry, join
from earsight.extract.tasks import ExtractionTask, plan, run_task
from earsight.runtime.workspace import Workspace

_SECONDS_WORTH_A_PROCESS = 60


@dataclass(frozen=True)
class Extraction:
    """The recordings whose results are in the cache, and what went wrong with the others."""

    sources: tuple[SourceFile, ...]
    skipped: tuple[Skipped, ...]
    cache: Path
    only: frozenset[Chunk] | None = None
    """The stretches that were asked for, if not all. The others count as unseen, cached or not."""

    def parts(self, source: SourceFile) -> list[Chunk]:
        """Cut a recording into its chunks or, if only some are asked for, its stretches."""
        return cut(source) if self.only is None else stretches_of(source)

    def has(self, chunk: Chunk) -> bool:
        """Tell whether one of `parts` was asked for."""
        return self.only is None or chunk in self.only

    def read(self, extractor: Extractor, chunk: Chunk) -> Arrays:
        """Read the results of a chunk or a stretch. A damaged entry is computed again."""
        return join([self._read(extractor, one) for one in _pieces(chunk, [extractor], self.cache)])

    def _read(self, extractor: Extractor, chunk: Chunk) -> Arrays:
        if (arrays := _stored(chunk, extractor, self.cache).read()) is None:
            problems = run_task(ExtractionTask([chunk], [extractor]), self.cache)
            entry = chunk.entry(extractor, self.cache)
            if (arrays := entry.read()) is None:
                raise EarsightError(str(problems[0]) if problems else f"cannot read {entry.path}")
        return arrays

    def chunks(self, extractor: Extractor, source: SourceFile) -> Iterator[Arrays]:
        """Read a recording's results a chunk at a time."""
        return (self.read(extractor, chunk) for chunk in self.parts(source) if self.has(chunk))

    def load(self, extractor: Extractor, source: SourceFile) -> Arrays:
        """Read all of a recording's results."""
        return join(list(self.chunks(extractor, source)))


def extract(
    sources: Sequence[SourceFile],
    extractors: Sequence[Extractor],
    workspace: Workspace,
    only: frozenset[Chunk] | None = None,
) -> Extraction:
    """Fill the cache. Each recording is decoded once, for the extractors that apply to it.

    With `only`, the other stretches are neither decoded nor read.
    """
    asked, tasks = Extraction(tuple(sources), (), workspace.cache, only), list[ExtractionTask]()
    problems: list[Skipped] = []
    for source in sources:
        recording = source.recording
        faults = list(recording.faults)
        wanted = [extractor for extractor in extractors if extractor.requests(recording)]
        chunks = [one for part in asked.parts(source) for one in _pieces(part, wanted, asked.cache)]
        missing = []
        for chunk in chunks:
            own = wanted if asked.has(chunk) else []
            stored = [_stored(chunk, extractor, asked.cache).faults() for extractor in own]
            faults += [fault for found in stored for fault in found or ()]
            missing.append([one for one, had in zip(own, stored, strict=True) if had is None])
        tasks += plan(chunks, missing)
        problems += [Skipped(recording.path, fault, partly_read=True) for fault in faults]
    if tasks:
        with progress("Watching and listening", sum(one.seconds for one in tasks)) as advance:
            if workspace.ray is None:
                outcomes = _run_locally(tasks, workspace.cache, advance)
            else:
                from earsight.extract.cluster import run_on_ray

                outcomes = run_on_ray(tasks, workspace, advance)
        problems += [problem for outcome in outcomes for problem in outcome]
    skipped = one_for_each_file(problems)
    lost = {problem.path for problem in skipped if not problem.partly_read}
    kept = tuple(source for source in sources if source.recording.path not in lost)
    return replace(asked, sources=kept, skipped=skipped)


def _pieces(chunk: Chunk, extractors: Sequence[Extractor], cache: Path) -> list[Chunk]:
    """Give a chunk whole or, to go on from an extractor's work on some of them, its stretches."""
    stretches = chunk.divided(STRETCH_SECONDS)
    blockwise = [one for one in extractors if not isinstance(one, ChunkExtractor)]
    for extractor in blockwise if len(stretches) > 1 else ():
        cached = (one.entry(extractor, cache).path.exists() for one in (chunk, *stretches))
        if not next(cached) and any(cached):
            return stretches
    return [chunk]


def _stored(chunk: Chunk, extractor: Extractor, cache: Path) -> CacheEntry:
    """Find results in the cache. A stretch that has no entry may be read from its chunk's."""
    own, whole = chunk.entry(extractor, cache), chunk.whole
    if whole == chunk or isinstance(extractor, ChunkExtractor) or own.path.exists():
        return own
    first = (chunk.start_seconds - whole.start_seconds) // BLOCK_SECONDS
    blocks = range(first, first + chunk.seconds // BLOCK_SECONDS)
    entry = replace(whole.entry(extractor, cache), blocks=blocks)
    # A chunk's faults may lie outside the stretch, and what is reported must not depend on that.
    return entry if entry.faults() == [] else own


def _run_locally(
    tasks: Sequence[ExtractionTask], cache: Path, advance: Callable[[float], None]
) -> list[list[Skipped]]:
    """Run a task per core. Long ones go first, so that the cores finish together."""
    order = sorted(range(len(tasks)), key=lambda at: -tasks[at].seconds)
    outcomes = share_out(
        [(str(tasks[at].recording.path), partial(run_task, tasks[at], cache)) for at in order],
        lambda: advance(BLOCK_SECONDS),
        worth_processes=sum(task.seconds for task in tasks) // _SECONDS_WORTH_A_PROCESS,
    )
    return [outcome for _, outcome in sorted(zip(order, outcomes, strict=True))]
