"""Check that time grows no faster than the input, and that memory hardly grows.

    python -m benchmarks.scale DATA [PART...]

It shares --work with `speed`. The video is small, so that ten hours decode in minutes. The other
parts fill the cache with copies of one chunk's real results: they measure cost, not quality.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Call, Measured, empty_cache, measure
from benchmarks.speed import Bench, command_line, main
from earsight.base.summary import TextTable
from earsight.media.limits import MAX_VIDEO_SECONDS

_COLUMNS = ("command", "input", "s", "CPU s", "MB")
_MINUTES = (10, 60, 600)


def row(command: str, inputs: str, found: Measured) -> list[str]:
    figures = f"{found.seconds:.1f}", f"{found.cpu_seconds:.1f}", f"{found.peak_megabytes:.0f}"
    print(f"{command}, {inputs}: {' '.join(figures)}", file=sys.stderr, flush=True)
    return [command, inputs, *figures]


def make(bench: Bench, job: str, *arguments: object, cache: Path) -> None:
    line = [sys.executable, "-m", "benchmarks.corpora", job, bench.data, *map(str, arguments)]
    measure(line, EARSIGHT_CACHE=cache)


def length(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for kind, minutes in itertools.product(("mkv", "mp4"), _MINUTES):
        with empty_cache(bench.work) as cache:
            make(bench, "long", 60 * minutes, path := cache / f"long.{kind}", cache=cache)
            for job in ("label", "predict default"):
                found = command_line(bench.call(job, path))
                rows.append(row(job, f"{kind}, {minutes} minutes", found))
    yield TextTable("One recording from a fixed camera, 160x90", _COLUMNS, sorted(rows))


def traffic(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for minutes in (*_MINUTES, MAX_VIDEO_SECONDS // 60):
        with empty_cache(bench.work) as cache:
            make(bench, "cached", 1, 60 * minutes, folder := cache / "busy", cache=cache)
            found = measure(bench.call("label", folder).line(), EARSIGHT_CACHE=cache)
            rows.append(row("label", f"{minutes} minutes", found))
    yield TextTable("One recording of a busy street, from the cache", _COLUMNS, rows)


def training(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for hours in (50, 500):
        with empty_cache(bench.work) as cache:
            make(bench, "cached", hours, 3600, folder := cache / "hours", cache=cache)
            options = {"output": cache / "run", "sites": cache / "sites.csv", "device": "cpu"}
            call = Call("train sounds", [folder], options | {"watch": "all"})
            rows.append(
                row(call.command, f"{hours} hours", measure(call.line(), EARSIGHT_CACHE=cache))
            )
    yield TextTable("Recordings of an hour, from the cache", _COLUMNS, rows)


def files(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for count in (18_000, 180_000):
        with empty_cache(bench.work) as cache:
            folder, scores = cache / "files", cache / "scores.csv"
            make(bench, "scored", count, bench.run("default"), folder, cache=cache)
            outputs = {"output": scores, "events": cache / "events.csv", "report": cache / "r.html"}
            for call in (
                Call("inspect", [folder]),
                Call("predict", [bench.run("default"), folder], outputs),
                Call("evaluate", [scores, cache / "reference.csv"]),
            ):
                found = measure(call.line(), EARSIGHT_CACHE=cache)
                rows.append(row(call.command, f"{count:,} files", found))
    yield TextTable("10 s files; predict reads the cache, and reports", _COLUMNS, sorted(rows))


if __name__ == "__main__":
    main([length, traffic, training, files], [], __doc__)
