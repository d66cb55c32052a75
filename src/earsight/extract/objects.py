"""The extractor of objects: detections, their motion, and the picture's condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earsight.base.arrays import Floats, Ints, Pixels
from earsight.base.digests import digest_of
from earsight.base.geometry import overlap
from earsight.extract.boxes import NO_BOXES, detect
from earsight.extract.detections import Detections, without_doubtful
from earsight.extract.extraction import Extraction
from earsight.extract.motion import edges, has_changed, measure_motion
from earsight.extract.second_look import look_again
from earsight.extract.sources import SourceFile
from earsight.extract.store import Arrays, join
from earsight.media.blocks import Block, FrameRequest, Frames
from earsight.media.recording import Recording
from earsight.networks.prepared import prepare
from earsight.recipes.networks import DetectorSettings
from earsight.runtime.network import Network
from earsight.runtime.workspace import Workspace

_VERSION = 9
"""Raise this when the same frames would give other arrays."""
_GREY_SIDE = 256
_TOLERANCE_SECONDS = 0.09
_STEP_SECONDS = 0.2
"""Motion is measured against the other frame that is nearest to this much later."""
_SHIFTS_SECONDS = (0.0, _STEP_SECONDS, -_STEP_SECONDS, -1.0)
"""The frames to choose from. The last is for a camera that slows to a frame a second."""
_SHORTEST_STEP_SECONDS = 0.1
_SAME_OBJECT_OVERLAP = 0.7
_SURE = 0.5
_WORTH_MEASURING = 0.15


@dataclass(frozen=True)
class ObjectExtractor:
    """Runs a detector on a recording's frames.

    With `motion`, it also measures how each object moves, takes the cheapest frame near each
    wanted time, and reuses the last boxes while the picture stays the same. Without, it examines
    exactly the wanted frames, as the paper does.
    """

    landscape: Network
    portrait: Network
    frames_per_second: float
    motion: bool

    @classmethod
    def prepare(
        cls, settings: DetectorSettings, workspace: Workspace, *, motion: bool, portrait: bool
    ) -> "ObjectExtractor":
        """Prepare the detector; with `portrait`, also its turned copy for upright video."""
        network = prepare(settings, workspace)
        turned = settings.model_copy(update={"width": settings.height, "height": settings.width})
        other = prepare(turned, workspace) if portrait else network
        return cls(network, other, settings.frames_per_second, motion)

    @property
    def key(self) -> str:
        return digest_of(
            "objects", _VERSION, self.landscape.key, self.frames_per_second, self.motion
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The objects that the detector knows."""
        return self.landscape.info.classes

    def requests(self, recording: Recording) -> list[FrameRequest]:
        if recording.picture_size is None:
            return []
        _, height, width, _ = self._network(recording).info.input_shape
        colour = FrameRequest(self.frames_per_second, width, height)
        if not self.motion:
            return [colour]
        colour = replace(colour, tolerance_seconds=_TOLERANCE_SECONDS, follow_keyframes=True)
        grey = replace(colour, width=_GREY_SIDE, height=_GREY_SIDE, pixels="grey")
        # Where the detector's own frames are as near to one another, they serve.
        shifts = [one for one in _SHIFTS_SECONDS if 2 * abs(one) * self.frames_per_second <= 1]
        return [colour, *(replace(grey, shift_seconds=shift) for shift in shifts)]

    def __call__(self, block: Block, recording: Recording) -> Arrays:
        colour, *rest = (block.frames[request] for request in self.requests(recording))
        count = len(colour.images)
        grey = _together(rest) if rest and len(rest[0].images) else None
        examined: Ints = np.arange(count)
        if grey is not None:
            beside = np.abs(colour.pts_seconds[:, None] - grey.pts_seconds).argmin(axis=1)
            examined = _last_change(grey.images[beside])
        distinct = np.unique(examined)
        found = detect(self._network(recording), colour.images[distinct])

        condition = np.full((count, 4), np.nan, np.float32)
        frames = [_objects(NO_BOXES)]
        for index in range(count):
            if examined[index] == index:
                rows = found["frame"] == np.searchsorted(distinct, index)
                objects = _objects({name: column[rows] for name, column in found.items()})
            frames.append(objects | {"motion": objects["motion"].copy()})
            if grey is not None:
                condition[index] = _measure(grey, beside[index], frames[-1])
        boxes = join(frames)
        box_count = np.array([len(frame["score"]) for frame in frames[1:]], np.int32)
        if self.motion:
            frame_of_box = np.repeat(np.arange(count), box_count)
            look_again(self._network(recording), colour.images, frame_of_box, boxes)
        return boxes | {
            "frame_seconds": colour.wanted_seconds.astype(np.float64),
            "box_count": box_count,
            "condition": condition,
        }

    def load(self, extraction: Extraction, source: SourceFile, min_score: Floats) -> Detections:
        """Read a recording's detections from the cache, less those below each class's score."""
        size = source.recording.picture_size or (1, 1)
        chunks = extraction.chunks(self, source)
        arrays = join([without_doubtful(chunk, min_score) for chunk in chunks])
        return Detections.from_arrays(arrays, self.classes, size)

    def _network(self, recording: Recording) -> Network:
        return self.portrait if is_portrait(recording) else self.landscape


