"""The most confident and the most disputed windows, each with its frame and its block's sound."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from earsight.base.arrays import Floats, Pixels
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError
from earsight.corpus.classes import all_objects
from earsight.extract.detections import Detections, cached_detections
from earsight.media.blocks import FrameRequest
from earsight.media.read import read_blocks
from earsight.media.timeline import tolerance
from earsight.report.findings import Findings
from earsight.report.parts import AudioPlayer, Image, Note, Panel, Part, ScoreStrip
from earsight.runtime.workspace import core_count
from earsight.tables.scores import DECISION_POINT
from earsight.viz.listening import SOUND, audible, mp3, spectrogram
from earsight.viz.overlay import anonymised, with_boxes

MOST_EXAMPLES = 16
_THUMBNAIL_SIDE = 320


@dataclass(frozen=True)
class ExampleWindow:
    """One class in one window, and why it is shown."""

    row: int
    column: int
    kind: str


def choose_examples(findings: Findings, columns: Sequence[int]) -> list[ExampleWindow]:
    """Pick for each class what the classifier is surest of, and its two kinds of dispute.

    A class's examples come from different blocks, and from different sites where they can.
    """
    columns = columns[: MOST_EXAMPLES // 2]
    windows = findings.labels.windows
    site, block = findings.site_index[windows.file_index], windows.start_seconds // BLOCK_SECONDS
    examples = []
    for column in columns:
        label, score = findings.labels.values[:, column], findings.held_out.values[:, column]
        heard, labelled = score >= DECISION_POINT, label >= DECISION_POINT
        label_only = np.where(labelled & (score < DECISION_POINT), label - score, np.nan)
        sound_only = np.where(heard & (label < DECISION_POINT), score - label, np.nan)
        tagged = findings.weak[windows.file_index, column] & np.isnan(label)
        agreed = ("heard and labelled", np.where(heard & (labelled | tagged), score, np.nan))
        kinds = [
            agreed,
            ("labelled, not heard", label_only),
            ("heard, not labelled", sound_only),
            agreed,
            ("heard, label unknown", np.where(heard & np.isnan(label) & ~tagged, score, np.nan)),
            ("labelled, not scored", np.where(labelled & np.isnan(score), label, np.nan)),
        ]
        taken = np.zeros(len(windows), np.float32)
        own: list[ExampleWindow] = []
        for kind, merit in kinds:
            left: Floats = merit - taken
            if len(own) < min(4, MOST_EXAMPLES // len(columns)) and not np.isnan(left).all():
                row = int(np.nanargmax(left))
                own.append(ExampleWindow(row, column, kind))
                taken[site == site[row]] += 1
                taken[(windows.file_index == windows.file_index[row]) & (block == block[row])] = (
                    np.nan
                )
        examples += sorted(own, key=lambda example: example.kind != agreed[0])
    return examples


def example_cards(
    findings: Findings, examples: Sequence[ExampleWindow], *, sound: bool
) -> list[Panel]:
    """Decode one block for each example."""
    with ThreadPoolExecutor(min(core_count(), 4)) as pool:
        return list(pool.map(lambda example: _card(findings, example, sound), examples))


def _card(findings: Findings, example: ExampleWindow, with_sound: bool) -> Panel:
    row, column, windows = example.row, example.column, findings.labels.windows
    name, file = findings.labels.classes[column], int(windows.file_index[row])
    source, detector = findings.sources[file], findings.detector
    start, end = float(windows.start_seconds[row]), float(windows.end_seconds[row])
    first = start - start % BLOCK_SECONDS
    labeller = "a person" if findings.human[row, column] else "the video"
    credit = "" if np.isnan(findings.labels.values[row, column]) else f" Labelled by {labeller}."
    if findings.weak[file, column] and not credit:
        credit = " A person labelled the whole recording."
    where = Note(f"{findings.names[file]}, {start:g} to {end:g} s.{credit}")

    tracks = findings.tracks.recordings.get(source.recording.path)
    detections, frame, seconds, requests = None, 0, start + 0.5, []
    if detector and (cache := detector.landscape.cache):
        detections = cached_detections(detector.key, detector.classes, cache, source, start)
    if detector and detections:
        if (examined := _examined_frame(detections, first, (start + end) / 2)) is not None:
            frame, seconds = examined, float(detections.frame_seconds[examined])
            requests = [only_at(detector.requests(source.recording)[0], seconds)]
    elif tracks:
        requests = [only_at(FrameRequest(1, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE), seconds)]
    try:
        (block,) = read_blocks(
            source.recording,
            sound=[SOUND],
            frames=requests,
            start_seconds=first,
            end_seconds=first + 1,
        )
    except EarsightError:
        return Panel(name, [where, Note("The recording can no longer be read.")], example.kind)

    parts: list[Part] = []
    if tracks and requests:
        frames = block.frames[requests[0]]
        objects = all_objects(findings.asked)
        for image in frames.images[frames.wanted_seconds == seconds]:
            hidden = anonymised(_thumbnail(image), detections, frame)
            drawn = with_boxes(hidden, *tracks.boxes_at(seconds, objects), findings.asked[name])
            parts.append(Image(drawn, f"The frame at {seconds:g} s"))
    own = windows.rows_of(file)
    rows = own.start + np.flatnonzero(
        windows.start_seconds[own] // BLOCK_SECONDS == first // BLOCK_SECONDS
    )
    samples = block.sound[SOUND].samples[0]
    samples = samples[: round((windows.end_seconds[rows[-1]] - first) * SOUND.sample_rate)]
    parts.append(
        ScoreStrip(
            spectrogram(samples, 300, 64),
            list(
                zip(
                    windows.start_seconds[rows].tolist(),
                    windows.end_seconds[rows].tolist(),
                    strict=True,
                )
            ),
            [
                ("label", findings.labels.values[rows, column].tolist()),
                ("score", findings.held_out.values[rows, column].tolist()),
            ],
            row - int(rows[0]),
        )
    )
    if with_sound:
        parts.append(AudioPlayer(mp3(audible(samples))))
    return Panel(name, [*parts, where], example.kind)


def only_at(request: FrameRequest, seconds: float) -> FrameRequest:
    """Narrow a request to one of its times. It gives the same frame there, and decodes less."""
    per_second = 0.5 / (seconds or 1)
    if 0.5 / per_second != seconds or per_second > request.per_second:
        return request
    near = tolerance(request)
    return replace(request, per_second=per_second, tolerance_seconds=near, follow_keyframes=False)


def _examined_frame(detections: Detections, block_seconds: float, seconds: float) -> int | None:
    """Find the frame of a block that the detector was given, and whose boxes stand for a time."""
    times = detections.frame_seconds
    inside = np.flatnonzero((times >= block_seconds) & (times < block_seconds + BLOCK_SECONDS))
    if not len(inside):
        return None
    frame = int(inside[np.abs(times[inside] - seconds).argmin()])
    # A frame that had not changed was given an earlier one's boxes.
    while frame > inside[0] and _same_boxes(detections, frame - 1, frame):
        frame -= 1
    return frame


def _same_boxes(detections: Detections, first: int, second: int) -> bool:
    earlier, later = (detections.xyxy[detections.frame_index == at] for at in (first, second))
    return np.array_equal(earlier, later)


def _thumbnail(image: Pixels) -> Pixels:
    scale = min(1, _THUMBNAIL_SIDE / max(image.shape))
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
