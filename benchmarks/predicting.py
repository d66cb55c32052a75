"""Time `predict` beside its peers, and measure its memory on large corpora.

    python -m benchmarks.predicting DATA [PART...]

The first run makes the inputs and trains the runs, under --work. Every timing starts with prepared
models and no cached results, and is the median of three, in turn with its peer's.
"""

import argparse
import compileall
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.measure import ROOT, Call, Measured, empty_cache, measure
from earsight.base.summary import TextTable
from earsight.cli.show import drawn
from earsight.runtime.workspace import core_count

ROUNDS = 3
HOURS = {"WAV, mono": "mono.wav", "WAV, stereo": "stereo.wav", "AAC, stereo": "stereo.m4a"}
RUNS = {
    "small": ("sounds", "urbansas/video", "--recipe", "small"),
    "default": ("sounds", "urbansas/video"),
    "with-head": ("sounds", "urbansas/video", "--set", "head.share=0.5"),
    "scenes": ("scenes", "av-scenes/labels.csv"),
}
CORPORA = [(10, 1), (100, 1), (1000, 1), (10_000, 1), (12_000, 1 / 60), (1, 100), (1, 700)]
"""The number of files, and the hours in each."""

Line = Sequence[str | Path]


def python(module: str, *arguments: object) -> Line:
    return [sys.executable, "-m", module, *map(str, arguments)]


@dataclass(frozen=True)
class Bench:
    """The real data, and the folder of everything made from it. Each thing is made on first use."""

    data: Path
    work: Path

    def made(self, name: str, job: str, *arguments: object) -> Path:
        """Give an input that a job of `benchmarks.sound_inputs` writes."""
        if not (path := self.work / name).exists():
            measure(python("benchmarks.sound_inputs", job, self.data, path, *arguments))
        return path

    def hour(self, name: str = "mono.wav") -> Path:
        return self.made(name, "street", 3600)

    def clip(self) -> Path:
        return min((self.data / "urbansas-720p").glob("*.mp4"))

    def run(self, name: str) -> Path:
        job, inputs, *options = RUNS[name]
        if not (run := self.work / name).exists():
            measure(python("earsight", "train", job, self.data / inputs, "-o", run, *options))
        return run

    def predict(self, run: str, inputs: Path) -> Call:
        """Name a call, having compiled its run's graphs."""
        options = {"output": self.work / "scores.csv"}
        whole_process(Call("predict", [self.run(run), self.clip()], options).line())
        return Call("predict", [self.run(run), inputs], options)


def whole_process(line: Line) -> Measured:
    with empty_cache() as cache:
        return measure(line, EARSIGHT_CACHE=cache)


