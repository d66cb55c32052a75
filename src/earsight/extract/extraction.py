"""Put recordings through extractors, doing only what the cache lacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError, Skipped
from earsight.base.progress import progress
from earsight.extract.chunks import Chunk, Extractor, cut
from earsight.extract.cores import share_out
from earsight.extract.sources import SourceFile
from earsight.extract.store import Arrays, join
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
    """The chunks that were asked for, if not all. The others count as unseen, cached or not."""

    def has(self, chunk: Chunk) -> bool:
        """Tell whether a chunk was asked for."""
        return self.only is None or chunk in self.only

    def read(self, extractor: Extractor, chunk: Chunk) -> Arrays:
        """Read one chunk's results. A damaged entry is computed again."""
        entry = chunk.entry(extractor, self.cache)
        if (arrays := entry.read()) is None:
            problems = run_task(ExtractionTask([chunk], [extractor]), self.cache)
            if (arrays := entry.read()) is None:
                raise EarsightError(str(problems[0]) if problems else f"cannot read {entry.path}")
        return arrays

    def chunks(self, extractor: Extractor, source: SourceFile) -> Iterator[Arrays]:
        """Read a recording's results a chunk at a time."""
        return (self.read(extractor, chunk) for chunk in cut(source) if self.has(chunk))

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

    With `only`, the other chunks are neither decoded nor read.
    """
    tasks: list[ExtractionTask] = []
    problems: list[Skipped] = []
    for source in sources:
        recording = source.recording
        faults = list(recording.faults)
        wanted = [extractor for extractor in extractors if extractor.requests(recording)]
        chunks, missing = cut(source), []
        for chunk in chunks:
            own = wanted if only is None or chunk in only else []
            stored = [chunk.entry(extractor, workspace.cache).faults() for extractor in own]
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

    # One line per file: that it was left out, or else its first fault.
    worst: dict[Path, Skipped] = {}
    for problem in sorted(problems, key=lambda found: found.partly_read):
        worst.setdefault(problem.path, problem)
    lost = {path for path, problem in worst.items() if not problem.partly_read}
    kept = tuple(source for source in sources if source.recording.path not in lost)
    return Extraction(kept, tuple(worst.values()), workspace.cache, only)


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
