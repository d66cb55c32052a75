"""Any number of channels to mono or stereo, without losing sound to dead or inverted ones.

Sums go through `einsum`. After a matrix product, NumPy's BLAS threads spin on every other core,
which is busy with another recording.
"""

from collections.abc import Sequence

import numpy as np

from earsight.base.arrays import Bools, Floats

_DEAD_POWER = 1e-3
"""A channel 30 dB below the loudest is dead."""
_CANCELLED_POWER = 0.2
"""A mix that keeps less than this share of what unrelated channels would give is cancelling."""


def mix(samples: Floats, names: Sequence[str], channels: int, judged: slice) -> Floats:
    """Mix `[channel, sample]` sound. The `judged` samples decide which channels take part."""
    if len(samples) == 1 or len(samples) == channels == 2:
        return np.broadcast_to(samples, (channels, samples.shape[1]))
    power = _power(samples[:, judged])
    usable = np.array([not name.startswith("LFE") for name in names])
    if not power[usable].any():
        usable[:] = True
    if channels == 1:
        return _mono(samples, power, usable, judged)
    left = usable & np.array([not name.endswith("R") for name in names])
    right = usable & np.array([not name.endswith("L") for name in names])
    sides = [side if side.any() else usable for side in (left, right)]
    return np.concatenate([_mono(samples, power, side, judged) for side in sides])


def _mono(samples: Floats, power: Floats, usable: Bools, judged: slice) -> Floats:
    """Average the live channels, or take the loudest when they cancel one another."""
    power = np.where(usable, power, -1.0)
    live = usable & (power >= power.max() * _DEAD_POWER)
    weights = (live / live.sum()).astype(np.float32)
    mixed: Floats = np.einsum("c,cs->s", weights, samples)[None]
    if _power(mixed[:, judged])[0] < _CANCELLED_POWER * (weights**2 * power).sum():
        return samples[[power.argmax()]]
    return mixed


def _power(samples: Floats) -> Floats:
    return np.asarray(np.einsum("cs,cs->c", samples, samples), np.float64)
