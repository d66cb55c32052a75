"""Compose roads for the counter from the training sound, with pass-bys at known moments.

A busy street never shows what a recorder hears for hours on a quiet road: a bed of distant traffic
and wind that swells while nothing passes, and then one vehicle far above it.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earsight.base.arrays import Ints
from earsight.networks.band_statistics import BANDS, CENTRES, FRAMES_PER_SECOND, unpack
from earsight.sounds.pass_moments import DEVIATION_FRAMES, FRAMES, PassMoments
from earsight.sounds.training_set import TrainingSet
from earsight.training.mixtures import levelled, loudness, sometimes, uniform

_EXCERPT_FRAMES, _MOST_EXCERPTS = 10, 4000
_EXCERPTS_A_BLOCK = 9
_WITH_VEHICLES, _VEHICLES = 0.5, 3
_LEAST_DECIBELS = -3, 15
"""A pass-by's peak is at least this far above a calm bed, and above a restless one."""
_TIME = torch.arange(FRAMES)


class Excerpts:
    """Two seconds around some moments of the training sound, at a constant loudness."""

    def __init__(self, data: TrainingSet, moments: Ints, part: Ints) -> None:
        """`moments` begin with a block and a frame. `part` is as for `Batches`."""
        parts = part.max() + 1
        by_part = (moments[part[moments[:, 0]] == one] for one in range(parts))
        kept = [own[:: len(own) * parts // _MOST_EXCERPTS + 1] for own in by_part]
        self.moments = torch.from_numpy(np.concatenate(kept))
        self.count = torch.tensor([len(own) for own in kept])
        blocks, frame = self.moments[:, 0].numpy(), self.moments[:, 1:2]
        packed = torch.from_numpy(data.features.bands.values[blocks]).reshape(
            len(blocks), FRAMES, -1
        )
        at = (frame - _EXCERPT_FRAMES // 2).clamp(0, FRAMES - _EXCERPT_FRAMES)
        rows = torch.arange(len(blocks))[:, None]
        clips = unpack(packed[rows, at + torch.arange(_EXCERPT_FRAMES)])
        # Past a recording's end, the loudest frame stands in.
        power = loudness(clips)
        clips = clips.where(power > 0, clips[rows, power.argmax(dim=1)[..., 0]])
        self.clips = clips / (loudness(clips) + 1e-20)

    def draw(self, parts: Tensor) -> Tensor:
        """Choose an excerpt from each of `parts`. One that has none gives any other's."""
        within = (torch.rand(parts.shape) * self.count[parts]).long()
        return ((self.count.cumsum(0) - self.count)[parts] + within).clamp(max=len(self.clips) - 1)

    def played(self, chosen: Tensor, frames: Tensor) -> Tensor:
        """Play excerpts to and fro. Both arguments broadcast to `[clip, frame]`."""
        at = frames % (2 * _EXCERPT_FRAMES)
        return self.clips[chosen, torch.minimum(at, 2 * _EXCERPT_FRAMES - 1 - at)]


class Roads:
    """A source of composed clips, each from the sound of one part of the training set."""

    def __init__(self, data: TrainingSet, taught: PassMoments, part: Ints) -> None:
        frames = np.linspace(5, FRAMES - 5, _EXCERPTS_A_BLOCK).astype(int)
        heard = data.audible[:, frames * data.audible.shape[1] // FRAMES]
        block, at = np.nonzero(heard & data.counted[:, None])
        self.beds = Excerpts(data, np.c_[block, frames[at]] if len(block) else taught.moments, part)
        self.vehicles, self.columns = Excerpts(data, taught.moments, part), len(taught.columns)

    def draw(self, parts: Tensor) -> tuple[Tensor, Tensor]:
        """Give a clip for each of `parts`, and its bells as `[clip, frame, column]`."""
        count = len(parts)
        restless = uniform(count, -0.3, 1.3).clamp(0, 1)
        clips, bells = self._beds(parts, restless), torch.zeros(count, FRAMES, self.columns)
        calm, most = _LEAST_DECIBELS
        least = calm + (most - calm) * (1.6 * restless).clamp(max=1)
        usual = least + 24 * uniform(count, 0, 1) ** 2
        # The road's distance over the vehicles' speed, in frames.
        nearness = FRAMES_PER_SECOND * uniform(count, np.log(0.3), np.log(2)).exp()
        present = sometimes(count, _WITH_VEHICLES) * (self.vehicles.count[parts] > 0).view(
            -1, 1, 1, 1
        )
        moment = uniform(count, -15, FRAMES - 15)
        for _ in range(_VEHICLES):
            chosen, since = self.vehicles.draw(parts), _TIME.view(-1, 1, 1) - moment
            sound = self.vehicles.played(chosen[:, None], _TIME + torch.randint(99, (count, 1)))
            gain = present * 10 ** ((usual + uniform(count, -4, 4)).maximum(least) / 10)
            swell = _swell(since / (nearness * uniform(count, 0.75, 1.3)))
            clips = clips + levelled(sound * _colours(count, 1, 2)) * (gain * swell)
            bell = present * torch.exp(-0.5 * (since / DEVIATION_FRAMES) ** 2)
            own = functional.one_hot(self.vehicles.moments[chosen, 2], self.columns)
            bells += bell[..., 0] * own[:, None]
            moment = moment + 2 * nearness + 4 - 15 * uniform(count, 1e-6, 1).log()
        return clips, bells.clamp(max=1)

    def _beds(self, parts: Tensor, restless: Tensor) -> Tensor:
        """Fade from one excerpt to the next, or keep to one if calm, and let the level wander."""
        count, rows = len(parts), torch.arange(len(parts))[:, None]
        step, share = _knots(count, 4, 10)
        changing = restless.view(-1, 1) > 0.3
        chosen = self.beds.draw(parts[:, None].expand(-1, FRAMES // 4 + 3))
        colours = _colours(count, 1, 3) * _colours(count, chosen.shape[1], 4 * restless)
        frames, beds = _TIME + torch.randint(99, (count, 1)), torch.zeros(())
        for at, weight in ((step, 1 - share), (step + 1, share)):
            sound = self.beds.played(chosen[rows, at * changing], frames) * colours[rows, at]
            beds = beds + sound * (weight / (loudness(sound) + 1e-20))
        swells = uniform(count, 3, 8) * _wander(count, 4, 16)
        lulls = sometimes(count, 0.5) * uniform(count, 0, 10) * _wander(count, 4, 10).clamp(max=0)
        return levelled(beds * 10 ** (restless * (swells + lulls) / 10))


def _swell(since: Tensor) -> Tensor:
    """Give a pass-by's power in each band, from the time since it in units of its nearness.

    In the open it is 1 / (1 + t²). Buildings steepen that, and the air takes the treble first.
    """
    count = len(since)
    since = since * (since.sign() * uniform(count, -0.3, 0.3)).exp()
    steepness = 1 + 8 * uniform(count, 0, 1) ** 2
    treble = 1 + uniform(count, 0, 0.15) * (CENTRES / 1000).log2().clamp(-2, 2)
    return ((since**2 / steepness).log1p() * (-steepness * treble)).exp()


def _colours(count: int, each: int, decibels: Tensor | float) -> Tensor:
    """Give random frequency responses, as `[clip, each, 1, band]`."""
    lines = functional.interpolate(torch.randn(count, each, 6), BANDS, None, "linear", True)
    return 10 ** (lines[:, :, None] * decibels / 10)


def _knots(count: int, least: float, most: float) -> tuple[Tensor, Tensor]:
    """Space knots evenly, and give each frame the last one and the eased share of the next."""
    at = _TIME / uniform(count, least, most).view(-1, 1) + torch.rand(count, 1)
    return at.long(), torch.sin(at.frac() * torch.pi / 2)[..., None, None] ** 2


def _wander(count: int, least: float, most: float) -> Tensor:
    """Give smooth random lines of about unit deviation, with knots so many frames apart."""
    (step, share), knots = _knots(count, least, most), torch.randn(count, FRAMES)
    last, following = (knots.gather(1, at)[..., None, None] for at in (step, step + 1))
    return torch.lerp(last, following, share)
