import re
from pathlib import Path

import av
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import earsight
from earsight.base.errors import Skipped
from earsight.extract.sources import SourceFile
from earsight.media.recording import Recording
from earsight.metrics.assessment import assess
from earsight.metrics.evaluation import evaluate_agreement
from earsight.metrics.verdict import Verdict
from earsight.recipes.load import load_recipe
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.report import examples
from earsight.report.findings import Findings
from earsight.report.sounds import write_sounds_report
from earsight.runs.manifest import Manifest
from earsight.sounds.validation import SoundValidation
from earsight.tables.scores import Scores, Windows
from tests.report.pages import Page


def invented(score_of, *, files=40, share=0.3):
    """Findings on recordings that do not exist, each its own site."""
    random = np.random.default_rng(0)
    paths = [Path(f"/home/secret/{number}.mp4") for number in range(files)]
    windows = Windows.tile(paths, [10] * files)
    truth = (random.random((len(windows), 1)) < share).astype(float)
    labels = Scores(windows, ("car",), truth)
    held_out = Scores(windows, ("car",), score_of(truth, random.random(truth.shape)))
    evaluations, site = {"video_labels": evaluate_agreement(held_out, labels)}, np.arange(files)
    car = assess("car", evaluations.values(), site, site >= 0)
    verdicts = {"car": car.verdict, "bus": Verdict.NO_POSITIVES}
    return Findings(
        name="run",
        manifest=Manifest(job="sounds", classes=("car",)),
        asked={"car": ("car",), "bus": ("bus",)},
        sources=[SourceFile(Recording(path, path, None, 10), "") for path in paths],
        sites=list(map(str, paths)),
        skipped=[Skipped(path, f"is the same file as {paths[0]}") for path in paths],
        labels=labels,
        human=np.zeros(truth.shape, bool),
        weak=np.zeros((files, 1), bool),
        held_out=held_out,
        validation=SoundValidation(None, evaluations, {"car": car}, verdicts, site, ""),
        answers=(0, 0),
        sites_given=False,
        tracks=earsight.Tracks({}),
        detector=None,
        settings=load_recipe(SoundsRecipe, "sounds", "default", {}).labels,
    )


def good(truth, noise):
    return 0.4 * truth + 0.6 * noise


def test_size_is_bounded_and_no_folder_is_named(tmp_path):
    sizes = []
    for files in (200, 5000):
        findings = invented(good, files=files)
        write_sounds_report(tmp_path / "report.html", findings)
        sizes.append((tmp_path / "report.html").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]
    page = Page(tmp_path / "report.html")
    assert "secret" not in (tmp_path / "report.html").read_text()
    assert ["1.mp4", "no", "is the same file as 0.mp4"] in page.rows
    assert "bus Not learned There is no classifier: no window" in page.text
    expected = average_precision_score(findings.labels.values, findings.held_out.values)
    assert next(row for row in page.rows if row[0] == "AP")[1] == f"{expected:.3f}"


def test_no_figure_is_shown_without_enough_negatives(tmp_path):
    write_sounds_report(tmp_path / "report.html", invented(good, share=0.95))
    page = Page(tmp_path / "report.html")
    assert "Do not rely on it yet" in page.text and "add recordings without it" in page.text
    assert not re.search(r"\d\.\d\d", " ".join(cell for row in page.rows for cell in row))
    assert not page.all("svg")


def test_examples_are_the_surest_and_the_most_disputed():
    findings = invented(lambda truth, noise: 0.3 + 0.4 * noise)
    label, score = findings.labels.values[:, 0], findings.held_out.values[:, 0]
    label[[5, 105, 205]], score[[5, 105, 205]] = [1, 1, 0], [0.99, 0.01, 0.98]
    chosen = {(one.row, one.kind) for one in examples.choose_examples(findings, [0])}
    assert chosen > {
        (5, "heard and labelled"),
        (105, "labelled, not heard"),
        (205, "heard, not labelled"),
    }


def test_a_run_has_frames_but_no_sound_and_no_paths(street, street_run):
    path = street_run.output / "report.html"
    page = Page(path)
    assert len(page.frames()) >= 4 and not page.all("audio")
    assert "this is agreement, not accuracy" in page.text
    assert str(street.parent) not in path.read_text()


def test_sound_is_an_option_and_every_frame_goes_through_the_blur(street, tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "anonymised", lambda image, *_: np.zeros_like(image))
    earsight.train_sounds(
        street,
        output=tmp_path / "run",
        classes="motorcycle",
        labels=street / "truth.csv",
        report_sound=True,
        set=["training.folds=2"],
    )
    page = Page(tmp_path / "run" / "report.html")
    assert page.frames() and all(np.median(frame) < 5 for frame in page.frames())
    assert re.search(r"against people's labels: \d+ positive seconds from [34] sites", page.text)
    with av.open(page.all("audio")[0]["src"]) as sound:
        seconds = sum(part.samples / part.rate for part in sound.decode(audio=0))
    assert seconds == pytest.approx(10, abs=0.2)
