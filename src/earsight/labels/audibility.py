"""Earsight's rule: how far above the background each object's sound is likely to stand.

Sound power falls with the square of distance, and so does the area of a box. So a source's power
is its box's area, times how surely it is there and moving. Its audibility is that power's share of
itself plus the background: the quietest that the street's other traffic gets, and a fixed floor.
"""

from collections.abc import Iterator

import numpy as np

from earsight.base.arrays import Bools, Floats, Ints
from earsight.corpus.classes import SoundClasses, all_objects
from earsight.recipes.labels import LabelSettings
from earsight.tables.scores import DECISION_POINT
from earsight.tracking.recording import RecordingTracks

_REACH_AT_REST = 0.3
"""Something that is not passing by needs only enough reach to bridge a missed detection."""
_STREAM_OVER_FLOOR = 2
"""Vehicles whose power together is this many times the floor can be heard."""
_BACKGROUND_SECONDS = 10
_BACKGROUND_QUANTILE = 0.2
_WAITING_SECONDS = 60
"""A vehicle that moves within this time, before or after, is waiting and not parked."""
_UNEVEN = 0.24
"""Frames that follow keyframes are up to this share of their period from even spacing."""
_ROWS_AT_ONCE = 20_000
"""Each box is set against tens of seconds, and a busy day has millions of them."""


def audibility_labels(
    tracks: RecordingTracks, classes: SoundClasses, seconds: int, settings: LabelSettings
) -> tuple[Floats, Floats]:
    """Give `[second, class]` scores in [0, 1], with NaN where the picture cannot tell.

    The second array is the same, but keeps its scores in a steady stream of traffic.
    """
    fit, frames_per_second = tracks.fit, tracks.frames_per_second
    time = tracks.seconds + fit.offset_seconds
    vehicle, moving = tracks.one_of(settings.vehicles), tracks.moving(settings.moving_speed)
    potential = tracks.power(settings.loudness)
    power = potential * np.where(vehicle, moving, 1)
    floor = (settings.audible_size * np.where(vehicle, fit.nearness, 1)) ** 2
    noise = floor * np.where(vehicle, fit.gain**2, 1)
    wanted = np.flatnonzero(tracks.one_of(all_objects(classes)))
    noise[wanted] += settings.background * _background(tracks, power * vehicle, wanted)
    reach = settings.reach_seconds * np.where(vehicle, 1, moving.clip(min=_REACH_AT_REST))

    parked = tracks.one_of(settings.silent_when_parked) & ~_moves_near(tracks, moving > 0.5)
    may_idle = (potential > noise) & (np.isnan(tracks.speed) | ~parked) & settings.unknown

    # A short reach would not carry from a frame at the edge of its second to the middle.
    heard = np.where(reach < 1, _centred(tracks)[tracks.frame_index] + fit.offset_seconds, time)

    def spread(rows: Bools, ratio: Floats) -> Floats:
        return _spread(heard[rows], ratio / (1 + ratio), reach[rows], seconds, frames_per_second)

    labels, graded = np.full((2, seconds, len(classes)), np.nan, np.float32)
    for column, objects in enumerate(classes.values()):
        is_traffic = bool(set(objects) & set(settings.vehicles))
        if is_traffic and not fit.related:
            continue
        usable = (tracks.shows_traffic if is_traffic else ~tracks.blind) | (not settings.unknown)
        blind = ~_covered(
            tracks.frame_seconds[usable] + fit.offset_seconds, seconds, frames_per_second
        )
        rows = tracks.one_of(objects)
        scores = spread(rows, (power / noise)[rows])
        doubtful = blind | _covered(time[rows & may_idle], seconds, frames_per_second)
        graded[:, column] = np.where(doubtful & (scores < DECISION_POINT), np.nan, scores)
        frame = tracks.frame_index[rows & vehicle]
        together = np.bincount(frame, (power / floor)[rows & vehicle])[frame]
        stream = spread(rows & vehicle, together / _STREAM_OVER_FLOOR) >= DECISION_POINT
        if settings.stream == "positive":
            scores[stream] = scores[stream].clip(min=DECISION_POINT)
        elif settings.stream == "unknown" and settings.unknown:
            doubtful |= stream
        labels[:, column] = np.where(doubtful & (scores < DECISION_POINT), np.nan, scores)
    return labels, graded


