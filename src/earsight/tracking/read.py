"""Read a table of boxes as tracks: our own, another detector's, or people's annotations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.base.errors import EarsightError
from earsight.base.progress import note
from earsight.corpus.inputs import locate
from earsight.media.probe import probe
from earsight.media.recording import Recording
from earsight.networks.object_names import object_names
from earsight.tables.match import match_files
from earsight.tables.read import TableLike, read_columns
from earsight.tables.sheet import Sheet
from earsight.tracking.link import link, vote
from earsight.tracking.recording import CORNERS, RecordingTracks, box_size

_CORNERS = (CORNERS, ("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"))
_ORIGINS = (("x", "y"), ("left", "top"))
_CENTRES = (("cx", "cy"), ("x_center", "y_center"))
_EXTENTS = (("w", "h"), ("width", "height"))
_MEASURED = ("velocity_x", "velocity_y", "size", "speed", "changed", "blind", "travelling")
"""With these columns a table is one that `Tracks.write` wrote, and lists every examined frame."""
_NO_OBJECT = ("", "-1")
_LARGEST_FRACTION = 2
"""Boxes may reach out of the picture. Beyond this they are in pixels."""
_MOST_FRAMES_PER_SECOND = 240


def read_tracks(
    table: TableLike, recordings: Sequence[Recording] | None = None, *, open_files: bool = False
) -> dict[Path, RecordingTracks]:
    """Read `file,time,label` and a box, with optional `track` and `score` columns.

    Args:
        table: A path or a data frame. The manual lists the forms that a box may take.
        recordings: Those to keep. By default, all that the table names.
        open_files: Without `recordings`, open those that another tool's table names.
    """
    sheet = read_columns(table, ["file", "time", "label"])
    if not len(sheet):
        raise EarsightError(f"{sheet.path} has no rows")
    files, file_index = sheet.files()
    ours = all(name in sheet for name in _MEASURED)
    classes, columns = _columns(sheet, ours)
    if recordings is None and not ours:
        if not open_files:
            raise EarsightError(f"{sheet.path} is not a table that `earsight track` wrote")
        recordings = [probe(path) for path in locate(files)]
    if recordings is not None:
        files, named = tuple(one.path for one in recordings), files
        file_index = match_boxes(str(sheet.path), named, files)[file_index]
    if not ours and recordings is not None:
        _to_fractions(sheet, columns, file_index, recordings)

    by_track = np.lexsort(keys := np.stack([columns["time"], columns["track"], file_index]))
    twice = np.zeros(len(sheet), bool)
    twice[by_track[1:]] = (np.diff(keys[:, by_track]) == 0).all(axis=0)
    sheet.refuse(twice & (keys[1:] >= 0).all(axis=0), "its track is there twice at this time")

    order = np.lexsort((columns["time"], file_index))
    steps = np.diff(columns["time"][order])[np.diff(file_index[order]) == 0]
    steps = steps[steps > 1 / _MOST_FRAMES_PER_SECOND]
    if ours and len(steps) > 1:  # Frames that follow keyframes take short and long steps in turn.
        steps = (steps[:-1] + steps[1:]) / 2
    frames_per_second = 1 / float(np.median(steps)) if len(steps) else 1.0
    edges = np.searchsorted(file_index[order], np.arange(len(files) + 1))
    found = {}
    for index in np.flatnonzero(np.diff(edges)).tolist():
        own = {
            name: column[order[edges[index] : edges[index + 1]]] for name, column in columns.items()
        }
        recording = None if ours or recordings is None else recordings[index]
        found[files[index]] = _recording_tracks(own, classes, frames_per_second, recording)
    return found


def match_boxes(table: str, named: Sequence[Path], paths: Sequence[Path]) -> Ints:
    """Give each named file's index in `paths` or -1, and say what the table leaves out."""
    index = match_files(named, paths)
    missing = np.setdiff1d(np.arange(len(paths)), index)
    if len(missing) == len(paths):
        raise EarsightError(f"{table} names none of the recordings; its paths start at its folder")
    if len(missing):
        note(
            f"{table} has no rows for {len(missing):,} recordings, such as {paths[missing[0]]}; "
            "their labels are unknown"
        )
    return index