def in_turn(*lines: Line) -> list[Measured]:
    """Give the median of each line's whole processes."""
    rounds = [[whole_process(line) for line in lines] for _ in range(ROUNDS)]
    return [
        sorted(own, key=lambda one: one.seconds)[ROUNDS // 2] for own in zip(*rounds, strict=True)
    ]


def through_api(*calls: Call) -> list[float]:
    """Give each call's seconds in a process that has already made the first one."""
    given = json.dumps([asdict(call) for call in (calls[0], *calls)], default=str)
    return json.loads(measure(python("benchmarks.in_turn", "calls", given)).printed)[1:]


def loaded(call: Call) -> float:
    return sorted(through_api(*[call] * ROUNDS))[ROUNDS // 2]


def figures(one: Measured) -> list[str]:
    return [f"{one.seconds:.2f}", f"{one.cpu_seconds:.2f}", f"{one.peak_megabytes:.0f}"]


def decoding(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for name, file in HOURS.items():
        call = bench.predict("small", bench.hour(file))
        resample = ["-i", bench.hour(file), "-ac", "1", "-ar", "16000", "-f", "null", "-"]
        ours, theirs = in_turn(call.line(), ["ffmpeg", "-nostdin", "-v", "error", *resample])
        api = loaded(call)
        times = (f"{one / theirs.seconds:.1f}" for one in (ours.seconds, api))
        rows.append([name, *figures(ours), f"{api:.2f}", *figures(theirs), *times])
    [clip] = in_turn(bench.predict("small", bench.clip()).line())
    rows.append(["one clip", *figures(clip), *[""] * 6])
    columns = ("input", "s", "CPU s", "MB", "loaded s", "FFmpeg s", "CPU s", "MB")
    title = "predict, small recipe, an hour at 48 kHz, beside FFmpeg only decoding and resampling"
    yield TextTable(title, (*columns, "times", "loaded times"), rows)


def yamnet(bench: Bench) -> Iterator[TextTable]:
    graph, hour = bench.made("yamnet.onnx", "yamnet"), bench.hour()
    hops, runs = ("0.48", "0.96"), ("default", "with-head")
    peers = [python("benchmarks.yamnet", graph, hour, hop, bench.work / "peer.csv") for hop in hops]
    calls = [bench.predict(run, hour) for run in runs]
    *ours, usual, sparse = in_turn(*(call.line() for call in calls), *peers)
    rows = [
        [f"YAMNet, a hop of {hop} s", *figures(one), f"{one.reported()['seconds']:.2f}", *[""] * 4]
        for hop, one in zip(hops, (usual, sparse), strict=True)
    ]
    for run, call, one in zip(runs, calls, ours, strict=True):
        api = loaded(call)
        ratios = [peer.seconds / one.seconds for peer in (usual, sparse)]
        ratios += [peer.reported()["seconds"] / api for peer in (usual, sparse)]
        size = (bench.run(run) / "model.onnx").stat().st_size / 1e6
        name = f"{run} ({size:.1f} MB)"
        rows.append([name, *figures(one), f"{api:.2f}", *(f"{ratio:.1f}" for ratio in ratios)])
    against = [f"{way} at {hop}" for way in ("ratio", "loaded") for hop in hops]
    columns = ("model", "s", "CPU s", "MB", "loaded s", *against)
    yield TextTable("An hour of mono WAV at 48 kHz", columns, rows)


def scenes(bench: Bench) -> Iterator[TextTable]:
    clips = bench.clip().parent
    call = bench.predict("scenes", clips)
    peer = measure(python("benchmarks.peers", "scenes", clips, ROUNDS, bench.work))
    [ours], api, theirs = in_turn(call.line()), loaded(call), peer.reported()
    whole = peer.seconds - theirs["all_rounds"] + theirs["seconds"]
    rows = [
        ["loaded", api, theirs["seconds"], f"{theirs['seconds'] / api:.1f}", "", ""],
        ["whole process", ours.seconds, whole, f"{whole / ours.seconds:.1f}"],
    ]
    rows[1] += [round(one.peak_megabytes) for one in (ours, peer)]
    title = "predict, scenes, the 720p clips, beside OpenL3 and a ResNet50 frame a second"
    yield TextTable(title, ("", "s", "peer s", "ratio", "MB", "peer MB"), rows)


def memory(bench: Bench) -> Iterator[TextTable]:
    """Predict blank recordings whose every chunk has real street sound's results in the cache."""
    outputs = {"output": "s.parquet", "events": "e.csv", "summary": "c.csv", "report": "r.html"}
    rows = []
    for count, hours in CORPORA:
        folder = bench.work / "corpus"
        shutil.rmtree(folder, ignore_errors=True)
        bench.made("corpus", "scored", bench.run("small"), count, round(3600 * hours))
        options = {name: folder / file for name, file in outputs.items()}
        call = Call("predict", [bench.run("small"), folder / "sound"], options)
        found = measure(call.line(), EARSIGHT_CACHE=folder / "cache")
        with options["events"].open() as table:
            rows.append([count, round(count * hours), sum(1 for _ in table) - 1, *figures(found)])
        shutil.rmtree(folder)
    columns = ("files", "hours in all", "events", "s", "CPU s", "MB")
    yield TextTable("predict from the cache, with all four outputs", columns, rows)


def main(parts: Sequence[Callable[[Bench], Iterator[TextTable]]], description: str) -> None:
    """Run the parts named on the command line, or all."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(named))
    parser.add_argument("--work", type=Path, default=ROOT / "build/predicting")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(named):
        parser.error(f"there is no part {min(unknown)}")
    bench = Bench(arguments.data.resolve(), arguments.work.resolve())
    bench.work.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "src", quiet=1)  # As installing does.
    for part in arguments.parts or named:
        print(f"{part}: {core_count()} cores, load average {os.getloadavg()[0]:.2f}", flush=True)
        for table in named[part](bench):
            print(drawn(table), flush=True)


if __name__ == "__main__":
    main([decoding, yamnet, scenes, memory], __doc__)
