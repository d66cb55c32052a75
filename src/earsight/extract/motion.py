"""How things move between two grey frames, once the camera's motion and the light are undone."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from earsight.base.arrays import Array, Bools, Floats, Pixels
from earsight.base.geometry import area

_NOTICEABLE = 10
"""Grey levels. Sensor and codec noise stay below this, once blurred."""
_SMALLEST_CHANGE = 0.0005
"""Share of the picture: the area of an object a fortieth of the picture high."""
_FEWEST_CORNERS = 10
_MARGIN = 0.15
"""The rim of a box is mostly background, so this share of each side is left out."""
_PAD = 32
_CALM = 0.05
"""With less of the picture changed than this, the camera has not travelled."""
_SHIFTED = 1
"""Pixels."""
_CELL = 16
_WORTH_SEARCHING = 0.3
_GOOD_MATCH = 0.5
_BETTER = 0.1


def has_changed(earlier: Pixels, later: Pixels) -> bool:
    """Tell whether anything large enough to detect can have appeared, moved or gone."""
    return bool(_differs(earlier, later).mean() > _SMALLEST_CHANGE)


def measure_motion(
    frame: Pixels, others: Sequence[tuple[Pixels, float]], xyxy: Floats, solid: Bools
) -> tuple[Floats, float]:
    """Measure each box's motion, and the background's parallax.

    Args:
        frame: The frame that the boxes are in.
        others: Frames near it, the most useful first, each with the seconds from `frame` to it.
        xyxy: Boxes, as fractions of the picture.
        solid: Which boxes surely hold an object, and so say nothing about the camera.

    Returns:
        Per box: velocity across the picture in x and y (fractions of the picture a second), speed
        against the background (shorter sides a second), and the share of its pixels that changed.
        Then the share of the background that moves in a way that no pan, roll or zoom explains.
    """
    motion = np.zeros((len(xyxy), 4), np.float32)
    other, seconds = others[0]
    if not has_changed(frame, other):
        return motion, 0
    height, width = frame.shape
    corners = xyxy * [width, height, width, height]
    background = np.ones(frame.shape, bool)
    for box in corners[solid]:
        background[_region(box, 0)] = False
    if background.mean() < 0.1:
        background[:] = True
    other = _match_light(other, frame, background)
    camera = _camera_motion(frame, other, background)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    steadied: Any = cv2.warpAffine(
        other, camera, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    changed, unsteadied = _differs(frame, steadied), _differs(frame, other)
    # Drifting clouds can pass for a pan, so the camera moved only if that explains the picture.
    if (unsteadied & background).sum() <= (changed & background).sum():
        camera, changed = np.eye(2, 3), unsteadied
    if changed.mean() < _CALM and not any(changed[_region(box, _MARGIN)].any() for box in corners):
        return motion, 0
    flow = _flow(frame, other)
    drift = (camera - np.eye(2, 3)).astype(np.float32)
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    own = [flow[..., axis] - (a * x + (b * y + c)) for axis, (a, b, c) in enumerate(drift)]
    field = np.stack([flow[..., 0] / width, flow[..., 1] / height, cv2.magnitude(*own)])
    for row, box in enumerate(corners):
        rows, columns = _region(box, _MARGIN)
        inside = field[:, rows, columns][:, ::2, ::2].reshape(3, -1)
        middle = inside.shape[1] // 2
        motion[row, :3] = np.partition(inside, middle)[:, middle]
        motion[row, 3] = changed[rows, columns].mean()
        if solid[row] and motion[row, 3] > _WORTH_SEARCHING:
            flowed = motion[row, :2] * [width, height]
            if (step := _search(frame, others, box, flowed)) is not None:
                panned = drift @ [*(box[:2] + box[2:]) / 2, 1]
                motion[row, :3] = *step / [width, height], np.hypot(*step - panned)
    # A box that fills the picture may be the camera's own car.
    passing = solid & (motion[:, 2] > _SHIFTED) & (area(xyxy) < 0.7)
    parallax = _parallax(frame, flow, own, corners[passing])
    motion /= np.array([seconds, seconds, abs(seconds) * min(frame.shape), 1], np.float32)
    return motion, parallax


def _search(
    frame: Pixels, others: Sequence[tuple[Pixels, float]], box: Floats, flowed: Floats
) -> Floats | None:
    """Find a fast object's step in pixels by template matching, where flow has lost it.

    Returns:
        The step to the first of `others`, or None if none fits clearly better than `flowed`.
    """
    rows, columns = _region(box, 0.05)
    sides = np.array(frame[rows, columns].shape[::-1])
    if sides.min() < 6:
        return None
    skip = max(1, int(np.sqrt(sides.prod()) / 16))
    corner, reach = np.array([columns.start, rows.start]), (sides.max() * np.array([2, 0.7]))
    low, high = (corner - reach).clip(0).astype(int), (corner + sides + reach).astype(int)

    def shrunk(image: Pixels) -> Pixels:
        return np.asarray(
            cv2.resize(image, None, fx=1 / skip, fy=1 / skip, interpolation=cv2.INTER_AREA)
        )

    template, best, step, to_beat = shrunk(frame[rows, columns]), _GOOD_MATCH, None, 0.0
    # An object that is leaving the picture is whole only in an earlier frame.
    for other, seconds in others:
        scale = seconds / others[0][1]
        fit = cv2.matchTemplate(
            shrunk(other[low[1] : high[1], low[0] : high[0]]), template, cv2.TM_CCOEFF_NORMED
        )
        x, y = ((corner + flowed * scale - low) / skip).round().astype(int).clip(0)
        to_beat = max(
            to_beat, float(fit[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].max(initial=0))
        )
        _, peak, _, place = cv2.minMaxLoc(fit)
        if peak > best:
            best, step = peak, (low + np.multiply(place, skip) - corner) / scale
    return step if best > to_beat + _BETTER else None


def edges(frame: Pixels) -> Bools:
    """Mark the pixels that lie on an edge."""
    square = np.ones((3, 3), np.uint8)
    return np.asarray(cv2.morphologyEx(cv2.blur(frame, (3, 3)), cv2.MORPH_GRADIENT, square) > 8)


def _parallax(frame: Pixels, flow: Floats, own: list[Floats], passing: Floats) -> float:
    """Give the share of the textured background that shifts, by its `own` flow in x and y.

    Ahead of a driving camera little shifts, so it also counts if both sides stream outwards.
    """
    textured = edges(frame)
    for box in passing:
        textured[_region(box, -0.3)] = False
    # Headlights in the dark can pass for a pan, so what is at rest in the picture has not shifted.
    shift = np.minimum(cv2.magnitude(*own), cv2.magnitude(flow[..., 0], flow[..., 1]))
    shifting = textured & (shift > _SHIFTED)
    cells = [max(1, side // _CELL) for side in frame.shape[::-1]]
    texture, leftwards, rightwards = (
        cv2.resize(mask.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        for mask in (textured, shifting & (own[0] < 0), shifting & (own[0] >= 0))
    )

    def share(shifts: Array, columns: slice) -> float:
        usable = texture[:, columns] > 0.1
        moved = usable & (shifts > texture / 2)[:, columns]
        return float(moved.sum() / max(usable.sum(), usable.size / 4))

    side = max(1, cells[0] // 4)
    outwards = min(share(leftwards, slice(side)), share(rightwards, slice(-side, None)))
    return max(share(leftwards + rightwards, slice(None)), min(2 * outwards, 1))


def _differs(first: Pixels, second: Pixels) -> Bools:
    return np.asarray(cv2.absdiff(cv2.blur(first, (3, 3)), cv2.blur(second, (3, 3))) > _NOTICEABLE)


def _region(box: Floats, margin: float) -> tuple[slice, slice]:
    """Give the rows and columns of a box without its margin: at least one pixel."""
    left, top, right, bottom = box.tolist()
    across, down = margin * (right - left), margin * (bottom - top)
    return (
        slice(max(0, int(top + down - 0.5)), int(bottom - down) + 1),
        slice(max(0, int(left + across - 0.5)), int(right - across) + 1),
    )


def _match_light(image: Pixels, like: Pixels, background: Bools) -> Pixels:
    """Map grey levels so that the backgrounds' histograms agree."""
    ranks = np.linspace(0, np.count_nonzero(background[::2, ::2]) - 1, 17).astype(int)[1:-1]
    source, target = (
        np.sort(one[::2, ::2][background[::2, ::2]], kind="stable")[ranks] for one in (image, like)
    )
    levels = np.arange(256)
    shift = np.interp(levels, source, target.astype(float) - source)
    return np.asarray(cv2.LUT(image, (levels + shift).round().clip(0, 255).astype(np.uint8)))


def _flow(frame: Pixels, other: Pixels) -> Floats:
    finder: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    finder.setVariationalRefinementIterations(0)
    # The method fails on pictures thinner than its patches.
    border = [(0, max(0, _PAD - side)) for side in frame.shape]
    flow: Floats = finder.calc(np.pad(frame, border, "edge"), np.pad(other, border, "edge"), None)
    return flow[: frame.shape[0], : frame.shape[1]]


def _camera_motion(frame: Pixels, other: Pixels, background: Bools) -> Array:
    """Fit a pan, roll and zoom to the background's corners. Dense flow slides along its edges."""
    corners: Any = cv2.goodFeaturesToTrack(frame, 120, 0.02, 6, mask=background.view(np.uint8))
    if corners is None:
        return np.eye(2, 3)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        frame, other, corners, corners.copy(), winSize=(15, 15)
    )
    if found.sum() < _FEWEST_CORNERS:
        return np.eye(2, 3)
    fitted, _ = cv2.estimateAffinePartial2D(
        corners[found > 0], moved[found > 0], ransacReprojThreshold=1
    )
    return np.eye(2, 3) if fitted is None else np.asarray(fitted)