def _columns(sheet: Sheet, ours: bool) -> tuple[tuple[str, ...], dict[str, Array]]:
    """Check the cells. `class_index` is -1 without an object, and `track` without an id."""
    time = sheet.seconds("time")
    sheet.refuse(np.isnan(time), "the row has no time")
    labels, class_index = np.unique(sheet.labels("label").astype(str), return_inverse=True)
    is_object = ~np.isin(labels, _NO_OBJECT)
    boxed = is_object[class_index]
    xyxy = _corners(sheet)
    unnamed = (labels == "")[class_index]
    sheet.refuse(unnamed & (xyxy[:, 2] > xyxy[:, 0]), "the box has no label")
    sheet.refuse(boxed & np.isnan(xyxy).any(axis=1), "the box is not complete")
    sheet.refuse(boxed & (xyxy[:, 2:] < xyxy[:, :2]).any(axis=1), "the box has a negative side")
    score = np.ones(len(sheet))
    if name := _first(sheet, "score", "conf"):
        score = np.nan_to_num(sheet.numbers(name), nan=1)
        sheet.refuse(boxed & ((score < 0) | (score > 1)), "is not between 0 and 1", name)
    track = np.full(len(sheet), -1)
    if name := _first(sheet, "track", "track_id", "tracker_id", "id"):
        ids, index = sheet.distinct(name)
        ids = [text.removesuffix(".0") for text in ids]
        given = [text not in _NO_OBJECT for text in ids]
        numbered = all(text.isdecimal() and len(text) < 10 for text in compress(ids, given))
        number = [int(text) if numbered and given[at] else at for at, text in enumerate(ids)]
        track = np.where(given, number, -1)[index]
    return object_names(labels[is_object].tolist()), {
        "time": time,
        "class_index": np.where(boxed, (np.cumsum(is_object) - 1)[class_index], -1),
        "xyxy": np.where(boxed[:, None], xyxy, 0).astype(np.float32),
        "score": score,
        "track": track,
        **{name: sheet.numbers(name).astype(np.float32) for name in _MEASURED if ours},
    }


def _first(sheet: Sheet, *names: str) -> str | None:
    return next((name for name in names if name in sheet), None)


def _corners(sheet: Sheet) -> Floats:
    def numbers(forms: Sequence[Sequence[str]]) -> Floats | None:
        form = next((form for form in forms if all(name in sheet for name in form)), None)
        return None if form is None else np.stack([sheet.numbers(name) for name in form], axis=1)

    if (corners := numbers(_CORNERS)) is not None:
        return corners
    if (extent := numbers(_EXTENTS)) is not None:
        if (origin := numbers(_ORIGINS)) is not None:
            return np.hstack([origin, origin + extent])
        if (centre := numbers(_CENTRES)) is not None:
            return np.hstack([centre - extent / 2, centre + extent / 2])
    raise EarsightError(
        f"{sheet.path} has no box: give left,top,right,bottom, or x,y,w,h from the top left "
        f"corner, or cx,cy,w,h from the centre; it has {sheet.listing()}"
    )


def _to_fractions(
    sheet: Sheet, columns: dict[str, Array], file_index: Ints, recordings: Sequence[Recording]
) -> None:
    """Scale boxes that are in pixels, and refuse those that do not fit their recording."""
    used = file_index >= 0
    ends = np.array([np.inf if one.faults else one.duration_seconds for one in recordings])
    late = used & (columns["time"] > ends[file_index] + 1)
    sheet.refuse(late, "is after the recording ends; times are seconds from its start", "time")
    sizes = np.array([one.picture_size or (np.nan, np.nan) for one in recordings])[file_index]
    sheet.refuse(used & np.isnan(sizes[:, 0]), "has no picture", "file")
    if columns["xyxy"].max() > _LARGEST_FRACTION:
        columns["xyxy"] = columns["xyxy"] / np.tile(sizes, 2)
    outside = used & (columns["xyxy"][:, :2] > 1.05).any(axis=1)
    sheet.refuse(outside, "the box is outside the picture; give fractions of it, or its own pixels")
    columns["xyxy"] = columns["xyxy"].clip(0, 1)


