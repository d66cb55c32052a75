"""Time the commands beside their peers, on small and large input, with peak memory.

    python -m benchmarks.speed DATA [PART...]

DATA holds `urbansas/`, `urbansas-720p/` and `av-scenes/`. Inputs and trained runs are made on first
use under --work, and the peers are installed in --peers. Every timing starts with prepared models
and no cached results. Run it on an idle machine. By default it runs the parts that have a peer.
"""

import argparse
import compileall
import json
import os
import site
import statistics
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks import predicting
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
class Bench(predicting.Bench):
    """Also has footage, and the folder of the peers' environment."""

    peers: Path

    @property
    def clips(self) -> Path:
        return self.data / "urbansas-720p"

    def footage(self, name: str) -> Path:
        if not (path := self.work / "footage" / name).exists():
            measure([sys.executable, "-m", "benchmarks.footage", self.data, path])
        return path

    def call(self, job: str, inputs: Path) -> Call:
        """Name a call of `label`, `embed` or `predict RUN`, having prepared its networks."""
        command, *runs = job.split()
        output = self.work / ("embeddings.parquet" if command == "embed" else "scores.csv")
        arguments, options = [self.run(name) for name in runs], {"output": output, "device": "cpu"}
        command_line(Call(command, [*arguments, self.clip()], options))
        return Call(command, [*arguments, inputs], options)

    def peer(self, name: str, clips: Path, rounds: int = ROUNDS) -> Measured:
        """Run a peer on a folder, having installed it."""
        folder = self.peers

        def run(name: str, clips: Path, rounds: int) -> Measured:
            return measure(
                [folder / "bin/python", "-m", "benchmarks.peers", name, clips, str(rounds), folder],
                YOLO_OFFLINE="1",
                YOLO_AUTOINSTALL="0",
                YOLO_CONFIG_DIR=folder,
                OMP_NUM_THREADS=str(core_count()),
                PYTHONPATH=ROOT / "src",
            )

        if not (folder / "random_openvino_model").exists():
            venv.create(folder, with_pip=True)
            # The peers see this environment's PyTorch, rather than download another.
            [packages] = (folder / "lib").glob("*/site-packages")
            (packages / "earsight.pth").write_text("\n".join(site.getsitepackages()))
            pip = [folder / "bin/pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, *PEER_PACKAGES], check=True)
            run("yolo-openvino", self.clips, 1)
        return run(name, clips, rounds)


def command_line(call: Call, rounds: int = 1) -> Measured:
    """Give the median of whole processes."""
    found = [predicting.whole_process(call.line()) for _ in range(rounds)]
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


def beside(bench: Bench, jobs: Sequence[str], clips: Path, name: str, target: float) -> TextTable:
    """Time commands and a peer on one folder, with models loaded and as whole processes."""
    calls = [bench.call(job, clips) for job in jobs]
    peer, loaded = bench.peer(name, clips), api(*calls)
    figures, ours = peer.reported(), [command_line(call) for call in calls]
    theirs = peer.seconds - figures["all_rounds"] + figures["seconds"]
    whole = ratio_row("whole process", sum(one.seconds for one in ours), name, theirs, 0)[:-1]
    peaks = max(one.peak_megabytes for one in ours), peer.peak_megabytes
    rows = [
        [*ratio_row("loaded", loaded, name, figures["seconds"], target), "", ""],
        [*whole, "", *(f"{peak:.0f}" for peak in peaks)],
    ]
    columns = ("", "s", "beside", "s", "ratio", "target", "MB", "peer MB")
    return TextTable(f"{' and '.join(jobs)}, {clips.name}", columns, rows)


def camera(bench: Bench) -> Iterator[TextTable]:
    yield beside(bench, ["label"], bench.footage("camera-1080p"), "yolo-openvino", 2.5)


def clips(bench: Bench) -> Iterator[TextTable]:
    yield beside(bench, ["label"], bench.clips, "yolo-openvino", 2)


def paper(bench: Bench) -> Iterator[TextTable]:
    yield beside(bench, ["label", "embed"], bench.clips, "paper", 10)


def ultralytics(bench: Bench) -> Iterator[TextTable]:
    yield beside(bench, ["label"], bench.clips, "yolo", 2)


def itself(bench: Bench) -> Iterator[TextTable]:
    busy = command_line(bench.call("label", bench.footage("busy.mp4")), ROUNDS)
    quiet = command_line(bench.call("label", bench.footage("quiet.mp4")), ROUNDS)
    one = command_line(bench.call("predict default", min(bench.clips.glob("*.mp4"))), 5)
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
    for job in ("label", "embed", "predict default", "predict scenes"):
        row = [job, f"{api(bench.call(job, clip)):.2f} s"]
        for inputs in (clip, bench.footage("short"), bench.footage("hour.mp4")):
            found = command_line(bench.call(job, inputs))
            row.append(f"{found.seconds:.1f} s, {found.peak_megabytes:.0f} MB")
        rows.append(row)
    columns = ("command", "one clip, API", "one clip", "1,000 short clips", "an hour of 720p")
    yield TextTable("Whole processes", columns, rows)


Part = Callable[[Bench], Iterator[TextTable]]


def main(usual: Sequence[Part], others: Sequence[Part], description: str) -> None:
    """Run the parts named on the command line, or else the usual ones."""
    parts = {part.__name__: part for part in (*usual, *others)}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--work", type=Path, default=ROOT / "build/benchmarks")
    parser.add_argument("--peers", type=Path, default=ROOT / "build/peers")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    bench = Bench(arguments.data.resolve(), arguments.work.resolve(), arguments.peers.resolve())
    bench.work.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "src", quiet=1)  # As installing does.
    for part in [parts[name] for name in arguments.parts] or usual:
        load = os.getloadavg()[0]
        print(f"{part.__name__}: {core_count()} cores, load average {load:.2f}", flush=True)
        for table in part(bench):
            print(drawn(table), flush=True)


if __name__ == "__main__":
    with_peers = [camera, clips, paper, predicting.decoding, predicting.yamnet, predicting.scenes]
    main(with_peers, [ultralytics, itself, encodings, sizes], __doc__)