def is_portrait(recording: Recording) -> bool:
    """Tell whether the picture is taller than it is wide."""
    return bool(recording.picture_size and recording.picture_size[1] > recording.picture_size[0])


def _together(parts: Sequence[Frames]) -> Frames:
    return Frames(**join([vars(part) for part in parts]))


def _last_change(images: Pixels) -> Ints:
    """Give for each frame the one whose boxes hold for it: itself, or an earlier one like it."""
    examined = np.arange(len(images))
    for index in range(1, len(images)):
        if not has_changed(images[examined[index - 1]], images[index]):
            examined[index] = examined[index - 1]
    return examined


def _objects(boxes: Arrays) -> Arrays:
    """Order one frame's boxes so that near-duplicates, of any class, follow the surest of them."""
    order = np.argsort(-boxes["score"], kind="stable")
    same = overlap(boxes["xyxy"][order], boxes["xyxy"][order]) > _SAME_OBJECT_OVERLAP
    leader = np.full(len(order), -1)
    for row in range(len(order)):
        if leader[row] < 0:
            leader[same[row] & (leader < 0)] = leader[row] = row
    grouped = np.argsort(leader, kind="stable")
    rows = order[grouped]
    return {
        "xyxy": boxes["xyxy"][rows].astype(np.float16),
        "class_index": boxes["class_index"][rows],
        "score": boxes["score"][rows],
        "first_of_object": leader[grouped] == grouped,
        "second_look": np.full((len(rows), 2), np.nan, np.float16),
        "motion": np.full((len(rows), 4), np.nan, np.float16),
    }


def _settled_pair(step: Floats) -> list[int]:
    """For a keyframe, give two later frames of its group, if there are any.

    An encoder goes on refining a keyframe for a few frames, even if the picture is frozen.

    Args:
        step: The seconds from the frame to each grey frame.
    """
    later = np.flatnonzero((step > 2 * _STEP_SECONDS) & (step < 0.9))
    is_first = not ((step < 0) & (step > -2 * _STEP_SECONDS)).any()
    return later[np.argsort(step[later])[-2:]].tolist() if is_first and len(later) > 1 else []


def _measure(grey: Frames, index: int, objects: Arrays) -> Floats:
    """Fill in the motion of a frame's objects, and give its row of `condition`."""
    frame = grey.images[index]
    levels = np.sort(frame[::2, ::2], axis=None, kind="stable")
    contrast = (int(levels[-1 - len(levels) // 50]) - int(levels[len(levels) // 50])) / 255
    condition = np.array([contrast, edges(frame).mean(), np.nan, 0])

    step = grey.pts_seconds - grey.pts_seconds[index]
    apart = np.flatnonzero(np.abs(step) >= _SHORTEST_STEP_SECONDS)
    if len(apart):
        other = apart[np.abs(step[apart] - _STEP_SECONDS).argmin()]
        first, second = grey.images[_settled_pair(step) or [index, other]]
        condition[2] = (first != second).mean()
        rows = objects["first_of_object"] & (objects["score"] >= _WORTH_MEASURING)
        xyxy, solid = objects["xyxy"][rows].astype(np.float32), objects["score"][rows] >= _SURE
        opposite = apart[np.abs(step[apart] + step[other]) < abs(step[other]) / 2][:1]
        others = [(grey.images[at], step[at]) for at in (other, *opposite)]
        objects["motion"][rows], condition[3] = measure_motion(frame, others, xyxy, solid)
    return condition
