"""Video labels on other people's cameras, pass-bys, and what the labels teach.

    python benchmarks/labels.py DATA [PART...]

DATA holds `urbansas/` (video/, events.csv, sites.csv, boxes.csv, audio_annotations.csv),
`road-video/` (sites.csv), `av-scenes/` and `esc10/` (labels.csv). `teaching`, `keyframes` and
`cheaper` need `ffmpeg`.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import earsight
from earsight.base.geometry import overlap
from earsight.base.summary import TextTable
from earsight.cli.show import drawn
from earsight.metrics.evaluation import evaluate_sounds
from earsight.metrics.intervals import bootstrap_interval
from earsight.metrics.tagging import average_precision, f_score
from earsight.tables.events import Events
from earsight.tables.read import read_events

SEEDS = range(3)
CLASSES = ("bus", "car", "motorcycle", "truck")
CHEAPER = {
    "384x224": ("detector.width=384", "detector.height=224"),
    "a frame in 2 s": ("detector.frames_per_second=0.5",),
}
_FIGURES = ("car AP", "car F", "pass-bys", "error a clip", "small boxes", "large boxes")


def listing(folder: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(folder / name)
    return table.assign(file=[folder / file for file in table.file])


def urbansas(data: Path) -> TextTable:
    """Labels against people's, with and without the clips flagged for unidentifiable traffic."""
    folder, rows = data / "urbansas", []
    flags = pd.read_csv(folder / "audio_annotations.csv")
    flagged = set(flags.filename[flags.non_identifiable_vehicle_sound == 1])
    events = read_events(folder / "events.csv")
    plain = events.take(
        np.array([file.stem not in flagged for file in events.files])[events.file_index]
    )
    for name, options in {
        "default": {},
        "detector in fp32": {"set": ["detector.precision=fp32"]},
        "annotators' boxes": {"boxes": folder / "boxes.csv"},
    }.items():
        scores = earsight.label(folder / "events.csv", sites=folder / "sites.csv", **options).scores
        whole, part = (evaluate_sounds(scores, one).per_second for one in (events, plain))
        each = [whole.per_class[one].average_precision for one in CLASSES]
        rows.append((name, *each, float(np.mean(each)), part.per_class["car"].average_precision))
    note = (
        f"The last is on the {len(plain.files)} of {len(events.files)} clips that are not flagged."
    )
    return TextTable("AP per second", ("labels", *CLASSES, "mean", "car, unflagged"), rows, note)


def _pass_counts(folder: Path, found: Events) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Give each annotated clip's name, and its pass-bys by the annotators' boxes and in `found`."""
    boxes = pd.read_csv(folder / "boxes.csv")
    centres = (boxes.x + boxes.w / 2).groupby([boxes.filename, boxes.track_id])
    crossing = (centres.max() - centres.min() >= 1 / 3).groupby("filename").sum()
    names = [file.stem for file in read_events(folder / "events.csv").files]
    ours = pd.Series([found.files[at].stem for at in found.file_index[found.present]])
    counts = crossing, ours.value_counts()
    return names, *(one.reindex(names, fill_value=0).to_numpy() for one in counts)


def passes(data: Path) -> TextTable:
    """Pass-bys against the annotators' tracks whose centre crosses a third of the width."""
    folder = data / "urbansas"
    found = earsight.label(folder / "events.csv", sites=folder / "sites.csv").passes
    names, true, counted = _pass_counts(folder, found)
    rows = [
        *zip(names, true.tolist(), counted.tolist(), strict=True),
        ("all", true.sum(), counted.sum()),
    ]
    error, guess = np.abs(counted - true), np.abs(true - true.mean()).mean()
    note = (
        f"Mean absolute error {error.mean():.2f} (guessing the mean: {guess:.2f}); "
        f"{(error == 0).sum()} clips are exact, and {(error <= 1).sum()} within one."
    )
    return TextTable("Pass-bys", ("clip", "annotated", "counted"), rows, note)


def _box_recall(folder: Path, tracks: earsight.Tracks) -> list[float]:
    """Give the share found of the annotators' small, then large, boxes at the examined times."""
    boxes, found = pd.read_csv(folder / "boxes.csv").query("class_id >= 0 and h >= 0.05"), []
    for path, own in tracks.recordings.items():
        for frame, seconds in enumerate(own.frame_seconds):
            true = boxes[(boxes.filename == path.stem) & (abs(boxes.time - seconds) < 0.05)]
            xyxy = np.column_stack([true.x, true.y, true.x + true.w, true.y + true.h])
            ours = own.xyxy[(own.frame_index == frame) & own.one_of(CLASSES)]
            found += zip(
                true.h >= 0.1, overlap(xyxy, ours).max(axis=1, initial=0) > 0.4, strict=True
            )
    large, hit = np.array(found).T
    return [float(hit[~large].mean()), float(hit[large].mean())]


