"""Several frames to an input, with a detector of coloured rectangles that cannot be wrong."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from earsight.base.geometry import area, intersection
from earsight.extract.foreground import detect_foreground
from earsight.extract.mosaic import lay_out

WIDTH, HEIGHT = 512, 288
RED, GREEN = 0, 1
PARKED = (GREEN, 200, 150, 330, 230)


class Rectangles:
    info = SimpleNamespace(input_shape=(1, HEIGHT, WIDTH, 3), overlapping_boxes=False)

    def __init__(self):
        self.inputs = []

    def __call__(self, batch):
        self.inputs += list(batch)
        boxes, scores = np.zeros((len(batch), 50, 4)), np.zeros((len(batch), 50, 2), np.float32)
        for at, image in enumerate(batch):
            masks = np.uint8(image > 200).transpose(2, 0, 1)
            patches = [cv2.connectedComponentsWithStats(mask)[2][1:] for mask in masks]
            found = [(colour, one) for colour in (RED, GREEN) for one in patches[colour]]
            for row, (colour, (x, y, w, h, _)) in enumerate(found):
                boxes[at, row] = np.divide([x + w / 2, y + h / 2, w, h], [WIDTH, HEIGHT] * 2)
                scores[at, row, colour] = 1
        return boxes, scores


def check(scenes, light=lambda at: 0):
    """Check that each frame's rectangles are found, and no others. Give the detector's inputs."""
    images = np.stack([np.full((HEIGHT, WIDTH, 3), 20 + light(at), np.uint8) for at in range(10)])
    for image, scene in zip(images, scenes, strict=True):
        for colour, left, top, right, bottom in scene:
            image[top:bottom, left:right] = 255 * np.eye(3)[colour]
    greys = np.stack([cv2.cvtColor(one[::2, ::2], cv2.COLOR_RGB2GRAY) for one in images])
    found = detect_foreground(network := Rectangles(), images, greys)
    rows = np.column_stack([found["class_index"], found["xyxy"] * [WIDTH, HEIGHT, WIDTH, HEIGHT]])
    for frame, scene in enumerate(scenes):
        own = sorted(rows[found["frame"] == frame].round().tolist())
        np.testing.assert_allclose(own, sorted(scene), atol=2)
    return network.inputs, images


@pytest.mark.parametrize(
    "light", [lambda at: 0, lambda at: 15 * (at % 3)], ids=["even", "exposure"]
)
def test_a_small_mover_and_what_is_parked_beside_it_take_four_inputs(light):
    scenes = [[(RED, 50 * at, 120, 50 * at + 30, 140), PARKED] for at in range(10)]
    assert len(check(scenes, light)[0]) == 4


@pytest.mark.parametrize("stays", [range(3), range(7), range(4, 10), range(5, 10)], ids=str)
def test_something_that_comes_or_goes_is_boxed_only_while_it_is_there(stays):
    inputs, _ = check([[PARKED, *[(RED, 20, 20, 45, 45)] * (at in stays)] for at in range(10)])
    assert len(inputs) <= 3


def test_a_frame_with_something_near_is_examined_whole():
    scenes = [[PARKED, *[(RED, 20, 20, 120, 90)] * (at == 4)] for at in range(10)]
    inputs, images = check(scenes)
    assert len(inputs) == 2 and np.array_equal(inputs[1], images[4])


def test_something_that_fills_the_picture_is_no_change_of_exposure():
    check([[(GREEN, 0, 0, WIDTH, HEIGHT)] * (at == 4) for at in range(10)])


def test_a_crowd_costs_no_more_than_every_frame():
    crowds = [
        [(RED, 20 * x, 25 * at, 20 * x + 10, 25 * at + 10) for x in range(25)] for at in range(10)
    ]
    inputs, images = check(crowds)
    assert np.array_equal(inputs, images)


@pytest.mark.parametrize("seed", range(20))
def test_tiles_fill_their_mosaic_and_show_their_windows_nearly_unshrunk(seed):
    random = np.random.default_rng(seed)
    size = np.array([(512, 288), (384, 288), (162, 512)][seed % 3])
    corners = np.sort(random.integers(0, size + 1, (10, 2, 2)), axis=1).reshape(10, 4)
    mosaics = lay_out(corners, size)
    frames = sorted(tile.frame for tiles in mosaics for tile in tiles)
    assert frames == np.flatnonzero(area(corners)).tolist()
    for tiles in mosaics:
        places = np.array([tile.place for tile in tiles])
        assert intersection(places, places).sum() == area(places).sum() == size.prod()
        for tile in tiles:
            window, wanted = tile.window, corners[tile.frame]
            assert (window[:2] >= 0).all() and (window[2:] <= size).all()
            assert (window[:2] <= wanted[:2]).all() and (window[2:] >= wanted[2:]).all()
            assert (tile.place[2:] - tile.place[:2] >= 0.9 * (window[2:] - window[:2]) - 2).all()
