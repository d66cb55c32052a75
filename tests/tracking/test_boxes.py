"""A user's own boxes, through the public functions. No network runs."""

import numpy as np
import pandas as pd
import pytest

import earsight
from earsight import EarsightError
from earsight.media.write import write_video

WIDTH, HEIGHT = 64, 32


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name in "ab":
        frames = np.zeros((40, HEIGHT, WIDTH, 3), np.uint8)
        write_video(folder / f"{name}.mp4", frames, frames_per_second=2)
    return folder


@pytest.fixture
def boxes():
    """In `a`, a car crosses from 2 to 6 s at a fifth of the picture a second, and one is parked."""
    passing = [("a", t, 1, "car", 0.2 * (t - 2), 0.5, 0.2, 0.25) for t in np.arange(2, 6.1, 0.5)]
    parked = [("a", t, 2, "car", 0.7, 0.1, 0.2, 0.25) for t in np.arange(0, 12, 0.5)]
    return pd.DataFrame(
        passing + parked, columns=["file", "time", "track", "label", "x", "y", "w", "h"]
    )


def cars(videos, boxes, **options):
    values = earsight.label(videos, boxes=boxes, classes="car", **options).scores.values
    return values[:20, 0], values[20:, 0]


def test_moving_boxes_teach_and_a_recording_without_rows_is_unknown(videos, boxes):
    a, b = cars(videos, boxes)
    assert (a[2:6] > 0.5).all() and (a[10:] < 0.5).all()
    assert np.isnan(b).all()


def test_velocity_is_measured_from_the_boxes(videos, boxes):
    tracks = earsight.Tracks.read(boxes.assign(file=videos / "a.mp4"))
    table = tracks.to_pandas().dropna(subset="score")
    assert len(tracks) == 2
    np.testing.assert_allclose(table.groupby("track").velocity_x.max(), [0.2, 0], atol=1e-6)
    np.testing.assert_allclose(table["size"], np.sqrt(0.2 * WIDTH * 0.25 * HEIGHT) / HEIGHT, 1e-5)


@pytest.mark.parametrize(
    "form",
    [
        lambda b: b.assign(x=b.x * WIDTH, w=b.w * WIDTH, y=b.y * HEIGHT, h=b.h * HEIGHT),
        lambda b: b.assign(x1=b.x, y1=b.y, x2=b.x + b.w, y2=b.y + b.h).drop(columns=list("xywh")),
        lambda b: b.assign(cx=b.x + b.w / 2, cy=b.y + b.h / 2).drop(columns=list("xy")),
        lambda b: b.drop(columns="track"),
        lambda b: b.assign(label="Car").iloc[::-1],
    ],
    ids=["pixels", "corners", "centres", "no ids", "any order"],
)
def test_every_form_of_box_gives_the_same_labels(videos, boxes, form):
    np.testing.assert_allclose(cars(videos, form(boxes))[0], cars(videos, boxes)[0], atol=1e-5)


@pytest.mark.parametrize("name", ["tracks.csv", "tracks.parquet"])
def test_written_tracks_read_back_whole(videos, boxes, tmp_path, name):
    tracks = earsight.Tracks.read(boxes.assign(file=videos / "a.mp4"))
    tracks.write(tmp_path / name)
    pd.testing.assert_frame_equal(
        earsight.Tracks.read(tmp_path / name).to_pandas(), tracks.to_pandas()
    )
    for given in (tracks, tmp_path / name, tracks.to_pandas()):
        np.testing.assert_allclose(cars(videos, given)[0], cars(videos, boxes)[0], atol=1e-5)


def test_frames_that_follow_keyframes_read_back_at_their_rate(videos, boxes):
    tracks = earsight.Tracks.read(boxes.assign(file=videos / "a.mp4"))
    table = tracks.to_pandas().query("track == 2")[:6].assign(time=[0, 0.8, 2, 2.8, 4, 4.8])
    [read] = earsight.Tracks.read(table).recordings.values()
    assert read.frames_per_second == pytest.approx(1)


def test_masks_and_scores_apply_to_given_boxes(videos, boxes):
    assert cars(videos, boxes, set={"labels.masks.*": [[0, 0.5, 1, 1]]})[0].max() == 0
    assert cars(videos, boxes.assign(confidence=0.1))[0].max() == 0


def test_an_object_that_the_table_lacks_is_unknown(videos, boxes):
    scores = earsight.label(videos, boxes=boxes, classes="car,bus").scores
    assert np.isnan(scores.values[:, 1]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b: b.drop(columns="w"), "has no box"),
        (lambda b: b.assign(time=b.time * 1000), "after the recording ends"),
        (lambda b: b.assign(x=b.x * 1920, w=b.w * 1920), "outside the picture"),
        (lambda b: b.assign(w=-b.w), "negative side"),
        (lambda b: b.assign(label="cars"), "did you mean 'cars'"),
        (lambda b: b.assign(file="c"), "names none of the recordings"),
        (lambda b: b.assign(label=""), "has no label"),
        (lambda b: b.assign(track=1), "twice at this time"),
    ],
)
def test_a_mistake_is_named(videos, boxes, change, message):
    with pytest.raises(EarsightError, match=message):
        cars(videos, change(boxes))


def test_a_misspelt_object_in_the_recipe_is_refused(videos, boxes):
    with pytest.raises(EarsightError, match=r"labels\.vehicles.*did you mean 'car'"):
        cars(videos, boxes, set=['labels.vehicles=["cars"]'])
