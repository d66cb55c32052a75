"""Time the other commands on small and large input, on the command line and through the API.

    python -m benchmarks.commands DATA [PART...]

It shares --work with `predicting`. Each figure is from one run, with no cached results. Through the
API, the same process has already made the small call once.
"""

import json
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.measure import Call, empty_cache, measure
from benchmarks.predicting import Bench, Line, figures, main, python, through_api, whole_process
from earsight.base.summary import TextTable

LARGE_HOURS = 200

Sizes = Mapping[str, Call]
"""A small call and then larger ones, each under a description of its input."""


def line_of(call: Call) -> Line:
    """Spread the lists that the API takes for several inputs."""
    return [word for part in call.line() for word in (part if isinstance(part, list) else [part])]


def timed(*commands: Sizes, api: bool = True) -> TextTable:
    rows = []
    for sizes in commands:
        calls = list(sizes.values())
        loaded = through_api(*calls) if api else [None] * len(calls)
        for (name, call), seconds in zip(sizes.items(), loaded, strict=True):
            rows.append([call.command, name, *figures(whole_process(line_of(call))), seconds])
    return TextTable("", ("command", "input", "s", "CPU s", "MB", "API s"), rows)


def scores(bench: Bench, hours: float, seed: int = 0) -> Path:
    return bench.made(f"scores-{hours:g}-{seed}.csv", "scores", bench.hour(), hours, seed)


def tables(bench: Bench) -> Iterator[TextTable]:
    sizes = {"an hour of scores": 1, f"{LARGE_HOURS} hours": LARGE_HOURS}
    output = {"output": bench.work / "mean.csv"}
    mean = {
        name: Call("ensemble", [[scores(bench, hours, seed) for seed in (0, 1)]], output)
        for name, hours in sizes.items()
    }
    runs = [[bench.run("small"), bench.run("default")]]
    mean["two runs"] = Call("ensemble", runs, {"output": bench.work / "ensemble"})
    formats = {"raven": "raven.txt", "label-studio": "tasks.json", "dcase": "dcase.txt"}
    converted = {
        f"{name}, to {to}": Call(
            "convert", [scores(bench, hours)], {"to": to, "output": bench.work / file}
        )
        for name, hours in sizes.items()
        for to, file in formats.items()
        if hours > 1 or to == "raven"
    }
    yield timed(mean, converted)


def recordings(bench: Bench) -> Iterator[TextTable]:
    clips, example = bench.data / "urbansas/video", f"{bench.clip()}@2-5"
    sizes = {"one 720p clip": bench.clip(), "50 short clips": clips}
    output = {"output": bench.work / "tracks.parquet"}
    track = {name: Call("track", [inputs], output) for name, inputs in sizes.items()}
    sizes = {"six clips": bench.clip().parent, "an hour of WAV": bench.hour()}
    search = {name: Call("search", [example], {"inputs": inputs}) for name, inputs in sizes.items()}
    yield timed(track, search)


def training(bench: Bench) -> Iterator[TextTable]:
    labels, urbansas = bench.data / "av-scenes/labels.csv", bench.data / "urbansas"
    sizes = {"the music clips": f"{labels}::parent=music", "89 clips": labels}
    output = {"output": bench.work / "trained"}
    scenes = {name: Call("train scenes", [inputs], output) for name, inputs in sizes.items()}
    options = {"labels": urbansas / "events.csv", "output": bench.work / "compared"}
    options["sites"] = urbansas / "sites.csv"
    compare = {"50 clips": Call("compare", [urbansas / "video"], options)}
    yield timed(scenes, compare, api=False)


def first_question(*arguments: str | Path) -> list[str]:
    """Give the seconds until `review` has an address, and until the first clip has arrived."""
    fetch = build_opener(ProxyHandler({})).open
    with empty_cache() as cache:
        line = python("earsight", "review", *arguments, "--no-browser", "--cache", cache)
        start = time.perf_counter()
        with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=-1, text=True) as process:
            address = next(filter(None, (re.search(r"http://\S+", one) for one in process.stderr)))
            ready = time.perf_counter() - start
            number = json.load(fetch(f"{address[0]}state"))["questions"][0]["number"]
            fetch(f"{address[0]}clips/{number}.webm").read()
            shown = time.perf_counter() - start
            fetch(f"{address[0]}finish", b"")
    return [f"{ready:.2f}", f"{shown:.2f}"]


def review(bench: Bench) -> Iterator[TextTable]:
    large = [bench.work / "answers", "--candidates", scores(bench, LARGE_HOURS)]
    rows = [
        ["a run of 50 clips", *first_question(bench.run("small"))],
        [f"{LARGE_HOURS} hours of scores", *first_question(*large)],
    ]
    yield TextTable("review, seconds", ("input", "address", "first clip"), rows)


def live(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for seconds in (10, 600):
        sound = bench.made(f"mono-{seconds}.wav", "street", seconds)
        line = python("earsight", "listen", bench.run("small"), "-")
        rows.append(
            [f"{seconds} s", *figures(measure(["sh", "-c", 'exec "$@" <"$0"', sound, *line]))]
        )
    yield TextTable(
        "listen, 48 kHz WAV as fast as it is taken", ("input", "s", "CPU s", "MB"), rows
    )
    rows = [
        [run, *measure(python("benchmarks.in_turn", "one_second", bench.run(run))).reported()]
        for run in ("small", "with-head", "scenes")
    ]
    columns = ("run", "import and load", "first call", "later calls")
    yield TextTable("model.predict on one second of 48 kHz sound, milliseconds", columns, rows)


if __name__ == "__main__":
    main([tables, recordings, training, review, live], __doc__)
