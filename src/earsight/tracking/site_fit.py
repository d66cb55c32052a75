"""Check a site's picture against its sound: its scale, their offset, and whether they are related.

The picture predicts a level: that of its moving vehicles' power over a floor. Only three numbers
for a whole site are fitted to the sound, so no second becomes positive by being loud.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earsight.base.arrays import Floats, Ints
from earsight.extract.level import LEVELS_PER_SECOND
from earsight.recipes.labels import LabelSettings
from earsight.tracking.approaches import closest_approaches
from earsight.tracking.recording import RecordingTracks, SiteFit

_NEAR_PASS = 3
"""A site's nearer pass-bys are at least this many times its audible size."""
_SEGMENT_SECONDS = 120
"""Levels are compared within segments of this length, since gain and weather drift."""
_INDEPENDENT_SECONDS = 3
"""About how long a pass-by lasts, and so how far apart two levels say something new."""
_LONGEST_OFFSET_SECONDS = 20
_LEAST_VARIATION = 1
"""dB. A picture that predicts a steadier level than this cannot be checked."""
_LEAST_CORRELATION = 0.2
_ERRATIC = 6
"""dB. Speech and music vary by more than this from what the picture predicts, and traffic not."""
_CONVINCING = 0.35, 0.5
"""The correlation that clears an erratic level, in half a minute and in ten seconds. A loud
vehicle in a quiet street is erratic too, and correlates by less than 0.5."""
_FLOOR = 1.5
"""A source can be picked out below the floor: this many times its size doubles the level."""
_GAINS = np.geomspace(0.5, 2, 9)
_GAIN_SPREAD = 0.35
"""The standard deviation of the gain's logarithm before the sound is heard."""


def fit_site(
    site: str, tracks: Sequence[RecordingTracks], levels: Sequence[Floats], settings: LabelSettings
) -> SiteFit:
    """Fit a site's recordings, given each one's `LevelMeter` levels, or none to use no sound."""
    sizes = np.concatenate([one.size[closest_approaches(one, settings)[0]] for one in tracks])
    near = np.quantile(sizes, 0.9) / _NEAR_PASS / settings.audible_size if len(sizes) else 1
    # One or two pass-bys may be on a farther road than the site's own.
    fit = SiteFit(site, nearness=min(float(near), 1) ** (len(sizes) / (len(sizes) + 2)))
    if not any(len(level) for level in levels):
        return fit

    # The recordings lie end to end, too far apart for an offset to join them.
    reach, length = (
        _LONGEST_OFFSET_SECONDS * LEVELS_PER_SECOND,
        _SEGMENT_SECONDS * LEVELS_PER_SECOND,
    )
    gap = np.full(reach, np.nan)
    level = np.concatenate([np.append(one, gap) for one in levels])
    power = np.concatenate(
        [
            np.append(_power(one, len(own), settings), gap)
            for one, own in zip(tracks, levels, strict=True)
        ]
    )
    segment = np.concatenate([np.arange(len(one) + reach) % length == 0 for one in levels]).cumsum()
    floor = (_FLOOR * settings.audible_size * fit.nearness) ** 2

    def predicted(gain: float, lag: int) -> Floats:
        return np.asarray(10 * np.log10(np.roll(power, lag) + floor * gain**2))

    heard, seen = _centred(segment, level, predicted(1, 0))
    samples = len(heard) / (LEVELS_PER_SECOND * _INDEPENDENT_SECONDS)
    if samples < 2 or seen.std() < _LEAST_VARIATION:
        return fit
    error, lag = 1 / np.sqrt(samples), 0
    if error < 0.25:
        lag = _best_lag(segment, level, predicted(1, 0), reach, error)
        heard, seen = _centred(segment, level, predicted(1, lag))
    correlation = _correlation(heard, seen)
    fit = replace(fit, offset_seconds=lag / LEVELS_PER_SECOND, correlation=correlation)
    convincing = min(2 * error, np.clip(error, *_CONVINCING))
    erratic = min(heard.std(), np.std(heard - seen)) > _ERRATIC and correlation < convincing
    if erratic or correlation + 2 * error < _LEAST_CORRELATION:
        return replace(fit, related=False)

    misfit = [np.subtract(*_centred(segment, level, predicted(gain, lag))).var() for gain in _GAINS]
    surprise = samples * np.log(np.add(misfit, 1e-6)) + (np.log(_GAINS) / _GAIN_SPREAD) ** 2
    weight = np.exp((surprise.min() - surprise) / 2)
    return replace(fit, gain=float(np.exp(np.average(np.log(_GAINS), weights=weight))))


def _power(tracks: RecordingTracks, count: int, settings: LabelSettings) -> Floats:
    """Give the moving vehicles' power at the times of `count` levels, or NaN where none is seen."""
    times, frames = (np.arange(count) + 0.5) / LEVELS_PER_SECOND, tracks.frame_seconds
    if not len(frames) or not count:
        return np.full(count, np.nan)
    own = tracks.power(settings.loudness) * tracks.moving(settings.moving_speed)
    own *= tracks.one_of(settings.vehicles)
    power = np.interp(times, frames, np.bincount(tracks.frame_index, own, len(frames)))
    kernel = np.hanning(3 * LEVELS_PER_SECOND + 1)
    power = np.convolve(np.pad(power, len(kernel) // 2, "edge"), kernel / kernel.sum(), "valid")
    step = 1 / tracks.frames_per_second
    first, stop = np.searchsorted(frames[tracks.shows_traffic], [times - step, times + step])
    return np.where(stop > first, power, np.nan)


def _centred(segment: Ints, *series: Floats) -> list[Floats]:
    """Keep the times that every series has, less each segment's mean."""
    known = np.isfinite(series).all(axis=0)
    segment = segment[known]
    count = np.bincount(segment).clip(min=1)
    return [one[known] - (np.bincount(segment, one[known]) / count)[segment] for one in series]


def _correlation(first: Floats, second: Floats) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


def _best_lag(segment: Ints, level: Floats, predicted: Floats, reach: int, error: float) -> int:
    """Give the lag at which the two agree best, if that is clearly better than none."""
    heard, seen = np.zeros((2, len(level)))
    for filled, series in ((heard, level), (seen, predicted)):
        filled[np.isfinite(series)] = _centred(segment, series)[0]
    padded = np.pad(heard, reach)
    products = np.array([padded[at : at + len(seen)] @ seen for at in range(2 * reach + 1)])
    agreement = products / (np.linalg.norm(heard) * np.linalg.norm(seen) + 1e-9)
    best = int(agreement.argmax())
    clear = agreement[best] > max(3 * error, _LEAST_CORRELATION) and agreement[best] - agreement[
        reach
    ] > max(error, 0.05)
    return best - reach if clear else 0
