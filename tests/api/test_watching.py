"""`train sounds --watch`, with the real detector on rendered clips."""

import json
import shutil
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest

import earsight
from earsight import EarsightError
from earsight.cli.main import run as command
from earsight.extract import tasks
from earsight.extract.chunks import stretches_of
from earsight.extract.detections import cached_detections
from earsight.extract.objects import ObjectExtractor
from earsight.extract.sources import identify
from earsight.media.sample.render import render_clip
from earsight.media.sample.script import Script, Visit
from earsight.recipes.options import sounds_recipe
from earsight.reviewing.opening import run_session
from earsight.runs.folder import open_run
from earsight.runtime.workspace import Workspace
from earsight.sounds import train
from earsight.sounds.selection import random_order
from earsight.tables.read import read_events, read_scores

pytestmark = pytest.mark.network

QUICK = {"network.steps": 100, "training.folds": 2, "watch.first_round_minutes": 2.5}
QUICK["labels.check_sound"] = False  # A clip or two of a site, with a cat, seem unrelated to it.


def options(street, **more):
    usual = {"classes": "motorcycle", "sites": street / "truth.csv", "recipe": "small"}
    return usual | {"set": QUICK, "watch": "80s"} | more


def watched(run):
    table = read_events(run / "watched.csv")
    return dict(zip((table.files[at].name for at in table.file_index), table.label, strict=True))


def by_file(scores):
    files = enumerate(scores.windows.files)
    return {file.name: scores.values[scores.windows.rows_of(at)] for at, file in files}


@pytest.fixture(scope="module")
def part(street, tmp_path_factory):
    """Two thirds of the clips, watched when the cache already held all."""
    folder = tmp_path_factory.mktemp("part")
    earsight.track(street, output=folder / "tracks.parquet")
    return earsight.train_sounds(street, output=folder / "run", **options(street))


@pytest.fixture
def empty_cache(cache_folder, tmp_path):
    (tmp_path / "cache").mkdir()
    for name in ("models", "compiled"):
        (cache_folder / name).mkdir(exist_ok=True)
        (tmp_path / "cache" / name).symlink_to(cache_folder / name)
    return tmp_path / "cache"


def test_the_unwatched_is_unknown_and_only_the_random_share_measures(street, part):
    reasons, labels = watched(part.output), by_file(part.labels)
    random = {name for name, reason in reasons.items() if reason == "random"}
    assert (len(reasons), len(random)) == (8, 4)
    assert {name for name, own in labels.items() if np.isfinite(own).any()} == reasons.keys()
    video = read_scores(part.output / "video_labels.csv")
    assert {name for name, own in by_file(video).items() if np.isfinite(own).any()} == random
    positives = sum((labels[name] >= 0.5).sum() for name in random)
    figures = part.evaluations["video_labels"].per_second.per_class["motorcycle"]
    assert 0 < figures.support == positives < (part.labels.values >= 0.5).sum()
    line = "Watched 80 s of 2 min, as asked; figures against video use the random 40 s."
    assert any(str(one).startswith(line) for one in part.summary())
    assert line in (part.output / "report.html").read_text()


def test_an_interrupted_run_with_an_empty_cache_gives_the_same_run(
    street, part, empty_cache, tmp_path, monkeypatch
):
    detect, seen = ObjectExtractor.__call__, []

    def counted(self, block, recording):
        seen.append(recording.path.name)
        if len(seen) == 5:
            raise KeyboardInterrupt
        return detect(self, block, recording)

    monkeypatch.setenv("EARSIGHT_CORES", "1")
    monkeypatch.setattr(ObjectExtractor, "__call__", counted)
    given = options(street, output=tmp_path / "run", cache=empty_cache)
    with pytest.raises(KeyboardInterrupt):
        earsight.train_sounds(street, **given)
    again = earsight.train_sounds(sorted(street.glob("*.mp4")), **given)
    assert set(seen) == watched(part.output).keys() and len(seen) == 9
    assert watched(again.output) == watched(part.output)
    assert again.manifest.files["model.onnx"] == part.manifest.files["model.onnx"]
    assert again.manifest.sounds == part.manifest.sounds


