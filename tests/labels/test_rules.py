"""The rules on made-up detections, where the right answer is plain."""

from dataclasses import replace

import numpy as np
import pytest

from earsight import EarsightError
from earsight.corpus.classes import check_objects, parse_classes
from earsight.extract.detections import Detections, without_doubtful
from earsight.labels import audibility
from earsight.labels.audibility import audibility_labels
from earsight.labels.union import union_labels
from earsight.recipes.options import sounds_recipe
from earsight.tracking.blind import blind_frames
from earsight.tracking.detected import track_detections

CLASSES = ("bus", "car", "dog", "truck")
SECONDS = 30


def box(second, name, *, x=0.4, size=0.3, moving=True, score=0.9, rival=False):
    return second, name, x, size, moving, score, rival


def seen(boxes, *, seconds=range(SECONDS), activity=0.4, parallax=0):
    seconds = list(seconds)
    rows = sorted(boxes, key=lambda row: row[0])
    second, name, x, size, moving, score, rival = (
        np.array([row[column] for row in rows], kind)
        for column, kind in enumerate((int, str, float, float, float, float, bool))
    )
    frames = np.ones(len(seconds))
    return Detections(
        classes=CLASSES,
        aspect_ratio=1.0,
        frame_seconds=np.array(seconds) + 0.5,
        contrast=frames * 0.7,
        detail=frames * 0.3,
        activity=frames * activity,
        parallax=frames * parallax,
        frame_index=np.searchsorted(seconds, second),
        xyxy=np.stack([x, x * 0 + 0.2, x + size, size + 0.2], axis=1),
        class_index=np.searchsorted(CLASSES, name),
        score=score,
        first_of_object=~rival,
        velocity=np.zeros((len(x), 2)),
        speed=moving * size,
        changed=moving * 0.8,
        second_look=np.full((len(x), 2), np.nan),
    )


def labels(detections, name, *overrides, masks=()):
    settings = sounds_recipe("default", overrides).labels
    tracks = track_detections(detections, settings, 1, masks)
    if settings.rule == "union":
        return union_labels(tracks, parse_classes(name), SECONDS)[:, 0]
    return audibility_labels(tracks, parse_classes(name), SECONDS, settings)[0][:, 0]


def test_an_empty_street_has_no_positives():
    assert (labels(seen([]), "car") == 0).all()


def test_a_long_recording_is_worked_through_in_parts_with_the_same_result(monkeypatch):
    random = np.random.default_rng(0)
    traffic = [
        box(second, "car", x=random.uniform(0, 0.6), size=random.uniform(0.05, 0.4))
        for second in random.integers(SECONDS, size=90)
    ]
    whole = labels(seen(traffic), "car")
    monkeypatch.setattr(audibility, "_ROWS_AT_ONCE", 7)
    np.testing.assert_array_equal(labels(seen(traffic), "car"), whole)
    assert np.nanstd(whole) > 0.03


def test_an_object_is_doubtful_only_if_its_boxes_together_are():
    stored = {
        "box_count": np.array([3, 0, 1]),
        "first_of_object": np.array([True, False, True, True]),
        "score": np.array([0.2, 0.15, 0.25, 0.1]),
    } | dict.fromkeys(("xyxy", "class_index", "motion", "second_look"), np.arange(4))
    kept = without_doubtful(stored, np.full(4, 0.3))
    assert (kept["box_count"].tolist(), kept["class_index"].tolist()) == ([2, 0, 0], [0, 1])


def test_a_passing_car_is_heard_around_its_time_in_view_and_only_then():
    car = labels(seen([box(15, "car")]), "car")
    assert np.flatnonzero(car >= 0.5).tolist() == [13, 14, 15, 16, 17]
    assert car.argmax() == 15


def test_nearer_is_more_audible_and_far_is_not():
    peaks = [labels(seen([box(9, "car", size=size)]), "car").max() for size in (0.04, 0.15, 0.4)]
    assert peaks[0] < 0.5 < peaks[1] < peaks[2]


@pytest.mark.parametrize(("name", "expected"), [("car", 0), ("bus", np.nan), ("dog", 0.89)])
def test_at_rest_a_car_is_parked_a_bus_may_idle_and_a_dog_may_bark(name, expected):
    still = seen([box(second, name, moving=False) for second in range(SECONDS)])
    np.testing.assert_allclose(labels(still, name), expected, atol=0.01)


def test_a_car_that_has_stopped_is_unknown():
    car = labels(seen([box(second, "car", moving=second < 3) for second in range(SECONDS)]), "car")
    assert (car[:3] > 0.5).all()
    assert np.isnan(car[8:]).all()