def _camera_copies(folder: Path, scratch: Path) -> dict[str, Path]:
    """Give Urbansas as it is, and encoded as a camera would, with frequent keyframes."""
    encodings = {"every 2 s": (0, 2), "every 2 s from 0.5 s": (0.5, 2), "every second": (0, 1)}
    copies = {"as published": folder}
    for name, (first, every) in encodings.items():
        copy = copies[name] = scratch / name
        (copy / "video").mkdir(parents=True)
        for table in ("events.csv", "sites.csv"):
            shutil.copyfile(folder / table, copy / table)
        keys = ["-force_key_frames", f"expr:gte(t,{first}+n_forced*{every})"]
        coding = ["-vf", "scale=640:360", "-preset", "superfast", "-crf", "20", "-c:a", "copy"]
        for file in read_events(folder / "events.csv").files:
            options = [*keys, *coding, "-bf", "0", "-sc_threshold", "0", "-threads", "1"]
            line = ["ffmpeg", "-v", "error", "-i", file, *options, copy / "video" / file.name]
            subprocess.run(line, check=True)
    return copies


def _label_figures(folder: Path, copy: Path, *overrides: str) -> tuple[float, ...]:
    """Give the `_FIGURES` of a copy of the annotated clips."""
    found = earsight.label(copy / "events.csv", sites=copy / "sites.csv", set=overrides)
    result = evaluate_sounds(found.scores, read_events(copy / "events.csv"))
    car = result.per_second.per_class["car"]
    _, true, counted = _pass_counts(folder, found.passes)
    passing = int(counted.sum()), float(np.abs(counted - true).mean())
    return car.average_precision, car.f, *passing, *_box_recall(folder, found.tracks)


def keyframes(data: Path) -> TextTable:
    """Labels of the clips in each encoding."""
    folder = data / "urbansas"
    with tempfile.TemporaryDirectory() as scratch:
        copies = _camera_copies(folder, Path(scratch))
        rows = [(name, *_label_figures(folder, own)) for name, own in copies.items()]
    return TextTable("Labels by encoding", ("keyframes", *_FIGURES), rows)


def cheaper(data: Path) -> TextTable:
    """Labels with less work for the detector, as means over the encodings."""
    folder, rows = data / "urbansas", []
    with tempfile.TemporaryDirectory() as scratch:
        copies = _camera_copies(folder, Path(scratch)).values()
        for name, overrides in {"default": (), **CHEAPER}.items():
            figures = np.array([_label_figures(folder, own, *overrides) for own in copies])
            spread = f"{figures[:, 0].min():.2f} to {figures[:, 0].max():.2f}"
            rows.append((name, *figures.mean(axis=0), spread))
    return TextTable("Labels by setting", ("detector", *_FIGURES, "range of AP"), rows)


def road(data: Path) -> TextTable:
    sites = data / "road-video" / "sites.csv"
    found, rows = earsight.label(sites, sites=sites), []
    events = found.passes.to_pandas()
    for at, file in enumerate(found.scores.windows.files):
        _, car, motorcycle, _ = found.scores.values[found.scores.windows.rows_of(at)].T
        own = events.label[(events.file == str(file)) & (events.label != "")]
        counts = (car >= 0.5, car < 0.5, np.isnan(car), motorcycle >= 0.5, np.isnan(motorcycle))
        rows.append(
            (
                file.stem,
                *(int(one.sum()) for one in counts),
                len(own),
                int((own == "motorcycle").sum()),
            )
        )
    columns = (
        "clip",
        "car",
        "no car",
        "unknown",
        "motorcycle",
        "unknown",
        "pass-bys",
        "motorcycles",
    )
    return TextTable("Other people's cameras, in seconds", columns, rows)


