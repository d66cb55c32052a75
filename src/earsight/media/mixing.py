"""Any channels at any rate to mono or stereo at a wanted rate. Files and arrays share this code.

Each second has its own mix, decided from that second alone, so a live stream need not wait.

Sums go through `einsum`. After a matrix product, NumPy's BLAS threads spin on every other core,
which is busy with another recording.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import soxr

from earsight.base.arrays import Array, Bools, Floats
from earsight.media.blocks import SoundRequest

FILTER_SECONDS = 0.1
"""How far the resampler looks to either side."""
_DEAD_POWER = 1e-3
"""A channel 30 dB below the loudest is dead."""
_CANCELLED_POWER = 0.2
"""A mix that keeps less than this share of what unrelated channels would give is cancelling."""
_CONSTANT_RANGE = 2e-6
_DITHER_RANGE = 2 / 128
"""Two steps of the coarsest format, 8-bit PCM."""


def to_full_scale(samples: Array, out: Floats | None = None) -> Floats:
    """Copy PCM integers or floats as float32 with a full scale of 1, into `out` if it is given."""
    floats = np.empty(samples.shape, np.float32) if out is None else out
    with np.errstate(over="ignore", invalid="ignore"):
        floats[:] = samples
    if samples.dtype.kind != "f":
        floats *= 2.0 ** (1 - 8 * samples.dtype.itemsize)
    if samples.dtype.kind == "u":
        floats -= 1
    return floats


def mix_and_resample(
    samples: Floats,
    rate: int,
    length: int,
    request: SoundRequest,
    *,
    names: Sequence[str] = (),
    covered: Bools | None = None,
) -> Floats:
    """Convert an excerpt to `[request.channels, sample]` at the request's rate.

    Args:
        samples: `[channel, sample]`: one second of context, the excerpt, then `FILTER_SECONDS`.
        rate: The rate of `samples`.
        length: The number of samples in the excerpt.
        request: The channels and rate to give.
        names: FFmpeg's names of the channels, which say on which side of a stereo pair each is.
        covered: False for each sample that is a hole, and so says nothing about its channel.
    """
    to_rate = request.sample_rate
    weights = []
    for start in range(rate, rate + length, rate):
        second = slice(start, min(start + rate, rate + length))
        heard = samples[:, second]
        if covered is not None and not covered[second].all():
            heard = heard[:, covered[second]]
        weights.append(_weights(heard, names, request.channels))

    # The context must be a whole number of samples at both rates.
    period = rate // math.gcd(rate, to_rate)
    context = math.ceil(FILTER_SECONDS * rate / period) * period
    result = np.zeros((request.channels, max(1, round(length * to_rate / rate))), np.float32)
    last = 0
    for matrix, alike in groupby(weights):
        first, last = last, last + len(list(alike))
        if np.any(matrix):
            stop = (1 + last) * rate + round(FILTER_SECONDS * rate)
            mixed = samples[:, (1 + first) * rate - context : stop]
            if not np.array_equal(matrix, np.eye(len(mixed))):
                mixed = np.einsum("oc,cs->os", np.array(matrix, np.float32), mixed)
            if rate != to_rate:
                mixed = soxr.resample(mixed.T, rate, to_rate).T
            target = result[:, first * to_rate : last * to_rate]
            target[:] = mixed[:, context * to_rate // rate :][:, : target.shape[1]]
    return result


def _weights(second: Floats, names: Sequence[str], channels: int) -> list[list[float]]:
    """Give the `[output, input]` matrix that mixes one second. Muted channels get no weight."""
    live = np.array([not _is_muted(channel) for channel in second])
    if channels == 1:
        return [_mono_weights(second, live)]
    if len(second) == 2:
        return [[float(live[0]), 0], [0, float(live[1])]]
    names = names or [""] * len(second)
    sides = [np.array([not name.endswith(other) for name in names]) for other in "RL"]
    return [_mono_weights(second, live & side if side.any() else live) for side in sides]


def _is_muted(channel: Floats) -> bool:
    """Tell a constant, or dither over three values. Real sound takes more, however quiet."""
    if not channel.size:
        return True
    first = set(channel[:16].tolist())
    if len(first) > 3 and max(first) - min(first) > _CONSTANT_RANGE:  # Nearly all sound.
        return False
    low, high = channel.min(), channel.max()
    if not _CONSTANT_RANGE < high - low <= _DITHER_RANGE:
        return bool(high - low <= _CONSTANT_RANGE)
    between = channel[(channel > low) & (channel < high)]
    return bool((between == between[:1]).all())


def _mono_weights(second: Floats, live: Bools) -> list[float]:
    """Average the live channels, or take the loudest when they cancel one another."""
    weights = live.astype(np.float32)
    if live.sum() > 1:
        centred = second - second.mean(axis=1, keepdims=True)
        power = np.einsum("cs,cs->c", centred, centred) * live
        weights *= power >= power.max() * _DEAD_POWER
        weights /= weights.sum()
        mixed = np.einsum("c,cs->s", weights, centred)
        if np.einsum("s,s", mixed, mixed) < _CANCELLED_POWER * (weights**2 * power).sum():
            # The first of those about as loud, or an inverted pair would swap from time to time.
            weights = np.eye(len(second), dtype=np.float32)[np.argmax(power >= power.max() / 2)]
    return list(weights.tolist())
