"""How good the labels and the classifier are, and what each part of the recipe adds.

    python -m benchmarks.quality DATA [PART...]

DATA holds `urbansas/` (video/, events.csv, sites.csv), `tau-audio/`, and `esc10/`,
`urbansound8k/`, `idmt-traffic/` and `av-scenes/` (labels.csv). SEEDS=N sets the number of seeds.
Detections and embeddings come from the cache after the first run. Intervals are 95 %, by
resampling sites.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import earsight
from benchmarks.outdoors import SEEDS, background, esc10, idmt, outdoors, small
from earsight.base.summary import TextTable
from earsight.cli.show import drawn
from earsight.corpus.classes import parse_classes
from earsight.metrics.evaluation import SoundEvaluation, evaluate_sounds
from earsight.metrics.intervals import bootstrap_interval
from earsight.metrics.tagging import average_precision, f_score
from earsight.papers.classifiers import with_human_labels
from earsight.recipes.options import sounds_recipe
from earsight.runtime.workspace import Workspace
from earsight.sounds.pipeline import SoundFeatures, extract_features, learn
from earsight.tables.read import read_events

LABEL_VARIANTS = {
    "default": [],
    "the paper's rule": [
        "labels.rule=union",
        "labels.min_score=0.25",
        "detector.frames_per_second=0.5",
    ],
    "no background": ["labels.background=0"],
    "no motion": ["labels.moving_speed=0"],
    "no reach": ["labels.reach_seconds=0"],
    "no tracks": ["labels.tracks=false"],
    "trucks taken at their word": ["labels.vote_weights.truck=1"],
    "no sound check": ["labels.check_sound=false"],
    "streams negative": ["labels.stream=negative"],
    "streams positive": ["labels.stream=positive"],
    "nothing unknown": ["labels.unknown=false"],
    "2 frames a second": ["detector.frames_per_second=2"],
    "a frame every 2 s": ["detector.frames_per_second=0.5"],
}

CONSTANTS = {
    "audible_size": (0.05, 0.1, 0.2),
    "moving_speed": (0, 0.5, 1),
    "background": (0, 1, 2, 4),
    "reach_seconds": (0.5, 1, 2, 3),
}


class Urbansas:
    """The clips, people's events, and the car's seconds in any evaluation of them."""

    def __init__(self, data: Path) -> None:
        self.folder = data / "urbansas"
        self.events = read_events(self.folder / "events.csv")

    def material(self, overrides: Sequence[str] = ()) -> SoundFeatures:
        recipe = sounds_recipe("default", overrides)
        video, sites = self.folder / "video", self.folder / "sites.csv"
        classes = parse_classes(recipe.classes)
        return extract_features(video, classes, [], sites, recipe, Workspace.choose())

    def cars(self, material: SoundFeatures, scores) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the truth, the score and the site of each annotated second."""
        result = evaluate_sounds(scores, self.events).per_second
        column = result.classes.index("car")
        sites = np.array(material.places.sites(material.corpus))[result.file_index]
        return result.reference[:, column], result.scores[:, column], sites


def _with_interval(
    statistic: Callable[[np.ndarray], float], sites: np.ndarray, sign: str = ""
) -> str:
    interval = bootstrap_interval(statistic, sites, draws=500)
    whole = statistic(np.arange(len(sites)))
    return f"{whole:{sign}.3f} ({interval.low:{sign}.2f} to {interval.high:{sign}.2f})"


def _car_columns(truth, sites, runs: Sequence[np.ndarray], defaults: Sequence[np.ndarray]) -> list:
    """Give mean AP over the runs, its paired difference from the default's, and mean F."""

    def precision(of: Sequence[np.ndarray], rows: np.ndarray) -> float:
        return np.mean([average_precision(truth[rows], scores[rows]) for scores in of])

    change = _with_interval(
        lambda rows: precision(runs, rows) - precision(defaults, rows), sites, "+"
    )
    return [
        _with_interval(lambda rows: precision(runs, rows), sites),
        "" if runs is defaults else change,
        float(np.mean([f_score(truth, scores) for scores in runs])),
    ]


