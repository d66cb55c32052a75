"""A-weighted sound level (IEC 61672-1)."""

from functools import cache

import numpy as np

from earsight.base.arrays import Floats
from earsight.extract.embeddings import SILENCE

_WINDOWS_AT_ONCE = 8
"""So few stay in the processor's cache."""


def a_weighted_levels(samples: Floats, sample_rate: int, window_seconds: int, count: int) -> Floats:
    """Mono samples to the level of each of `count` windows, in dB below full scale.

    A full-scale sine at 1 kHz reads 0 dB. Digital silence reads minus infinity.
    """
    size = window_seconds * sample_rate
    lengths = np.clip(len(samples) - size * np.arange(count), 1, size)
    if len(samples) < count * size:
        samples = np.pad(samples, (0, count * size - len(samples)))
    power, peak = np.empty((2, count), np.float32)
    for first in range(0, count, _WINDOWS_AT_ONCE):
        rows = slice(first, first + _WINDOWS_AT_ONCE)
        windows = samples[: count * size].reshape(count, size)[rows]
        # Unscaled, NumPy's transform takes twice as long.
        parts = np.fft.rfft(windows, norm="forward").view(np.float32)
        power[rows] = np.einsum("wf,f->w", np.square(parts, parts), _weights(size, sample_rate))
        peak[rows] = np.maximum(windows.max(axis=1), -windows.min(axis=1))
    levels = 10 * np.log10(power / lengths + 1e-20)
    return np.where(peak >= SILENCE, levels, -np.inf).astype(np.float32)


@cache
def _weights(size: int, sample_rate: int) -> Floats:
    """Give the power weight of the real and of the imaginary part of each bin."""
    square = np.fft.rfftfreq(size, 1 / sample_rate) ** 2
    poles = (square + 20.6**2) * (square + 12194**2)
    gain = (12194 * square) ** 2 / (poles * np.sqrt((square + 107.7**2) * (square + 737.9**2)))
    return np.repeat(4 * size * 10**0.2 * gain**2, 2).astype(np.float32)
