"""A sound stream's packets to blocks of samples.

Each block is decoded, mixed and resampled afresh from the packets around it. Lossy decoders carry
state for ever (AAC and AC-3 draw noise from a generator), so nothing else gives the same samples
wherever reading starts.
"""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import av
import numpy as np

from earsight.base.arrays import Array, Bools, Floats
from earsight.media import limits
from earsight.media.blocks import Sound, SoundRequest
from earsight.media.file import TimedPacket
from earsight.media.mixing import FILTER_SECONDS, mix_and_resample, to_full_scale

MARGIN_SECONDS = 1.0
_PRE_ROLL_SECONDS = 0.4
"""Enough for a decoder to settle, and for MP3's reservoir of bits from earlier packets."""
_JITTER_SECONDS = 0.02
"""Samples run on without a break while their timestamps stay this close."""
_TICKS = 1000
"""Holes are tracked to the millisecond."""


@dataclass
class _FrameRun:
    """Frames that follow one another without a break, in one format."""

    start_seconds: float
    form: tuple[int, av.AudioLayout, str]
    """The rate, the channels and the sample format."""
    frames: av.AudioFifo = field(default_factory=av.AudioFifo)

    @property
    def length(self) -> int:
        return self.frames.samples_written

    def add(self, frame: av.AudioFrame) -> None:
        frame.pts = None  # Else the queue would refuse the least jitter.
        self.frames.write(frame)

    def samples(self) -> Array:
        return _channels_first(cast(av.AudioFrame, self.frames.read()))


def frame_samples(frame: av.AudioFrame) -> Floats:
    """Give a decoded frame as float32 `[channel, sample]`, with a full scale of 1."""
    return to_full_scale(_channels_first(frame))


def _channels_first(frame: av.AudioFrame) -> Array:
    samples = frame.to_ndarray()
    return samples.reshape(-1, frame.layout.nb_channels).T if frame.format.is_packed else samples


def silence(request: SoundRequest, seconds: float) -> Sound:
    """Make a block that is all hole."""
    samples = np.zeros((request.channels, max(1, round(seconds * request.sample_rate))), np.float32)
    return Sound(samples, np.zeros(math.ceil(samples.shape[1] / request.sample_rate), bool))


class SoundTrack:
    """Holds the packets around the present block. Times are on the sound file's own clock."""

    def __init__(
        self, path: Path, stream: av.AudioStream, zero_seconds: float, start_seconds: float
    ) -> None:
        self._path = path
        self._stream = stream
        self._zero_seconds = zero_seconds
        self._needed_from = start_seconds - _PRE_ROLL_SECONDS
        self._held: list[TimedPacket] = []

    def add(self, timed: TimedPacket) -> None:
        if timed.seconds + timed.duration_seconds > self._needed_from:
            self._held.append(timed)

    def take(
        self, start: float, end: float, requests: Sequence[SoundRequest]
    ) -> tuple[dict[SoundRequest, Sound], bool]:
        """Decode a block: give its sound for each request, and whether any of it is damaged."""
        packets = [held for held in self._held if held.seconds < end + FILTER_SECONDS]
        self._needed_from = end - _PRE_ROLL_SECONDS
        self._held = [h for h in self._held if h.seconds + h.duration_seconds > self._needed_from]

        runs, failures = self._decode(packets)
        damaged = any(start <= seconds < end for seconds in failures)
        answers = {request: silence(request, end - start) for request in requests}
        heard = np.zeros(max(1, round((end - start) * _TICKS)), bool)
        while runs:
            alike = [run for run in runs if run.form == runs[0].form]
            runs = [run for run in runs if run.form != alike[0].form]
            damaged |= _render(alike, start, end, answers, heard)
        for sound in answers.values():
            for second in range(len(sound.known)):
                ticks = heard[min(second * _TICKS, len(heard) - 1) : (second + 1) * _TICKS]
                sound.known[second] = 2 * ticks.sum() >= len(ticks)
        return answers, damaged

    def _decode(self, packets: Sequence[TimedPacket]) -> tuple[list[_FrameRun], list[float]]:
        runs: list[_FrameRun] = []
        failures: list[float] = []
        for seconds, frame in self._frames(packets, failures):
            form = frame.sample_rate, frame.layout, frame.format.name
            run = runs[-1] if runs and runs[-1].form == form else None
            following = run.start_seconds + run.length / form[0] if run else math.inf
            if run is None or (seconds is not None and abs(seconds - following) > _JITTER_SECONDS):
                if seconds is None:
                    continue
                limits.check_sound(self._path, frame.sample_rate, frame.layout.nb_channels)
                runs.append(run := _FrameRun(seconds, form))
            run.add(frame)
        return runs, failures

    def _frames(
        self, packets: Sequence[TimedPacket], failures: list[float]
    ) -> Iterator[tuple[float | None, av.AudioFrame]]:
        """Yield each frame with its time, if it has one. Add bad packets' times to `failures`."""
        if not packets:
            return
        tick = float(self._stream.time_base or 0)
        decoder = _fresh_decoder(self._stream)
        for timed in (*packets, None):
            try:
                frames = decoder.decode(timed.packet if timed else None)
            except av.FFmpegError:
                failures += [timed.seconds] if timed else []
                continue
            for index, frame in enumerate(frames):
                stamp = frame.pts if timed and not index else None
                yield None if stamp is None else stamp * tick - self._zero_seconds, frame


def _fresh_decoder(stream: av.AudioStream) -> av.AudioCodecContext:
    """Copy a stream's decoder without its state. PyAV copies all its parameters only this way."""
    with av.open(io.BytesIO(), "w", format="null") as holder:
        decoder = holder.add_stream_from_template(stream, opaque=True).codec_context
    decoder.thread_count = 1
    decoder.options = {"pkt_timebase": str(stream.time_base)}
    return decoder


def _render(
    runs: Sequence[_FrameRun],
    start: float,
    end: float,
    answers: dict[SoundRequest, Sound],
    heard: Bools,
) -> bool:
    """Add runs of one format to the answers, mark what they cover, and tell of invalid samples."""
    rate, layout, sample_format = runs[0].form
    names = [channel.name for channel in layout.channels]
    lead, length = rate, round((end - start) * rate)
    placed = np.zeros((len(names), lead + length + round(FILTER_SECONDS * rate)), np.float32)
    covered = np.zeros(placed.shape[1], bool)
    for run in runs:
        at = round((run.start_seconds - start + 1) * rate)
        first, last = max(at, 0), min(at + run.length, len(covered))
        if first < last:
            to_full_scale(run.samples()[:, first - at : last - at], placed[:, first:last])
            covered[first:last] = True

    inside = slice(lead, lead + length)
    damaged = False
    in_floats = sample_format.startswith(("flt", "dbl"))
    if in_floats and not -limits.MAX_SAMPLE <= placed.min() <= placed.max() <= limits.MAX_SAMPLE:
        valid = np.abs(placed) <= limits.MAX_SAMPLE
        placed[~valid] = 0
        # A channel with no valid sample is dead, and the others still say what was heard.
        working = (valid & covered)[:, inside].any(axis=1)
        covered &= valid[working].all(axis=0) & working.any()
        damaged = not valid[:, inside].all()
    heard |= covered[lead + ((np.arange(len(heard)) + 0.5) * rate / _TICKS).astype(int)]

    for request, sound in answers.items():
        mixed = mix_and_resample(placed, rate, length, request, names=names, covered=covered)
        count = min(mixed.shape[1], sound.samples.shape[1])
        sound.samples[:, :count] += mixed[:, :count]
    return damaged
