"""What a detector saw in a recording, frame by frame."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earsight.base.arrays import Bools, Floats, Ints
from earsight.extract.chunks import STRETCH_SECONDS, stretches_of
from earsight.extract.sources import READER_VERSION, SourceFile
from earsight.extract.store import Arrays

_PER_BOX = ("xyxy", "class_index", "score", "first_of_object", "motion", "second_look")


def without_doubtful(arrays: Arrays, min_score: Floats) -> Arrays:
    """Drop the stored objects whose boxes' scores sum to less than their classes' `min_score`."""
    object_of_box = np.cumsum(arrays["first_of_object"]) - 1
    share = arrays["score"] / min_score[arrays["class_index"]]
    kept = np.bincount(object_of_box, share)[object_of_box] >= 1 - 1e-6
    frames = len(arrays["box_count"])
    frame_of_box = np.repeat(np.arange(frames), arrays["box_count"])
    box_count = np.bincount(frame_of_box[kept], minlength=frames)
    return arrays | {name: arrays[name][kept] for name in _PER_BOX} | {"box_count": box_count}


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays: some with a row per examined frame, the rest with a row per box and class.

    Boxes are ordered by frame. Those that outline one object are adjacent, the surest first.
    """

    classes: tuple[str, ...]
    aspect_ratio: float
    """The picture's width over its height."""

    frame_seconds: Floats
    contrast: Floats
    """The range of grey levels in the frame, without its extremes, as a share of full scale."""
    detail: Floats
    """The share of the frame's pixels that lie on an edge."""
    activity: Floats
    """The share of pixels that differ at all in a nearby frame. NaN if there is none."""
    parallax: Floats
    """The share of the background that moves in a way that no pan, roll or zoom explains."""

    frame_index: Ints
    xyxy: Floats
    """Fractions of the picture."""
    class_index: Ints
    score: Floats
    first_of_object: Bools
    velocity: Floats
    """x and y across the picture, in fractions of it a second."""
    speed: Floats
    """Against the background, in the picture's shorter side a second. NaN if not measured."""
    changed: Floats
    """The share of the box's pixels that changed, once camera and light are undone."""
    second_look: Floats
    """The scores for car and for truck in a close crop of the box. NaN if none was made."""

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, classes: tuple[str, ...], picture_size: tuple[int, int]
    ) -> "Detections":
        """Build from what `ObjectExtractor` stored."""
        motion = arrays["motion"].astype(np.float32)
        # The entries that a run of 0.1.0 points to have no parallax and no second look.
        return cls(
            classes=classes,
            aspect_ratio=picture_size[0] / picture_size[1],
            frame_seconds=arrays["frame_seconds"],
            contrast=arrays["condition"][:, 0],
            detail=arrays["condition"][:, 1],
            activity=arrays["condition"][:, 2],
            parallax=arrays["condition"][:, 3:].sum(axis=1),
            frame_index=np.repeat(np.arange(len(arrays["box_count"])), arrays["box_count"]),
            xyxy=arrays["xyxy"].astype(np.float32),
            class_index=arrays["class_index"],
            score=arrays["score"],
            first_of_object=arrays["first_of_object"],
            velocity=motion[:, :2],
            speed=motion[:, 2],
            changed=motion[:, 3],
            second_look=arrays.get("second_look", np.full((len(motion), 2), np.nan)),
        )


def cached_detections(
    key: str,
    classes: tuple[str, ...],
    cache: Path,
    source: SourceFile,
    seconds: float,
    reader: int = READER_VERSION,
) -> Detections | None:
    """Read every box of the chunk or stretch that holds a time, if cached. No network runs."""
    stretches, size = stretches_of(source), source.recording.picture_size
    own = stretches[min(int(seconds // STRETCH_SECONDS), len(stretches) - 1)]
    arrays = own.whole.entry(key, cache, reader).read() or own.entry(key, cache, reader).read()
    if size is None or arrays is None or "class_index" not in arrays:
        return None
    if arrays["class_index"].max(initial=0) >= len(classes):
        return None
    return Detections.from_arrays(arrays, classes, size)
