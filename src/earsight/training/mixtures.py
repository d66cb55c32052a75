"""Mix sounds and vary the microphone, on band statistics `[clip, frame, statistic, band]`.

Chance comes from PyTorch's generator.
"""

import torch
from torch import Tensor
from torch.nn import functional

from earsight.networks.band_statistics import BANDS, CENTRES, WIDTHS, heard_frames, white_noise

_LOUDNESS = WIDTHS * CENTRES**2 / (CENTRES**2 + 300**2)
"""Like A-weighting, this keeps rumble from setting a sound's level."""
_RIPPLE_DECIBELS, _TILT_DECIBELS_PER_OCTAVE = 1.5, 0.7


def loudness(clips: Tensor) -> Tensor:
    """Give each frame's weighted power, as `[clip, frame, 1, 1]`."""
    return (clips[:, :, :1] @ _LOUDNESS)[..., None]


def levelled(clips: Tensor) -> Tensor:
    """Bring each clip to one loudness."""
    return clips / (_power(clips, _LOUDNESS) + 1e-20)


def gains(count: int, chance: float, least_decibels: float, most_decibels: float) -> Tensor:
    """Draw a gain for each of `count` clips, which is zero unless `chance` says otherwise."""
    return sometimes(count, chance) * 10 ** (uniform(count, least_decibels, most_decibels) / 10)


def looped(clips: Tensor, frames: int) -> Tensor:
    """Play each clip to and fro for `frames`, from a random start, up to its last heard frame."""
    length = (heard_frames(clips)[..., 0] * torch.arange(clips.shape[1])).amax(1, True).long() + 1
    at = ((torch.rand(len(clips), 1) * length).long() + torch.arange(frames)) % (2 * length)
    return clips[torch.arange(len(clips))[:, None], torch.minimum(at, 2 * length - 1 - at)]


def through_microphones(clips: Tensor) -> Tensor:
    """Give each clip a random response, and sometimes a bass cut, clipping, hiss or a low rate."""
    count, frames = clips.shape[:2]
    knots = torch.randn(count, 1, 7) * _RIPPLE_DECIBELS
    ripple = functional.interpolate(knots, BANDS, mode="linear", align_corners=True)[:, None]
    tilt = torch.randn(count, 1, 1, 1) * _TILT_DECIBELS_PER_OCTAVE * (CENTRES / 1000).log2()
    bass_cut = sometimes(count, 0.3) * (uniform(count, 30, 250) / CENTRES) ** 4
    clips = clips * (10 ** ((ripple + tilt) / 10) / (1 + bass_cut))

    # Clipping holds the loudest frames down, and spreads some of what it takes over every band.
    power = (clips[:, :, :1] @ WIDTHS)[..., None] + 1e-20
    ceiling = power.amax(dim=1, keepdim=True) * 10 ** (uniform(count, -6, 0) / 10)
    kept = 1 - sometimes(count, 0.1) * (1 - ceiling / power).clamp(min=0)
    hiss = gains(count, 0.4, -35, -14) * _power(clips, WIDTHS) * heard_frames(clips)[..., None]
    noise = white_noise()[torch.randint(len(white_noise()), (count, frames))] / WIDTHS.sum()
    clips = clips * kept + noise * (hiss + 0.03 * power * kept * (1 - kept))

    treble_cut = (CENTRES / uniform(count, 3300, 7000)) ** uniform(count, 20, 60)
    return clips * (1 / (1 + sometimes(count, 0.3) * treble_cut) + 1e-7)


def _power(clips: Tensor, weights: Tensor) -> Tensor:
    heard = heard_frames(clips).sum(dim=(1, 2)).clamp(min=1)
    return ((clips[:, :, 0] @ weights).sum(dim=1) / heard).view(-1, 1, 1, 1)


def uniform(count: int, low: float, high: float) -> Tensor:
    """Draw a number for each of `count` clips."""
    return low + (high - low) * torch.rand(count, 1, 1, 1)


def sometimes(count: int, chance: float) -> Tensor:
    """Draw 1 or 0 for each of `count` clips."""
    return (torch.rand(count, 1, 1, 1) < chance).float()