def _with_other_sound(clips: pd.DataFrame, data: Path, scratch: Path) -> pd.DataFrame:
    """Give every fourth clip the sound of a web video that shows no vehicle."""
    scenes = listing(data / "av-scenes", "labels.csv")
    sounds = scenes.file[scenes.label != "vehicle"].sample(frac=1, random_state=0)
    files = list(clips.file)
    for at, sound in zip(range(0, len(files), 4), sounds, strict=False):
        inputs = ["-i", files[at], "-stream_loop", "-1", "-i", sound, "-map", "0:v", "-map", "1:a"]
        files[at] = scratch / f"{files[at].stem}.mov"
        coding = ["-c:v", "copy", "-c:a", "pcm_s16le", "-t", "10"]
        subprocess.run(["ffmpeg", "-v", "error", *inputs, *coding, files[at]], check=True)
    return clips.assign(file=files)


def teaching(data: Path) -> TextTable:
    """Held-out car scores against people, by what the video labels were made from."""
    events = read_events(data / "urbansas" / "events.csv")
    clips = listing(data / "urbansas", "sites.csv")
    roads = listing(data / "road-video", "sites.csv")[["file", "site"]]

    def held_out(table: pd.DataFrame, *overrides: str) -> pd.DataFrame:
        parts = []
        for seed in SEEDS:
            # Every variant gets the same folds, so that differences are paired.
            sites = pd.Series(pd.concat([clips.site, roads.site]).unique())
            fold = {site: at % 5 for at, site in enumerate(sites.sample(frac=1, random_state=seed))}
            table = table.assign(fold=table.site.map(fold))
            scores = earsight.train_sounds(
                table, sites=table, output=scratch / "run", recipe="small", set=overrides, seed=seed
            ).held_out
            result = evaluate_sounds(scores, events).per_second
            column, at = result.classes.index("car"), result.file_index
            file = np.array(scores.windows.files)[at]
            own = {"truth": result.reference[:, column], "score": result.scores[:, column]}
            parts.append(pd.DataFrame({"seed": seed, "file": file, **own}))
        return pd.concat(parts).merge(clips).sort_values(["seed", "file"], kind="stable")

    def row(name: str, own: pd.DataFrame) -> tuple:
        base = default[default.file.isin(own.file)]
        truth, site = (own[key].to_numpy()[own.seed == 0] for key in ("truth", "site"))
        runs, defaults = (one.score.to_numpy().reshape(len(SEEDS), -1) for one in (own, base))

        def precision(of: np.ndarray, rows: np.ndarray) -> float:
            return float(np.mean([average_precision(truth[rows], scores[rows]) for scores in of]))

        def change(rows: np.ndarray) -> float:
            return precision(runs, rows) - precision(defaults, rows)

        every, interval = np.arange(len(truth)), bootstrap_interval(change, site, draws=500)
        text = f"{change(every):+.3f} ({interval.low:+.2f} to {interval.high:+.2f})"
        f = float(np.mean([f_score(truth, scores) for scores in runs]))
        return name, own.file.nunique(), precision(runs, every), text, f

    with tempfile.TemporaryDirectory() as folder:
        scratch, both = Path(folder), pd.concat([clips, roads])
        default, swapped = held_out(clips), _with_other_sound(clips, data, scratch)
        variants = {
            "with road-video": (both,),
            "a quarter's sound swapped": (swapped,),
        }
        rows = [row("default", default)]
        rows += [row(name, held_out(*variant)) for name, variant in variants.items()]
    note = f"Sites held out; means over {len(SEEDS)} seeds. Swapped clips are not scored."
    return TextTable(
        "What the labels teach", ("taught by", "clips", "car AP", "change", "car F"), rows, note
    )


def bark(data: Path) -> TextTable:
    """A bark classifier from web video alone, on ESC-10's dogs against its other classes."""
    esc10, rows = listing(data / "esc10", "labels.csv"), []
    with tempfile.TemporaryDirectory() as scratch:
        for seed in SEEDS:
            run = Path(scratch, "run")
            earsight.train_sounds(
                data / "av-scenes" / "video", output=run, classes="bark=dog", seed=seed
            )
            scores = earsight.predict(run, esc10.file.tolist()).scores.to_pandas()
            highest = scores.groupby("file").bark.max()[esc10.file.map(str)].fillna(0).to_numpy()
            dog = (esc10.label == "dog_bark").to_numpy(float)
            rows.append((seed, average_precision(dog, highest), f_score(dog, highest)))
    return TextTable("Barks in ESC-10, per clip", ("seed", "AP", "F"), rows)


PARTS = {
    part.__name__: part for part in (urbansas, passes, keyframes, cheaper, road, teaching, bark)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    for chosen in arguments.parts or PARTS:
        print(drawn(PARTS[chosen](arguments.data.resolve())), flush=True)