def _recording_tracks(
    rows: dict[str, Array],
    classes: tuple[str, ...],
    frames_per_second: float,
    recording: Recording | None,
) -> RecordingTracks:
    """Build one recording's tracks. With `recording`, work out what only our own tables hold."""
    frame_seconds, first = np.unique(rows["time"], return_index=True)
    if recording is not None:
        frame_seconds = _with_empty_frames(frame_seconds, frames_per_second, recording)
    boxes = {name: column[rows["class_index"] >= 0] for name, column in rows.items()}
    unmeasured = np.full(len(boxes["time"]), np.nan)

    def flags(name: str) -> Bools:
        return rows[name][first] > 0 if name in rows else np.zeros(len(frame_seconds), bool)

    tracks = RecordingTracks(
        classes=classes,
        frames_per_second=frames_per_second,
        frame_seconds=frame_seconds,
        blind=flags("blind"),
        travelling=flags("travelling"),
        frame_index=np.searchsorted(frame_seconds, boxes["time"]),
        track=boxes["track"],
        class_index=boxes["class_index"],
        xyxy=boxes["xyxy"],
        score=boxes["score"],
        size=boxes.get("size", unmeasured),
        velocity=np.stack([boxes.get(f"velocity_{axis}", unmeasured) for axis in "xy"], axis=1),
        speed=boxes.get("speed", unmeasured),
        changed=boxes.get("changed", unmeasured),
    )
    if recording is None or recording.picture_size is None:
        return tracks
    return _followed(tracks, recording.picture_size)


def _with_empty_frames(seconds: Floats, frames_per_second: float, recording: Recording) -> Floats:
    """Add the frames that a table leaves out because they show nothing."""
    step = 1 / frames_per_second
    grid = np.arange(seconds[0] % step, recording.duration_seconds, step)
    listed = np.searchsorted(seconds, grid + 0.6 * step) > np.searchsorted(
        seconds, grid - 0.6 * step
    )
    return np.union1d(seconds, grid[~listed])


def _followed(tracks: RecordingTracks, picture_size: tuple[int, int]) -> RecordingTracks:
    """Link the boxes that have no id, and measure motion from the boxes, as for a fixed camera."""
    seconds, xyxy, track = tracks.seconds, tracks.xyxy, tracks.track.copy()
    if not len(track):
        return tracks
    loose = track < 0
    track[loose] = (
        track.max()
        + 1
        + link(seconds[loose], xyxy[loose], tracks.velocity[loose], tracks.class_index[loose])
    )
    ids, track = np.unique(track, return_inverse=True)
    size = box_size(xyxy, picture_size[0] / picture_size[1])

    # Lay the tracks end to end on one axis. Half a second either way smooths a detector's jitter.
    position = track * (seconds.max() + 2) + seconds
    order = np.argsort(position)
    edges = np.searchsorted(track[order], [track, track + 1])
    before = np.maximum(position - 0.5, position[order][edges[0]])
    after = np.minimum(position + 0.5, position[order][edges[1] - 1])
    moved = [
        np.diff(np.interp([before, after], position[order], side), axis=0)[0]
        for side in xyxy[order].T
    ]
    rate = np.stack(moved, axis=1) / np.where(after > before, after - before, np.nan)[:, None]
    velocity, growth = (rate[:, :2] + rate[:, 2:]) / 2, (rate[:, 2:] - rate[:, :2]) / 4
    scale = np.tile(picture_size, 2) / min(picture_size)
    return replace(
        tracks,
        track=ids[track],
        class_index=vote(track, tracks.class_index, tracks.score * size)[track],
        size=size,
        velocity=velocity,
        speed=np.linalg.norm(np.hstack([velocity, growth]) * scale, axis=1) / size,
    )