def test_picked_labels_teach_but_do_not_calibrate(street, part, tmp_path, monkeypatch):
    fit_class, calibrating = train.fit_class, set()

    def noted(data, column, blocks, *rest):
        known = np.isfinite(data.target[blocks, :, column]).any(axis=1)
        calibrating.update(data.file_index[blocks[known]].tolist())
        return fit_class(data, column, blocks, *rest)

    monkeypatch.setattr(train, "fit_class", noted)
    files = earsight.train_sounds(street, output=tmp_path, **options(street)).labels.windows.files
    assert {watched(tmp_path)[files[at].name] for at in calibrating} == {"random"}


def test_review_asks_about_the_watched_and_retraining_keeps_the_option(street, part, cache_folder):
    run = shutil.copytree(part.output, part.output.with_name("reviewed"))
    reasons = watched(run)
    session = run_session(open_run(run), cache_folder)
    asked = {session.playlist.files[session._questions[at].file].name for at in range(session.size)}
    assert asked and asked <= reasons.keys()

    unwatched = next(path for path in sorted(street.glob("*.mp4")) if path.name not in reasons)
    answer = {"file": [unwatched], "start": 2, "end": 3, "label": "motorcycle", "state": "present"}
    pd.DataFrame(answer).to_csv(run / "answers.csv", index=False)
    again = earsight.train_sounds(output=run, add=True)
    assert watched(run) == reasons
    np.testing.assert_array_equal(
        by_file(again.labels)[unwatched.name][:, 0], np.where(np.arange(10) == 2, 1, np.nan)
    )
    assert earsight.train_sounds(output=run, add=True, watch="all").manifest.sounds.watching is None
    assert not (run / "watched.csv").exists()


def test_a_recording_whose_picture_fails_in_a_round_is_skipped(
    street, part, empty_cache, tmp_path, monkeypatch
):
    broken, read = (
        min(n for n, why in watched(part.output).items() if why == "random"),
        tasks.read_blocks,
    )

    def failing(recording, *, frames, **rest):
        if frames and recording.path.name == broken:
            raise EarsightError("has no decoder")
        return read(recording, frames=frames, **rest)

    monkeypatch.setattr(tasks, "read_blocks", failing)
    trained = earsight.train_sounds(
        street, output=tmp_path / "run", cache=empty_cache, **options(street)
    )
    assert [(one.path.name, one.reason) for one in trained.skipped] == [(broken, "has no decoder")]
    assert len(watched(trained.output).keys() - {broken}) == 8
    assert broken not in by_file(trained.labels)


def test_one_watched_site_among_several_trains_and_claims_nothing(street, part, tmp_path):
    clips = [street / f"street{site}-{take}.mp4" for site, take in ((1, 1), (2, 2), (3, 1))]
    given = options(street, recipe="default", watch="1s", sites=None)
    trained = earsight.train_sounds(clips, output=tmp_path, **given)
    assert len(watched(tmp_path)) == 1
    assert trained.verdicts["motorcycle"] in ("few_positives", "few_negatives", "few_sites")


def test_a_run_stored_without_the_option_can_be_added_to(street, part):
    run = shutil.copytree(part.output, part.output.with_name("stored"))
    manifest = json.loads((run / "run.json").read_text())
    del manifest["details"]["options"]["watch"], manifest["sounds"]["watching"]
    (run / "run.json").write_text(json.dumps(manifest))
    assert np.isfinite(earsight.train_sounds(output=run, add=True).held_out.values).all()


