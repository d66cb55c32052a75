"""A small version of the scene paper's whole chain, on every fold of five deals.

    python -m benchmarks.scene_paper TABLE [--device cuda] [--jobs N] [--set key=value ...]

TABLE has `file,label,parent`. Any fold column is ignored, so each seed deals other folds.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import earsight
from earsight.base.summary import TextTable
from earsight.cli.show import drawn

RECIPE = Path(__file__).with_suffix(".toml")
FOLDS = range(1, 6)


def one_fold(table: pd.DataFrame, seed: int, fold: int, settings: list[str], device: str) -> list:
    """Give each step's sums of right decisions and of log loss, and its seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        trained = earsight.train_scenes(
            table,
            output=Path(scratch, "run"),
            recipe=RECIPE,
            set=[*settings, f"training.hold_out=[{fold}]"],
            seed=seed,
            device=device,
        )
    seconds = len(trained.held_out)
    return [
        (step, seed, seconds * one.accuracy, seconds * one.log_loss, seconds)
        for step, one in trained.steps.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=1, help="how many folds to train at once")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.table, usecols=["file", "label", "parent"])
    table["file"] = [str(arguments.table.resolve().parent / name) for name in table.file]
    folds = Parallel(arguments.jobs)(
        delayed(one_fold)(table, seed, fold, arguments.set, arguments.device)
        for seed, fold in product(range(arguments.seeds), FOLDS)
    )
    columns = ["step", "seed", "accuracy", "log_loss", "seconds"]
    sums = pd.DataFrame([row for rows in folds for row in rows], columns=columns)
    sums = sums.groupby(["step", "seed"], sort=False).sum()
    by_seed = sums[["accuracy", "log_loss"]].div(sums.seconds, axis=0)
    rows = [
        (step, *own.mean(), *own.std(), " ".join(map(str, np.round(own.log_loss, 2))))
        for step, own in by_seed.groupby("step", sort=False)
    ]
    header = ("per second", "accuracy", "log loss", "SD of accuracy", "of log loss", "by seed")
    print(drawn(TextTable("Means over seeds", header, rows)))


if __name__ == "__main__":
    main()
