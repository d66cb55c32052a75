"""Draw boxes on a frame, and hide who is in it."""

from collections.abc import Sequence

import cv2
import numpy as np

from earsight.base.arrays import Floats, Pixels
from earsight.extract.detections import Detections

_PERSON = "person"
_VEHICLES = ("airplane", "bicycle", "boat", "bus", "car", "motorcycle", "train", "truck")
_PERSON_MARGIN, _VEHICLE_MARGIN = 0.2, 0.05
_PERSON_CELLS = 5
_VEHICLE_CELLS = 24
"""Across a vehicle. Its number plate then has less than a cell for each character."""
_FRAME_CELLS = 8
_ASKED, _OTHER = (255, 214, 10), (235, 235, 235)
_NAMED_SHARE = 0.08
"""Narrower boxes get no name, or a row of distant cars would hide the picture."""
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def anonymised(image: Pixels, detections: Detections | None, frame: int) -> Pixels:
    """Blur every person and vehicle in an examined frame, however unsure the detector was.

    If no detector has looked for people, the whole frame is blurred.
    """
    if detections is None or _PERSON not in detections.classes:
        return _blurred(image, np.array([[0.0, 0, 1, 1]]), 0, _FRAME_CELLS)
    for names, margin, cells in (
        (_VEHICLES, _VEHICLE_MARGIN, _VEHICLE_CELLS),
        ((_PERSON,), _PERSON_MARGIN, _PERSON_CELLS),
    ):
        named = np.isin(detections.classes, names)[detections.class_index]
        image = _blurred(
            image, detections.xyxy[named & (detections.frame_index == frame)], margin, cells
        )
    return image


def with_boxes(
    image: Pixels, xyxy: Floats, names: Sequence[str], asked: tuple[str, ...] | None = None
) -> Pixels:
    """Outline and name boxes, given in fractions. The `asked` objects, or all, are in colour."""
    image = image.copy()
    scale = 0.4 if max(image.shape) < 500 else 0.5
    corners = (xyxy.clip(0, 1) * (np.tile(image.shape[1::-1], 2) - 1)).round().astype(int)
    for (left, top, right, bottom), name in zip(corners.tolist(), names, strict=True):
        marked = asked is None or name in asked
        colour = _ASKED if marked else _OTHER
        large = right - left >= _NAMED_SHARE * max(image.shape)
        cv2.rectangle(image, (left, top), (right, bottom), colour, 2 if marked and large else 1)
        if large:
            (width, height), _ = cv2.getTextSize(name, _FONT, scale, 1)
            top = max(top, height + 5)
            cv2.rectangle(image, (left, top - height - 5), (left + width + 4, top), colour, -1)
            cv2.putText(image, name, (left + 2, top - 3), _FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return image


def _blurred(image: Pixels, xyxy: Floats, margin: float, cells: int) -> Pixels:
    """Keep only `cells` averages along each box's longer side, which cannot be undone."""
    size = np.array(image.shape[1::-1])
    extra = margin * (xyxy[:, 2:] - xyxy[:, :2]) * size + 2
    low = np.floor(xyxy[:, :2] * size - extra).clip(0).astype(int)
    high = np.ceil(xyxy[:, 2:] * size + extra).clip(max=size).astype(int)
    blurred = image.copy()
    # Where boxes overlap, the largest comes last, and its cells are the coarsest.
    for box in np.argsort((high - low).max(axis=1)):
        sides = (high[box] - low[box]).tolist()
        if min(sides) > 0 and max(sides) > cells:
            region = np.s_[low[box, 1] : high[box, 1], low[box, 0] : high[box, 0]]
            few = [max(1, round(side * cells / max(sides))) for side in sides]
            averages = cv2.resize(image[region], few, interpolation=cv2.INTER_AREA)
            blurred[region] = cv2.resize(averages, sides)
    return blurred
