"""Detect in a fixed camera's frames with fewer inputs: the background once, then what differs."""

import cv2
import numpy as np

from earsight.base.arrays import Array, Bools, Floats, Ints, Pixels
from earsight.base.geometry import area, intersection
from earsight.extract.boxes import detect
from earsight.extract.mosaic import around, lay_out, pixels_of
from earsight.extract.motion import match_light
from earsight.extract.sampling import evenly
from earsight.extract.store import Arrays, join
from earsight.runtime.network import Network

_MEDIAN_OF = 9
_MOST_FRAMES = 30
"""Laying out more than this would take longer than it saves."""
_NOTICEABLE = 12
"""Grey levels."""
_EXPOSURE = 30
"""More grey levels than this are a light coming on, or something that fills the picture."""
_SWAY = np.ones((5, 5), np.uint8)
"""A pole or a branch moves within this many grey pixels."""
_SPECK = np.ones((3, 3), np.uint8)
_NEAR = 0.12
"""Something this large, over the picture's shorter side, decides labels, and is seen whole."""
_CROWD = 20
"""With more patches than this, a frame needs all of a set-prediction detector's boxes."""
_CONTEXT = 16
_SMALLEST = 64
"""The margin around the foreground, and a window's shortest side, in the detector's pixels."""
_INSIDE = 0.8
_SURE = 0.5


def detect_foreground(network: Network, images: Pixels, greys: Pixels) -> Arrays:
    """Give boxes as `detect` does, where it saves inputs by putting several frames in each.

    The background is the frames' median. A frame has the background's boxes, except in its window:
    the rectangle around all that differs from the background.

    Args:
        greys: A small grey copy of each image.
    """
    if not 3 <= len(images) <= _MOST_FRAMES:
        return detect(network, images)
    size = np.array(images.shape[2:0:-1])
    sample = evenly(len(images), _MEDIAN_OF)
    masks = _foregrounds(greys, _median(greys[sample]))
    mosaics = lay_out(np.array([_window(mask, size) for mask in masks]), size)
    if 1 + len(mosaics) >= len(images):
        return detect(network, images)

    inputs = np.stack([_median(images[sample])] * (1 + len(mosaics)))
    for image, tiles in zip(inputs[1:], mosaics, strict=True):
        for tile in tiles:
            place = pixels_of(image, tile.place)
            place[:] = cv2.resize(pixels_of(images[tile.frame], tile.window), place.shape[1::-1])
    found = detect(network, inputs)
    background = _take(found, found["frame"] == 0)
    frames = [background] * len(images)
    for at, tiles in enumerate(mosaics, 1):
        for tile in tiles:
            window, where = (one / np.tile(size, 2) for one in (tile.window, tile.place))
            own = _moved(_take(found, found["frame"] == at), where, window)
            frames[tile.frame] = _merged(background, own, window, masks[tile.frame])
    counts = [len(boxes["score"]) for boxes in frames]
    return join(frames) | {"frame": np.repeat(np.arange(len(images)), counts)}


def _median(images: Pixels) -> Pixels:
    """Give each pixel's median, by passes of a bubble sort. `np.median` sorts pixel by pixel."""
    rest = list(images)
    for _ in range(len(images) // 2 + 1):
        highest: Pixels = rest.pop()
        for at, image in enumerate(rest):
            rest[at], highest = np.minimum(image, highest), np.maximum(image, highest)
    return highest


def _foregrounds(greys: Pixels, background: Pixels) -> list[Pixels]:
    """Mark with 1 what neither swaying, noise nor a change of exposure explains."""
    low = cv2.erode(background, _SWAY).astype(np.int16) - _NOTICEABLE
    high = cv2.dilate(background, _SWAY).astype(np.int16) + _NOTICEABLE
    masks: list[Array] = []
    for grey in greys:
        lit = match_light(grey, background, np.ones(grey.shape, bool))
        if cv2.absdiff(lit, grey).mean() > _EXPOSURE:
            lit = grey
        differs = ((grey < low) | (grey > high)) & ((lit < low) | (lit > high))
        masks.append(np.asarray(cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, _SPECK)))
    return masks


def _window(mask: Pixels, size: Ints) -> Ints:
    """Give the part of a frame to examine, as `xyxy` in pixels. It may be empty, or all of it."""
    patches = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
    if not len(patches):
        return np.zeros(4, int)
    if len(patches) > _CROWD or patches.max() > (_NEAR * min(mask.shape)) ** 2:
        return np.append([0, 0], size)
    left, top, width, height = cv2.boundingRect(mask)
    xyxy = np.array([left, top, left + width, top + height]) * np.tile(size / mask.shape[::-1], 2)
    return around(xyxy, np.maximum(xyxy[2:] - xyxy[:2] + 2 * _CONTEXT, _SMALLEST), size)


def _moved(boxes: Arrays, place: Floats, window: Floats) -> Arrays:
    """Give a mosaic's boxes that are mostly in one tile, in the coordinates of the tile's frame."""
    boxes = _take(boxes, _share_in(boxes["xyxy"], place[None])[:, 0] > 0.6)
    within = ((boxes["xyxy"].reshape(-1, 2, 2) - place[:2]) / (place[2:] - place[:2])).clip(0, 1)
    xyxy = window[:2] + within * (window[2:] - window[:2])
    return boxes | {"xyxy": xyxy.reshape(-1, 4).astype(np.float32)}


def _merged(background: Arrays, own: Arrays, window: Floats, mask: Pixels) -> Arrays:
    """Add to a window's boxes the background's that reach out of it, and are still there."""
    left, top, right, bottom = corners = (
        (background["xyxy"] * np.tile(mask.shape[::-1], 2)).astype(int).T
    )
    total = cv2.integral(mask)
    changed = total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left]
    outside = _share_in(background["xyxy"], window[None])[:, 0] < _INSIDE
    kept = _take(background, outside & (changed <= area(corners.T) / 4))
    # The window shows only a part of an object that its edge cuts.
    cut = ((np.abs(own["xyxy"] - window) < 0.015) & (window > 0) & (window < 1)).any(axis=1)
    part = (_share_in(own["xyxy"], kept["xyxy"][kept["score"] >= _SURE]) > _INSIDE).any(axis=1)
    return join([kept, _take(own, np.asarray(~(cut & part)))])


def _share_in(xyxy: Floats, regions: Floats) -> Floats:
    return np.asarray(intersection(xyxy, regions) / (area(xyxy)[:, None] + 1e-12))


def _take(boxes: Arrays, rows: Bools) -> Arrays:
    return {name: column[rows] for name, column in boxes.items()}