def _background(tracks: RecordingTracks, traffic: Floats, rows: Ints) -> Floats:
    """Give the traffic's quiet level around each of `rows`. No source is its own background."""
    times, frames = tracks.frame_seconds, len(tracks.frame_seconds)
    around = np.arange(-_BACKGROUND_SECONDS, _BACKGROUND_SECONDS + 1)
    total = np.bincount(tracks.frame_index, traffic, frames)
    keys = tracks.track * frames + tracks.frame_index
    order = np.argsort(keys)
    keys, traffic = keys[order], traffic[order]
    early = _UNEVEN / max(tracks.frames_per_second, 1)
    levels = np.empty(len(rows))
    for part in _parts(len(rows)):
        at = times[tracks.frame_index[rows[part]], None] + around
        frame = np.searchsorted(times, at - early).clip(max=frames - 1)
        sought = tracks.track[rows[part], None] * frames + frame
        own = np.searchsorted(keys, sought).clip(max=len(keys) - 1)
        others = total[frame] - traffic[own] * (keys[own] == sought)
        watched = np.abs(times[frame] - at) < 0.5
        watched &= ~tracks.travelling[frame] | (around == 0)
        ranked = np.sort(np.where(watched, others, np.inf), axis=1)
        rank = (_BACKGROUND_QUANTILE * (watched.sum(axis=1) - 1)).round().astype(int)
        levels[part] = ranked[np.arange(len(rank)), rank].clip(min=0)
    return levels


def _moves_near(tracks: RecordingTracks, moves: Bools) -> Bools:
    """Tell for each box whether its own track moves within `_WAITING_SECONDS`."""
    # Lay the tracks end to end on one axis, too far apart to reach each other.
    time = tracks.seconds
    position = tracks.track * (time.max(initial=0) + 2 * _WAITING_SECONDS) + time
    motions = np.sort(position[moves])
    first, stop = np.searchsorted(
        motions, [position - _WAITING_SECONDS, position + _WAITING_SECONDS]
    )
    # One moving box may be someone walking in front of it.
    return np.asarray(stop - first >= 2)


def _covered(times: Floats, seconds: int, frames_per_second: float) -> Bools:
    """Mark the seconds that frames at these sorted times stand for."""
    half = (0.5 + _UNEVEN) / min(frames_per_second, 1)
    centres = np.arange(seconds) + 0.5
    return np.searchsorted(times, centres + half) > np.searchsorted(times, centres - half)


def _centred(tracks: RecordingTracks) -> Floats:
    """At about a frame a second, move each second's nearest frame to its middle."""
    times = tracks.frame_seconds
    if not len(times) or abs(tracks.frames_per_second - 1) > _UNEVEN + 0.02:
        return times
    centres, moved = np.arange(0.5, times[-1] + 1), times.copy()
    nearest = np.searchsorted((times[:-1] + times[1:]) / 2, centres - 1e-6)
    near = np.abs(times[nearest] - centres) < 0.5 + _UNEVEN
    # A frame that is nearest to two seconds goes to the later one.
    moved[nearest[near]] = centres[near]
    return moved


def _spread(
    time: Floats, audibility: Floats, reach: Floats, seconds: int, frames_per_second: float
) -> Floats:
    """Give each second the strongest source near it in time: sound outlasts the time in view."""
    # A frame counts fully in the seconds that it stands for.
    slack = abs(0.5 / frames_per_second - 0.5)
    steps = int(3 * reach.max(initial=0) + slack) + 1
    scores = np.zeros(seconds)
    for part in _parts(len(time)):
        seen_at, deviation = time[part, None], reach[part, None].clip(min=1e-3)
        second = seen_at.astype(int) + np.arange(-steps, steps + 1)
        away = np.maximum(np.abs(second + 0.5 - seen_at) - slack, 0)
        strength = audibility[part, None] * np.exp(-0.5 * (away / deviation) ** 2)
        inside = (second >= 0) & (second < seconds)
        np.maximum.at(scores, second[inside], strength[inside])
    return scores


def _parts(count: int) -> Iterator[slice]:
    return (slice(first, first + _ROWS_AT_ONCE) for first in range(0, count, _ROWS_AT_ONCE))
