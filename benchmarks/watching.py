"""Set `train sounds` on ten composed hours beside `--watch all`, and test both on other sites.

    python -m benchmarks.watching DATA FOLDER [SEED...]

FOLDER keeps the hours (1.3 GB), and each run with its time, so a stopped benchmark carries on.
The first seed of each side starts with no cached results. Later seeds reuse them, so only their
quality is comparable.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import earsight
from benchmarks.measure import Call, measure
from earsight.base.summary import TextTable
from earsight.cli.show import drawn
from earsight.metrics.evaluation import evaluate_sounds
from earsight.metrics.tagging import average_precision
from earsight.runs.folder import open_run
from earsight.runtime.workspace import cache_folder
from earsight.tables.read import read_events, read_scores

_SIDES = ("all", "auto")
_CLASSES = ("car", "bus", "motorcycle", "truck")


def train(folder: Path, side: str, seed: int) -> Path:
    """Train one side, unless that has been done, and keep what it took beside the run."""
    run, cache = folder / f"{side}-{seed}", folder / f"cache-{side}"
    if not run.with_suffix(".json").exists():
        timed = not cache.exists()
        for name in ("models", "compiled") if timed else ():
            for one in (cache, cache_folder() / name):
                one.mkdir(parents=True, exist_ok=True)
            (cache / name).symlink_to(cache_folder() / name)
        options = {"output": run, "sites": folder / "sites.csv", "watch": side, "seed": str(seed)}
        line = Call("train sounds", [folder / "video"], options | {"device": "cpu"}).line()
        found = measure(line, EARSIGHT_CACHE=cache)
        took = {"s": found.seconds, "CPU s": found.cpu_seconds, "peak MB": found.peak_megabytes}
        run.with_suffix(".json").write_text(json.dumps(took if timed else {}))
    return run


def figures(data: Path, run: Path) -> dict[str, float]:
    """Give a run's cost and labels, and its AP against people at sites that are not in it."""
    found = json.loads(run.with_suffix(".json").read_text())
    watching, labels = open_run(run).manifest.sounds.watching, read_scores(run / "labels.csv")
    seconds = sum(watching.seconds_by_reason.values()) if watching else len(labels)
    found["minutes watched"] = seconds / 60
    for name, own in zip(labels.classes, labels.values.T, strict=True):
        found[f"{name}: positive seconds"] = (own >= 0.5).sum()
    events = read_events(data / "urbansas/events.csv")
    scores = earsight.predict(run, list(events.files), output=run.with_suffix(".csv")).scores
    for name, own in evaluate_sounds(scores, events).per_second.per_class.items():
        found[f"{name}: Urbansas AP"] = own.average_precision
    clips = pd.read_csv(data / "idmt-traffic/labels.csv")
    files = [data / "idmt-traffic" / name for name in clips.file]
    scores = earsight.predict(run, files, output=run.with_suffix(".csv")).scores
    peaks = (
        pd.DataFrame(scores.values, columns=scores.classes).groupby(scores.windows.file_index).max()
    )
    label = clips.label.set_axis([file.name for file in files])[
        [f.name for f in scores.windows.files]
    ]
    for name in set(peaks) & set(label):
        found[f"{name}: IDMT AP"] = average_precision(
            np.array(label == name), peaks[name].to_numpy()
        )
    return found


def main(data: Path, folder: Path, seeds: list[int]) -> None:
    if not (folder / "sites.csv").exists():
        measure([sys.executable, "-m", "benchmarks.cameras", data, folder])
    runs = [train(folder, side, seed) for seed in seeds for side in _SIDES]
    table = pd.DataFrame({run.name: figures(data, run) for run in runs})
    rows = [(name, *map(float, own)) for name, own in table.iterrows()]
    print(drawn(TextTable("Ten composed hours, by --watch and seed", ("", *table), rows)))


if __name__ == "__main__":
    main(*(Path(one).resolve() for one in sys.argv[1:3]), [*map(int, sys.argv[3:])] or [0])
