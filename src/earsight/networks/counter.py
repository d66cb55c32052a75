"""A second, smaller network, which finds the moments at which vehicles pass."""

import torch
from torch import Tensor
from torch.nn import functional

from earsight.networks.band_statistics import BANDS, FRAMES_PER_SECOND, heard_frames
from earsight.networks.compact import FLOOR, CompactNetwork, Features, trailing_mean

_WIDTH, _POOL = 16, 6
_DILATIONS, _MEMORY_FRAMES = (1, 2, 5), 17
_BEFORE, _AFTER = 6, 2
"""A peak is the highest of so many frames. With the above, these fill the receptive field."""
_LAG = 3


class Swells(Features):
    """`[clip, frame, statistic, band]` to `[clip, frame, size]`, whatever the gain.

    Beside what `Features` has, in wider bands, they are each band's slope and its restlessness: how
    much the spectrum's shape has been changing. A passing vehicle lifts all bands together, while
    gusts and distant traffic come and go band by band.
    """

    size, dropout = 6 * BANDS // _POOL + 2, 0

    def forward(self, statistics: Tensor) -> Tensor:
        heard = heard_frames(statistics)
        middle = (statistics[:, :, 0] @ self.middle).clamp(min=1e-16)
        pooled = (statistics / self.noise).unflatten(3, (-1, _POOL)).mean(dim=4)
        level, roughness, tonality = (pooled + FLOOR * middle[..., None]).log().unbind(dim=2)
        levels = torch.cat([level, middle.log()], dim=2)
        rise = levels - trailing_mean(levels, heard, _MEMORY_FRAMES)
        slope = (levels - _delayed(levels, 1)) * _delayed(heard, 1)
        shape = level - level.mean(dim=2, keepdim=True)
        change, both = (shape - _delayed(shape, _LAG)).abs(), heard * _delayed(heard, _LAG)
        restless = (trailing_mean(change, both, _MEMORY_FRAMES - _LAG) + 0.02).log() + 1.5
        parts = 2 * torch.cat([rise, slope], dim=2).asinh(), 0.15 * shape, restless * both
        return torch.cat([*parts, 1.5 * (roughness - level), tonality - level], dim=2) * heard


def _delayed(values: Tensor, frames: int) -> Tensor:
    return functional.pad(values, (0, 0, frames, 0))[:, :-frames]


def new_counter(members: int, classes: int) -> CompactNetwork:
    """Give a network with a logit for each frame: that a vehicle of a class is passing."""
    counter = CompactNetwork(members, _WIDTH, classes, 1, Swells(), _DILATIONS)
    counter.last.bias.data[:] = -3
    return counter


def peaks(counter: CompactNetwork, statistics: Tensor) -> Tensor:
    """Give `[clip, second, class]`: the height of the members' mean where it peaks, or else 0."""
    curve = (counter(statistics).mean(dim=0).sigmoid() * heard_frames(statistics)).transpose(1, 2)
    around = functional.pad(curve, (_BEFORE, _AFTER))
    highest = curve >= functional.max_pool1d(around, _BEFORE + 1 + _AFTER, 1)
    by_second: Tensor = (curve * highest).unflatten(2, (-1, FRAMES_PER_SECOND))
    return by_second.amax(dim=3).transpose(1, 2)