def test_peoples_labels_and_boxes_are_used_in_full(street, part, tmp_path, capsys):
    labels = read_events(street / "truth.csv")
    taught = earsight.train_sounds(street, output=tmp_path / "a", **options(street, labels=labels))
    assert watched(taught.output) == watched(part.output)
    assert np.isfinite(taught.labels.values + taught.held_out.values).all()

    boxes = part.output.with_name("tracks.parquet")
    boxed = earsight.train_sounds(street, output=tmp_path / "b", **options(street, boxes=boxes))
    assert all(np.isfinite(own).any() for own in by_file(boxed.labels).values())
    assert "--watch 80s changes nothing" in capsys.readouterr().err


def test_examples_are_learned_against_all_the_sound(street, part, tmp_path):
    truth = read_events(street / "truth.csv")
    meows = replace(truth.take(truth.label == "cat"), site=None)
    given = options(street, recipe="default", examples=meows)
    trained = earsight.train_sounds(street, output=tmp_path, **given)
    assert watched(tmp_path) == watched(part.output)
    motorcycle, cat = np.isfinite(trained.held_out.values).sum(axis=0)
    assert (motorcycle, cat) == (80, 120)


def test_an_ensemble_is_measured_on_the_random_share(part, tmp_path):
    other = shutil.copytree(part.output, part.output.with_name("other"))
    found = earsight.ensemble([part.output, other], output=tmp_path).validation.assessments
    own = part.validation.assessments["motorcycle"]
    np.testing.assert_array_equal(found["motorcycle"].positive, own.positive)


def test_by_default_rounds_go_on_to_the_end_while_nothing_can_be_measured(street, part, tmp_path):
    given = options(street, watch=None, set=QUICK | {"watch.all_below_hours": 0.01})
    given["set"]["watch.least_gain"] = 0
    watching = earsight.train_sounds(street, output=tmp_path, **given).manifest.sounds.watching
    assert watching.summary() == "Watched all 2 min of video."
    assert set(watched(tmp_path).values()) == {"random"}
    assert "learning curve" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_stretch_from_the_middle_of_one_recording_gets_its_own_labels(empty_cache, tmp_path):
    passes = [Visit("motorcycle", start, start + 4) for start in (10, 35, 45, 70)]
    render_clip(tmp_path / "one.mp4", Script(tuple(passes), seconds=90))
    (source,), _ = identify({tmp_path / "one.mp4": None}, empty_cache)
    seed = next(seed for seed in count() if random_order(stretches_of(source), seed)[0] == 1)
    given = {"classes": "motorcycle", "recipe": "small", "set": QUICK, "watch": "20s"}
    trained = earsight.train_sounds(
        tmp_path / "one.mp4", output=tmp_path / "run", seed=seed, cache=empty_cache, **given
    )
    values = trained.labels.values[:, 0]
    assert np.isnan(values[:30]).all() and np.isnan(values[60:]).all()
    assert (values[[36, 37, 46, 47]] >= 0.5).all() and (values[54:60] < 0.5).all()

    # The report blurs people by the cached boxes, so it must find those of a stretch.
    workspace, recipe = Workspace(empty_cache), sounds_recipe("small", ())
    detector = ObjectExtractor.prepare(recipe.detector, workspace, motion=True, portrait=False)
    boxes = partial(cached_detections, detector.key, detector.classes, empty_cache, source)
    assert boxes(37).frame_seconds[0] >= 30 and boxes(70) is None


@pytest.mark.parametrize("value", ["5", "0h", "-1h", "half", "", "1e9h", "nanh", "5 hours"])
def test_a_bad_amount_is_refused_before_any_work(value, tmp_path, capsys):
    with pytest.raises(EarsightError, match=f"^--watch is {value!r}, but must be all, auto, or"):
        earsight.train_sounds(tmp_path / "missing", output=tmp_path / "run", watch=value)
    assert command(["train", "sounds", "x", "-o", str(tmp_path / "run"), f"--watch={value}"])
    assert len(capsys.readouterr().err.splitlines()) == 1
