"""Each recording's scenes in order, with a thumbnail for each segment."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image

from earsight.base.arrays import Pixels
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError
from earsight.base.summary import TextTable
from earsight.corpus.inputs import Corpus
from earsight.extract.sources import SourceFile
from earsight.media.blocks import FrameRequest
from earsight.media.read import read_blocks
from earsight.media.recording import Recording
from earsight.report.charts import colour, short
from earsight.report.naming import (
    counted,
    duration_text,
    short_names,
    skipped_sections,
    without_folders,
)
from earsight.report.page import write_page
from earsight.report.parts import Note, Part, SceneStrip, Section
from earsight.tables.events import Events

_THUMBNAIL = FrameRequest(1, 16, 16, tolerance_seconds=0.5, earliest=True)
"""No detector finds the people in these frames, so they are too coarse to show a face."""
_ENLARGED = 8
_MOST_RECORDINGS, _MOST_THUMBNAILS, _MOST_SITES = 12, 24, 100


def write_timeline_report(
    path: Path,
    run_name: str,
    segments: Events,
    corpus: Corpus,
    notes: Sequence[str],
    skipped_list: str,
) -> None:
    """Write the report of `predict` for a scenes run. `segments` have their sites."""
    found = segments.take(segments.present)
    parts: list[Part] = [_time_table("", found), *map(without_folders, notes)]
    sections = [Section("Time in each scene", parts), *timeline_section(found, corpus.sources)]
    if found.site is not None and len(sites := np.unique(found.site)) > 1:
        parts = [
            _time_table(without_folders(site), found.take(found.site == site))
            for site in sites[:_MOST_SITES]
        ]
        if len(sites) > _MOST_SITES:
            parts.append(Note(f"The first {_MOST_SITES} of {len(sites):,}; `--events` has all."))
        sections.append(Section("Sites", parts))
    sections += skipped_sections(corpus.skipped, skipped_list)
    length = duration_text(sum(one.recording.duration_seconds for one in corpus.sources))
    subtitle = f"{counted(len(corpus.sources), 'recording')}, {length} in all"
    write_page(path, f"Scenes: {run_name}", sections, subtitle=subtitle)


def _time_table(title: str, segments: Events) -> TextTable:
    scenes, which, counts = np.unique(segments.label, return_inverse=True, return_counts=True)
    seconds = np.bincount(which, segments.end_seconds - segments.start_seconds)
    rows = [
        (scenes[at], int(counts[at]), _clock(seconds[at]), f"{seconds[at] / seconds.sum():.0%}")
        for at in np.argsort(-seconds, kind="stable")
    ]
    return TextTable(title, ("scene", "segments", "time", "share"), rows)


def timeline_section(segments: Events, sources: Sequence[SourceFile]) -> list[Section]:
    """Draw the recordings that change scene most often. `segments` is from `Scores.events`."""
    segments = segments.take(segments.present)
    if not len(segments):
        return []
    recordings = {source.recording.path: source.recording for source in sources}
    names = short_names(segments.files)
    parts: list[Part] = [Note("The frames are blurred on purpose, to hide faces.")]
    counts = np.bincount(segments.file_index)
    busiest = np.argsort(-counts, kind="stable")[: min(_MOST_RECORDINGS, np.count_nonzero(counts))]
    for file in sorted(busiest.tolist()):
        own = segments.take(segments.file_index == file)
        parts += _recording(names[file], own, recordings[segments.files[file]])
    if left := len(segments.files) - len(busiest):
        parts.append(Note(f"Not drawn: {counted(left, 'recording')}, with no more changes."))
    return [Section("Timeline", parts)]


def _recording(name: str, segments: Events, recording: Recording) -> list[Part]:
    start, end, label = segments.start_seconds, segments.end_seconds, segments.label
    duration = max(recording.duration_seconds, end.max())
    colours = {scene: colour(at) for at, scene in enumerate(segments.classes)}
    spans = np.c_[start, end - start] / duration
    rows = [
        (short(scene, 20), colours[scene], spans[label == scene].tolist())
        for scene in dict.fromkeys(label.tolist())
    ]
    stills = [
        (
            label[at],
            colours[label[at]],
            f"{_clock(start[at])} to {_clock(end[at])}",
            _thumbnail(recording, int((start[at] + end[at]) / 2)),
        )
        for at in np.sort(np.argsort(start - end, kind="stable")[:_MOST_THUMBNAILS])
    ]
    strip = SceneStrip(name, rows, [_clock(duration * at / 2) for at in range(3)], stills)
    if len(stills) < len(segments):
        return [strip, Note(f"The longest {len(stills)} of {counted(len(segments), 'segment')}.")]
    return [strip]


def _clock(seconds: float) -> str:
    """Write `2:05` or `1:02:05`, as a player does."""
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def _thumbnail(recording: Recording, second: int) -> Pixels | None:
    start = second - second % BLOCK_SECONDS
    with suppress(EarsightError):  # The file may have gone since its scores were cached.
        for block in (
            read_blocks(recording, frames=[_THUMBNAIL], start_seconds=start, end_seconds=start + 1)
            if recording.picture_size
            else ()
        ):
            if len((frames := block.frames[_THUMBNAIL]).images):
                nearest = np.abs(frames.wanted_seconds - second - 0.5).argmin()
                image = PIL.Image.fromarray(frames.images[nearest])
                size = image.width * _ENLARGED, image.height * _ENLARGED
                return np.asarray(image.resize(size))
    return None
