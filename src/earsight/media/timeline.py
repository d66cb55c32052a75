"""Which frame answers a wanted time, decided from packet headers before anything is decoded."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from statistics import median_low
from typing import Any

import av
import numpy as np

from earsight.base.arrays import Floats
from earsight.media.blocks import FrameRequest

_SLACK_SECONDS = 1e-6
MAX_TOLERANCE_SECONDS = 0.5
_LONGEST_GROUP_SECONDS = 2.1
"""With `_APART_SECONDS`, this is within what a reader sees around every block."""
_APART_SECONDS = 0.25
_KEYS_KEPT_SECONDS = 15
"""The next block starts at most 10 s before its first wanted time."""
_EARLY = 0.2
"""The share of its period by which a group's last frame is brought forward."""
_SECONDS = attrgetter("seconds")


@dataclass(eq=False, slots=True)
class CodedFrame:
    """One frame, not yet decoded."""

    packet: "av.Packet[Any]"
    serial: int
    """Its place in decoding order."""
    seconds: float
    duration_seconds: float
    is_key: bool
    is_disposable: bool
    is_damaged: bool = False


def tolerance(request: FrameRequest) -> float:
    """Limit a request's tolerance, so that neighbouring times never choose the same cheap frame."""
    share = 0.5 if request.earliest else 0.499
    return min(request.tolerance_seconds, share / request.per_second, MAX_TOLERANCE_SECONDS)


def frame_interval(stream: av.VideoStream) -> float:
    """Give the usual time between frames, from one a minute to a thousand a second."""
    interval = 1 / float(stream.average_rate or stream.guessed_rate or 25)
    # MP4's average counts the holes too, but its index lists every frame.
    index = stream.index_entries
    count = min(stream.frames, len(index)) if "mp4" in stream.container.format.name else 0
    if count > 1 and stream.time_base:
        sample = range(1, count, 1 + count // 100)
        ticks = median_low(index[at].timestamp - index[at - 1].timestamp for at in sample)
        interval = float(ticks * stream.time_base)
    return min(max(interval, 0.001), 60.0)


def longest_hold(stream: av.VideoStream) -> float:
    """Give the longest time for which a frame stays on show. A longer wait is a hole."""
    return max(2.0, 2.5 * frame_interval(stream)) + _SLACK_SECONDS


class Timeline:
    """The frames around the present block, in the order in which they are shown."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._interval = frame_interval(stream)
        self._hold = longest_hold(stream)
        self._frames: list[CodedFrame] = []
        self._keys: list[float] = []

    def wanted(self, request: FrameRequest, start: float, end: float, duration: float) -> Floats:
        """List a request's times in one block. A very short recording is wanted at its middle."""
        shift, rate = self._shift(request), request.per_second
        if start == 0 and duration <= 0.5 / rate:
            length = min(duration, end)
            return np.clip([length / 2 + shift], 0, 0.999 * length)
        apart = _APART_SECONDS / max(rate, 1)
        first = max(0, math.floor((start - shift) * rate) - 1)
        times = (np.arange(first, math.ceil((end - shift) * rate) + 1) + 0.5) / rate + shift
        times = times[(times >= start) & (times < end)]
        own: dict[float, bool] = {}
        for key, following, steps in self._groups(request, duration):
            times = times[(times - shift < key - apart) | (times - shift > following + apart)]
            own |= {at: cheap for at, cheap in steps if start <= at < end}
        return np.union1d(times, [at + shift for at, cheap in own.items() if cheap])

    def next_wanted(self, request: FrameRequest, end: float, duration: float) -> float:
        """Give the earliest time that can answer a request in the blocks after `end`."""
        shift, rate = self._shift(request), request.per_second
        following = (math.ceil((end - shift) * rate - 0.5 - 1e-9) + 0.5) / rate + shift
        if request.follow_keyframes:
            steps = [step for _, _, own in self._groups(request, duration) for step in own]
            times = [at + shift for at, cheap in steps if cheap and at >= end]
            following = min([following, *times, *(key for key in self._keys if key >= end)])
        return following - tolerance(request)

    def _groups(
        self, request: FrameRequest, duration: float
    ) -> Iterator[tuple[float, float, list[tuple[float, bool]]]]:
        """Find the groups of pictures that a request follows: those of a whole number of periods.

        Yields:
            The times of the group's keyframe and of the next, and each time to take from one to
            the other, with whether the request's shift from it is cheap.
        """
        period, shift = 1 / request.per_second, request.shift_seconds
        if not request.follow_keyframes or period < self._interval - _SLACK_SECONDS:
            return
        early = _EARLY * period if self._interval < _EARLY * period + _SLACK_SECONDS else 0
        for key, following in pairwise([*self._keys, duration]):
            length = following - key
            count = round(length / period)
            is_whole = count > 0 and abs(length / period - count) < 0.1
            is_alone = key < period and following == duration
            # A keyframe at the very end has no frame after it to measure motion against.
            ends_late = 0 < duration - following < _APART_SECONDS
            if is_whole and length < _LONGEST_GROUP_SECONDS and not (is_alone or ends_late):
                steps = [(key, shift >= 0), (following, shift >= 0)]
                steps += [(key + step * period, True) for step in range(1, count - 1)]
                if count > 1:
                    steps.append((key + (count - 1) * period - early, shift <= 0))
                yield key, following, steps

    def add(self, frame: CodedFrame) -> None:
        insort(self._frames, frame, key=_SECONDS)
        if frame.is_key:
            insort(self._keys, frame.seconds)

    def forget_before(self, seconds: float) -> None:
        """Drop the frames that come before the one on show at a time."""
        del self._frames[: max(0, self._last_until(seconds))]
        del self._keys[: bisect_left(self._keys, seconds - _KEYS_KEPT_SECONDS)]

    def first_needed(self, seconds: float) -> float:
        """Give the time of the earliest frame that can answer for `seconds` or later."""
        frame = self._on_show(seconds)
        return frame.seconds if frame else seconds

    def choose(self, seconds: float, request: FrameRequest) -> CodedFrame | None:
        """Pick the frame on show, or one within the tolerance that is cheaper to decode."""
        on_show, within = self._on_show(seconds), tolerance(request)
        if not within or on_show is None:
            return on_show
        # A frame on the border between two times' tolerances belongs to the later time.
        centre = seconds - _SLACK_SECONDS if request.earliest else seconds
        low = bisect_left(self._frames, centre - within, key=_SECONDS)
        high = bisect_right(self._frames, centre + within, key=_SECONDS)

        def cost(frame: CodedFrame) -> tuple[float, ...]:
            nearness = frame is not on_show, abs(frame.seconds - seconds)
            place = (frame.serial,) if request.earliest else nearness
            return not frame.is_key, frame.is_disposable, *place

        return min((on_show, *self._frames[low:high]), key=cost)

    def _shift(self, request: FrameRequest) -> float:
        shift = request.shift_seconds
        return shift and math.copysign(max(abs(shift), self._interval), shift)

    def _last_until(self, seconds: float) -> int:
        return bisect_right(self._frames, seconds + _SLACK_SECONDS, key=_SECONDS) - 1

    def _on_show(self, seconds: float) -> CodedFrame | None:
        index = self._last_until(seconds)
        if index < 0:
            return None
        frame = self._frames[index]
        later = self._frames[index + 1 : index + 2]
        if later and later[0].seconds - frame.seconds <= self._hold:
            return frame
        stated = frame.duration_seconds if frame.duration_seconds <= self._hold else 0
        lasts = max(stated, self._interval)
        return frame if seconds < frame.seconds + lasts - _SLACK_SECONDS else None
