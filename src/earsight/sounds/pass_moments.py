"""The pass-bys that can be picked out by ear, each moved to its loudest moment."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.signal import find_peaks

from earsight.base.arrays import Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.networks.band_statistics import FRAMES_PER_SECOND, unpack
from earsight.sounds.training_set import TrainingSet
from earsight.training.mixtures import loudness

FRAMES = BLOCK_SECONDS * FRAMES_PER_SECOND
DEVIATION_FRAMES = 2.5
"""Of the bell that stands for a pass-by, whose height is 1."""
_LEAST_DECIBELS, _SMOOTHING_FRAMES = 1, 1.5
_REACH_FRAMES = 6
"""The loudest moment is sought this far from the closest one."""
_IN_VIEW = 0.3
"""A swell that has this label, and no pass-by, may be a vehicle that was not followed."""
_BLOCKS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class PassMoments:
    """What the counter is taught, for the classes that are counted."""

    columns: Ints
    moments: Ints
    """`[pass-by, 3]`: its block, its frame there, and its place in `columns`."""
    bells: Floats
    """`[block, frame, column]`: a bell at each pass-by, or NaN where that is unknown."""
    passes: Floats
    """`[block, window, class]`, as in `TrainingSet`, less what cannot be picked out."""
    level: Floats
    """`[block, window]` in decibels, or minus infinity in blocks where no pass-by is known."""


def pass_moments(data: TrainingSet) -> PassMoments:
    """Match pass-bys to the peaks of the sound's level, loudest first and one to each.

    One that the video shows and that makes no peak is left out: to be taught it, a network would
    have to count in any steady traffic. One that a person marked stays.
    """
    columns = np.flatnonzero(np.isfinite(data.passes).any(axis=(0, 1)))
    windows = data.passes.shape[1]
    step, power = FRAMES // windows, _power(data)
    peaks = _level_peaks(power.ravel(), data.file_index)
    file = np.repeat(data.file_index, windows)
    first = np.maximum((peaks - _REACH_FRAMES) // step, np.searchsorted(file, file[peaks // step]))
    last = np.searchsorted(file, file[peaks // step], side="right")
    spans = np.c_[peaks, first, np.minimum((peaks + _REACH_FRAMES) // step + 1, last)].tolist()
    passes, moments = data.passes.copy(), []
    bells = np.zeros((len(passes), FRAMES, len(columns)), np.float32)
    for at, column in enumerate(columns):
        known = np.isfinite(data.passes[..., column]) & data.audible
        left = np.where(known, data.passes[..., column], 0).ravel()
        found, unmatched = np.zeros((2, len(passes) * FRAMES), np.float32)
        for frame, start, stop in spans:
            if (near := left[start:stop].sum()) >= 0.5:
                left[start:stop] *= max(1 - 1 / near, 0)
                found[frame] = 1
            else:
                unmatched[frame] = 1
        moments += [(*divmod(frame, FRAMES), at) for frame in np.flatnonzero(found).tolist()]
        human = data.human[..., column].ravel()
        found += np.repeat(left * human / step, step)
        passes[..., column] = np.where(known, found.reshape(-1, windows, step).sum(axis=2), np.nan)
        in_view = np.repeat(~(data.target[..., column].ravel() < _IN_VIEW) & ~human, step)
        doubtful = maximum_filter1d(unmatched * in_view, 2 * FRAMES_PER_SECOND + 1) > 0
        for rows in _recordings(data):
            own = slice(rows.start * FRAMES, rows.stop * FRAMES)
            found[own] = gaussian_filter1d(found[own], DEVIATION_FRAMES, mode="constant")
        found = np.minimum(found * DEVIATION_FRAMES * np.sqrt(2 * np.pi), 1)
        found[doubtful | ~np.repeat(known, step)] = np.nan
        bells[..., at] = found.reshape(-1, FRAMES)
    passes[..., np.nansum(passes, axis=(0, 1)) == 0] = np.nan
    with np.errstate(divide="ignore"):
        level = 10 * np.log10(power.reshape(-1, windows, step).mean(axis=2))
    return PassMoments(columns, np.array(moments, int).reshape(-1, 3), bells, passes, level)


def _recordings(data: TrainingSet) -> list[slice]:
    edges = np.flatnonzero(np.diff(data.file_index, prepend=-1, append=-1)).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _power(data: TrainingSet) -> Floats:
    power = np.zeros((len(data.passes), FRAMES), np.float32)
    watched = np.flatnonzero(data.counted)
    for blocks in np.array_split(watched, len(watched) // _BLOCKS_AT_ONCE + 1):
        clips = unpack(torch.from_numpy(data.features.bands.values[blocks]))
        power[blocks] = loudness(clips).flatten(1).numpy()
    return power


def _level_peaks(power: Floats, file_index: Ints) -> Ints:
    """Give the frames, counted through all blocks, where the level peaks. The loudest are first."""
    run = np.repeat(file_index + 1, FRAMES) * (power > 0)
    frames, heights = [np.empty(0, int)], [np.empty(0)]
    for start, stop in pairwise(np.flatnonzero(np.diff(run, prepend=0, append=0)).tolist()):
        if run[start]:
            level = gaussian_filter1d(10 * np.log10(power[start:stop]), _SMOOTHING_FRAMES)
            # Mirrored, a vehicle that is loudest as the recording begins or ends makes a peak too.
            around = np.pad(level, FRAMES // 2, "reflect")
            at = find_peaks(around, prominence=_LEAST_DECIBELS, wlen=FRAMES)[0] - FRAMES // 2
            at = at[(at >= 0) & (at < len(level))]
            frames.append(start + at)
            heights.append(level[at])
    return np.asarray(np.concatenate(frames)[np.argsort(-np.concatenate(heights), kind="stable")])
