from dataclasses import replace

import numpy as np
import pytest

from earsight.extract.detections import Detections
from earsight.media.blocks import FrameRequest
from earsight.media.probe import probe
from earsight.media.read import read_blocks
from earsight.report.examples import only_at
from earsight.viz.overlay import anonymised
from tests.media.making import Make, make

NOISE = np.random.default_rng(0).integers(0, 256, (180, 320, 3), np.uint8)


def one_box(name, score=0.05, xyxy=(0.25, 0.25, 0.5, 0.75)):
    arrays = {
        "frame_seconds": np.array([0.5, 1.5]),
        "condition": np.zeros((2, 3)),
        "box_count": np.array([0, 1]),
        "xyxy": np.array([xyxy]),
        "class_index": np.array([("cat", "car", "person").index(name)]),
        "score": np.array([score]),
        "first_of_object": np.array([False]),
        "motion": np.zeros((1, 4)),
    }
    return Detections.from_arrays(arrays, ("cat", "car", "person"), (320, 180))


def detail(image):
    return np.abs(np.diff(image.astype(float), axis=1)).mean()


def test_the_faintest_person_is_blurred_beyond_the_box():
    hidden = anonymised(NOISE, one_box("person"), 1)
    assert detail(hidden[35:145, 70:170]) < detail(NOISE) / 100
    assert np.array_equal(hidden[:, 200:], NOISE[:, 200:])


def test_a_vehicle_loses_fine_detail_and_a_cat_does_not():
    assert detail(anonymised(NOISE, one_box("car"), 1)[45:135, 80:160]) < detail(NOISE) / 10
    assert np.array_equal(anonymised(NOISE, one_box("cat"), 1), NOISE)


def test_a_person_at_the_edge_is_blurred():
    hidden = anonymised(NOISE, one_box("person", xyxy=(0.9, 0, 1, 1)), 1)
    assert detail(hidden[:, 288:]) < detail(NOISE) / 100


def test_a_detector_that_knows_no_people_blurs_everything():
    blind = replace(one_box("cat"), classes=("cat", "car", "dog"))
    assert detail(anonymised(NOISE, blind, 0)) < detail(NOISE) / 100


@pytest.mark.parametrize(("per_second", "keyint"), [(0.5, 50), (1, 250), (1, 49), (7, 250)])
def test_an_example_gets_the_very_frame_that_the_detector_got(tmp_path, per_second, keyint):
    options = {"x264-params": f"keyint={keyint}:scenecut=0"}
    recording = probe(
        make(tmp_path, Make("a.mp4", audio=None, seconds=14, fps=25, options=options))
    )
    request = FrameRequest(per_second, 64, 48, tolerance_seconds=0.09, follow_keyframes=True)
    for block in read_blocks(recording, frames=[request]):
        examined, start = block.frames[request], block.start_seconds
        for seconds, image in list(zip(examined.wanted_seconds, examined.images, strict=True))[:12]:
            narrow = only_at(request, float(seconds))
            again = next(read_blocks(recording, frames=[narrow], start_seconds=start))
            frames = again.frames[narrow]
            assert np.array_equal(frames.images[frames.wanted_seconds == seconds], [image])
