"""Time the commands beside their peers, on small and large input, with peak memory.

    python -m benchmarks.speed DATA [PART...]

DATA holds `urbansas/`, `urbansas-720p/` and `av-scenes/`. The first run makes inputs, trains two
runs and installs the peers, all under --work. Every timing starts with prepared models and no
cached results. Run it on an idle machine.
"""

import argparse
import json
import os
import site
import statistics
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.measure import ROOT, Call, Measured, empty_cache, measure
from earsight.base.summary import TextTable
from earsight.cli.show import drawn
from earsight.runtime.workspace import core_count

ROUNDS = 3
PEER_PACKAGES = (
    "ultralytics==8.4.190",
    "ultralytics-thop",
    "polars",
    "polars-runtime-32",
    "psutil",
)


@dataclass(frozen=True)
class Bench:
    """The real data, and the folder of everything made from it."""

    data: Path
    work: Path

    @property
    def clips(self) -> Path:
        return self.data / "urbansas-720p"

    def footage(self, name: str) -> Path:
        return self.work / "footage" / name

    def call(self, job: str, inputs: Path) -> Call:
        """Name a call: `label`, `embed`, `predict sounds` or `predict scenes`."""
        command, *run = job.split()
        output = self.work / ("embeddings.parquet" if command == "embed" else "scores.csv")
        arguments = [*(self.work / name for name in run), inputs]
        return Call(command, arguments, {"output": output, "device": "cpu"})

    def prepare(self) -> None:
        """Make whatever is not there yet."""
        if not self.footage("hour").exists():
            measure([sys.executable, "-m", "benchmarks.footage", self.data, self.footage("")])
        for job, inputs in (("sounds", "urbansas/video"), ("scenes", "av-scenes/labels.csv")):
            if not (run := self.work / job).exists():
                measure(Call(f"train {job}", [self.data / inputs], {"output": run}).line())
        if not (self.work / "peers/random_openvino_model").exists():
            venv.create(self.work / "peers", with_pip=True)
            # The peers see this environment's PyTorch, rather than download another.
            [packages] = (self.work / "peers/lib").glob("*/site-packages")
            folders = [*site.getsitepackages(), str(ROOT / "src")]
            (packages / "earsight.pth").write_text("\n".join(folders))
            pip = [self.work / "peers/bin/pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, *PEER_PACKAGES], check=True)
            self.peer("yolo-openvino", rounds=1)
        for job in ("label", "embed", "predict sounds", "predict scenes"):
            command_line(self.call(job, min(self.clips.glob("*.mp4"))))

    def peer(self, name: str, rounds: int = ROUNDS) -> Measured:
        folder = self.work / "peers"
        return measure(
            [
                folder / "bin/python",
                "-m",
                "benchmarks.peers",
                name,
                self.clips,
                str(rounds),
                folder,
            ],
            YOLO_OFFLINE="1",
            YOLO_AUTOINSTALL="0",
            YOLO_CONFIG_DIR=folder,
            OMP_NUM_THREADS=str(core_count()),
        )


def command_line(call: Call, rounds: int = 1) -> Measured:
    """Give the median of whole processes."""
    found = []
    for _ in range(rounds):
        with empty_cache() as cache:
            found.append(measure(call.line(), EARSIGHT_CACHE=cache))
    return sorted(found, key=lambda one: one.seconds)[rounds // 2]


def in_process(job: str, *arguments: object) -> dict[str, float]:
    line = [sys.executable, "-m", "benchmarks.in_process", job, json.dumps(arguments, default=str)]
    return measure(line).reported()


def api(*calls: Call) -> float:
    return in_process("calls", [asdict(call) for call in calls], ROUNDS)["seconds"]


def ratio_row(work: str, ours: float, beside: str, theirs: float, target: float) -> list[str]:
    ratio = theirs / ours
    verdict = f"{target:g}{'' if ratio >= target else ', missed'}"
    return [work, f"{ours:.2f}", beside, f"{theirs:.2f}", f"{ratio:.1f}", verdict]


def beside_peers(bench: Bench) -> Iterator[TextTable]:
    pairs = [
        (("label", "embed"), "paper", 8),
        (("label",), "yolo", 2),
        (("label",), "yolo-openvino", 1.3),
        (("predict sounds",), "openl3", 100),
        (("predict scenes",), "scenes", 8),
    ]
    loaded, whole = [], []
    for jobs, name, target in pairs:
        calls, work = [bench.call(job, bench.clips) for job in jobs], " and ".join(jobs)
        peer = bench.peer(name)
        figures = peer.reported()
        loaded.append(ratio_row(work, api(*calls), name, figures["seconds"], target))
        ours = [command_line(call) for call in calls]
        seconds = sum(one.seconds for one in ours)
        theirs = peer.seconds - figures["all_rounds"] + figures["seconds"]
        peaks = max(one.peak_megabytes for one in ours), peer.peak_megabytes
        row = ratio_row(work, seconds, name, theirs, 0)[:-1]
        whole.append([*row, *(f"{peak:.0f}" for peak in peaks)])
        if name == "openl3":
            # OpenL3 takes each second alone, so an hour takes it 60 times the clips' minute.
            hour = api(bench.call("predict sounds", bench.footage("hour.mp4")))
            loaded.append(
                ratio_row("the same, an hour", hour, name, 60 * figures["seconds"], target)
            )
    columns = ("work", "s", "beside", "s", "ratio")
    yield TextTable("urbansas-720p, API, models loaded", (*columns, "target"), loaded)
    yield TextTable("urbansas-720p, whole processes", (*columns, "MB", "peer MB"), whole)


def beside_itself(bench: Bench) -> Iterator[TextTable]:
    busy = command_line(bench.call("label", bench.footage("busy.mp4")), ROUNDS)
    quiet = command_line(bench.call("label", bench.footage("quiet.mp4")), ROUNDS)
    one = command_line(bench.call("predict sounds", min(bench.clips.glob("*.mp4"))), 5)
    torch = [measure([sys.executable, "-c", "import torch"]).seconds for _ in range(5)]
    with empty_cache() as cache:
        first, second = (
            measure(
                Call("train sounds", [bench.footage("hour")], options).line(), EARSIGHT_CACHE=cache
            )
            for options in (
                {"output": cache / "first"},
                {"output": cache / "second", "classes": "traffic=car+truck+bus,people=person"},
            )
        )
    rows = [
        ratio_row("label, fixed camera", quiet.seconds, "busy", busy.seconds, 3),
        ratio_row("predict, one clip", one.seconds, "import torch", statistics.median(torch), 1),
        ratio_row("second train sounds", second.seconds, "first", first.seconds, 10),
    ]
    yield TextTable("Whole processes", ("work", "s", "beside", "s", "ratio", "target"), rows)


def encodings(bench: Bench) -> Iterator[TextTable]:
    rows = []
    for name in ("720p-1", "720p-10", "1080p-1", "1080p-10"):
        path = bench.footage(f"{name}.mp4")
        found = command_line(bench.call("label", path))
        share = in_process("decoding", path)["cpu"] / found.cpu_seconds
        scenes = command_line(bench.call("predict scenes", path))
        row = [name, f"{found.seconds:.1f}", f"{found.peak_megabytes:.0f}", f"{share:.0%}"]
        rows.append([*row, f"{scenes.seconds:.1f}"])
    columns = ("size and keyframe seconds", "label s", "MB", "decoding", "predict scenes s")
    yield TextTable("4 minutes, whole processes", columns, rows)


def sizes(bench: Bench) -> Iterator[TextTable]:
    clip = min(bench.clips.glob("*.mp4"))
    rows = []
    for job in ("label", "embed", "predict sounds", "predict scenes"):
        row = [job, f"{api(bench.call(job, clip)):.2f} s"]
        for inputs in (clip, bench.footage("short"), bench.footage("hour.mp4")):
            found = command_line(bench.call(job, inputs))
            row.append(f"{found.seconds:.1f} s, {found.peak_megabytes:.0f} MB")
        rows.append(row)
    columns = ("command", "one clip, API", "one clip", "1,000 short clips", "an hour of 720p")
    yield TextTable("Whole processes", columns, rows)


PARTS = {"peers": beside_peers, "itself": beside_itself, "encodings": encodings, "sizes": sizes}


def main(parts: Mapping[str, Callable[[Bench], Iterator[TextTable]]], description: str) -> None:
    """Run the parts named on the command line, or all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--work", type=Path, default=ROOT / "build/benchmarks")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    bench = Bench(arguments.data.resolve(), arguments.work.resolve())
    bench.prepare()
    for part in arguments.parts or parts:
        print(f"{part}: {core_count()} cores, load average {os.getloadavg()[0]:.2f}", flush=True)
        for table in parts[part](bench):
            print(drawn(table), flush=True)


if __name__ == "__main__":
    main(PARTS, __doc__)