def labels(data: Path) -> TextTable:
    urbansas, rows, default = Urbansas(data), [], None
    for name, overrides in LABEL_VARIANTS.items():
        material = urbansas.material(overrides)
        truth, scores, sites = urbansas.cars(material, material.video)
        runs = [scores]
        default = default or runs
        whole: SoundEvaluation = evaluate_sounds(material.video, urbansas.events)
        means = (whole.per_second.macro.average_precision, whole.per_clip.macro.f)
        rows.append((name, *_car_columns(truth, sites, runs, default), *means))
    columns = ("labels", "car AP", "change", "car F", "mean AP", "clip macro F")
    return TextTable("Video labels, per second", columns, rows)


def constants(data: Path) -> TextTable:
    """Choose the rule's constants without the site that they are scored on."""
    urbansas, candidates = Urbansas(data), []
    for choice in np.ndindex(*map(len, CONSTANTS.values())):
        chosen = zip(CONSTANTS.items(), choice, strict=True)
        material = urbansas.material([f"labels.{key}={values[at]}" for (key, values), at in chosen])
        truth, scores, sites = urbansas.cars(material, material.video)
        candidates.append(scores)
    unseen = np.zeros(len(truth))
    for site in np.unique(sites):
        rest = sites != site
        best = max(candidates, key=lambda scores: average_precision(truth[rest], scores[rest]))
        unseen[~rest] = best[~rest]
    spread = np.quantile([average_precision(truth, scores) for scores in candidates], [0, 0.5, 1])
    rows = [
        (
            "chosen on the other sites",
            _with_interval(lambda at: average_precision(truth[at], unseen[at]), sites),
        ),
        *zip(("worst", "median", "best"), spread.tolist(), strict=True),
    ]
    return TextTable(f"{len(candidates)} choices of the constants", ("constants", "car AP"), rows)


def _classifier_table(urbansas: Urbansas, title: str, variants: dict) -> TextTable:
    rows, default = [], None
    for name, material_for in variants.items():
        materials = [material_for(seed) for seed in SEEDS]
        found = [
            urbansas.cars(one, learn(one, seed).held_out) for seed, one in enumerate(materials)
        ]
        truth, _, sites = found[0]
        runs = [scores for _, scores, _ in found]
        default = default or runs
        rows.append((name, *_car_columns(truth, sites, runs, default)))
    note = f"Sites held out; means over {len(SEEDS)} seeds."
    return TextTable(title, ("classifier", "car AP", "change", "car F"), rows, note)


def people(data: Path) -> TextTable:
    urbansas = Urbansas(data)
    events, material = urbansas.events, urbansas.material()
    blind = with_human_labels(material)

    def taught(base: SoundFeatures, share: float) -> Callable[[int], SoundFeatures]:
        def material_for(seed: int) -> SoundFeatures:
            order = np.random.default_rng(seed).permutation(len(events.files))
            chosen = np.isin(events.file_index, order[: round(share * len(order))])
            return replace(base, tables=(events.take(chosen),))

        return material_for

    variants = {
        "video alone": lambda seed: material,
        "people on a quarter of the clips": taught(blind, 0.25),
        "video, and people on a quarter": taught(material, 0.25),
        "people on every clip": taught(blind, 1),
        "video, and people on every clip": taught(material, 1),
    }
    return _classifier_table(urbansas, "People's labels beside video's", variants)


def scenes(data: Path) -> TextTable:
    """Hand-held video: do the clips of a kind get that kind's label?"""
    events = read_events(data / "av-scenes" / "labels.csv")
    classes = "dog,bird,vehicle=car+truck+bus+motorcycle+train+airplane+boat"
    with tempfile.TemporaryDirectory() as scratch:
        found = earsight.label(events.name, classes=classes, output=Path(scratch, "labels.csv"))
    return evaluate_sounds(found.scores, events).per_clip.table(
        "Video labels on av-scenes, per clip"
    )


PARTS = {
    part.__name__: part
    for part in (labels, constants, outdoors, small, background, esc10, idmt, people, scenes)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    for chosen in arguments.parts or PARTS:
        print(drawn(PARTS[chosen](arguments.data)), flush=True)