def test_steady_traffic_masks_a_car_but_nothing_masks_itself():
    stream = [box(second, "bus", x=0.0) for second in range(SECONDS)]
    masked = seen([*stream, box(15, "car", x=0.6)])
    assert 0.2 < labels(masked, "car", "labels.stream=negative").max() < 0.5
    assert labels(masked, "car", "labels.stream=positive").max() == 0.5
    car = labels(masked, "car")
    assert np.isnan(car[14:17]).all() and (car[:10] < 0.1).all()
    assert labels(seen([*stream, box(15, "car", x=0.6)]), "car", "labels.background=0").max() > 0.5
    assert labels(seen(stream), "bus").min() > 0.5


def test_a_travelling_camera_leaves_vehicles_unknown_but_not_animals():
    street = seen([box(second, "car") for second in range(10)], parallax=0.5)
    assert np.isnan(labels(street, "car")).all()
    assert (labels(street, "dog") == 0).all()


def test_a_track_has_one_class():
    flicker = seen([box(second, "truck" if second == 12 else "car") for second in range(10, 15)])
    assert labels(flicker, "truck").max() == 0
    assert labels(flicker, "truck", "labels.tracks=false").max() > 0.5


def test_rival_boxes_are_one_object():
    van = seen([box(9, "truck", score=0.5), box(9, "car", score=0.4, rival=True)])
    assert labels(van, "truck").max() == 0 < 0.5 < labels(van, "car").max()


@pytest.mark.parametrize("rule", ["audibility", "union"])
def test_a_masked_region_is_ignored(rule):
    street = seen([box(5, "car", x=0.0), box(25, "car", x=0.6)])
    car = labels(street, "car", f"labels.rule={rule}", masks=[(0, 0, 0.5, 1)])
    assert car[5] == 0 < 0.5 < car[25]


def test_seconds_without_a_picture_are_unknown():
    car = labels(seen([], seconds=[*range(10), *range(20, 30)]), "car")
    assert np.flatnonzero(np.isnan(car)).tolist() == list(range(10, 20))


def test_an_empty_street_that_a_codec_repeats_exactly_is_not_frozen():
    activity = np.where(np.arange(SECONDS) == 15, 0.08, 0)
    assert (labels(seen([box(15, "car")], activity=activity), "car")[:8] < 0.5).all()


def test_motion_before_an_unwatched_part_does_not_make_the_still_street_after_it_frozen():
    found = seen([], activity=np.where(np.arange(SECONDS) < 10, 0.5, 0))
    at_rest = np.zeros(SECONDS, bool)
    assert blind_frames(found, at_rest)[10:].all()
    apart = replace(found, frame_seconds=found.frame_seconds + 120 * (np.arange(SECONDS) >= 10))
    assert not blind_frames(apart, at_rest).any()


def test_several_objects_make_one_sound():
    traffic = labels(seen([box(3, "car"), box(25, "bus")]), "traffic=car+bus")
    assert traffic[3] > 0.5 > traffic[14] and traffic[25] > 0.5


def test_the_papers_rule_marks_the_whole_clip_parked_or_not():
    found = seen([box(12, "car", moving=False), box(25, "car", score=0.2)], seconds=range(10, 30))
    car = labels(found, "car", "labels.rule=union")
    np.testing.assert_array_equal(car, np.repeat([np.nan, 1, 0], 10))


def test_classes_are_read_and_checked():
    assert parse_classes(" Traffic = Car + truck, dog,") == {
        "Traffic": ("car", "truck"),
        "dog": ("dog",),
    }
    with pytest.raises(EarsightError, match="did you mean 'truck'"):
        check_objects(parse_classes("truk"), "detr", CLASSES)
    for mistake in ("car,Car", "start=car", "a=", ""):
        with pytest.raises(EarsightError):
            parse_classes(mistake)


@pytest.mark.parametrize("name", ["car", "dog"])
@pytest.mark.parametrize("reach", [(), ("labels.reach_seconds=0",)], ids=["default", "none"])
def test_frames_that_follow_keyframes_give_the_labels_of_even_ones(name, reach):
    boxes = [box(at, "dog", x=0.1, size=0.3, moving=False) for at in range(SECONDS)]
    even = seen([*boxes, *(box(at, "car", x=0.6, size=0.15) for at in range(SECONDS))])
    uneven = replace(even, frame_seconds=np.arange(SECONDS) - np.arange(SECONDS) % 2 * 0.2)
    expected = labels(even, name, *reach)
    assert (expected >= 0.5).all()
    np.testing.assert_allclose(labels(uneven, name, *reach)[:-2], expected[:-2], rtol=0.04)
