"""A small convolutional network on band statistics, with several members trained side by side."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from earsight.networks.band_statistics import (
    BANDS,
    CENTRES,
    heard_frames,
    white_noise,
)

PAST_SECONDS, FUTURE_SECONDS = 6, 2
"""The receptive field, which the next two settle."""
_DILATIONS = (1, 3, 6)
_MEMORY_FRAMES = 20
FLOOR = 0.01
"""Whatever lies this far below the middle bands is drowned, so that faint hiss cannot matter."""
_POOL = 2


class Features(nn.Module):
    """`[clip, frame, statistic, band]` to `[clip, frame, size]`, whatever the gain.

    They are each band's rise above its last four seconds, the spectrum's shape, and the roughness
    and tonality beyond those of noise.
    """

    size, dropout = 4 * BANDS // _POOL, 0.1

    def __init__(self) -> None:
        super().__init__()
        middle = CENTRES**2 / (CENTRES**2 + 400**2) * (CENTRES < 3600)
        self.middle = nn.Buffer(middle[:, None] / middle.sum())
        self.noise = nn.Buffer(white_noise().mean(dim=0))

    def forward(self, statistics: Tensor) -> Tensor:
        heard = heard_frames(statistics)
        middle = (statistics[:, :, 0] @ self.middle).clamp(min=1e-16)
        above_floor = (statistics / self.noise + FLOOR * middle[..., None]).log()
        level, roughness, tonality = above_floor.unflatten(3, (-1, _POOL)).mean(dim=4).unbind(dim=2)
        shape = level - middle.log()
        recent = trailing_mean(level, heard, _MEMORY_FRAMES)
        # The rise is weighed most, since it is the one that no microphone changes.
        parts = 4 * (level - recent).asinh(), 0.15 * shape, 1.5 * (roughness - level)
        return torch.cat([*parts, tonality - level], dim=2) * heard


def trailing_mean(values: Tensor, heard: Tensor, frames: int) -> Tensor:
    """Average `[clip, frame, channel]` over the last `frames`, counting only those `heard`."""
    padded = functional.pad(torch.cat([values * heard, heard], 2).transpose(1, 2), (frames - 1, 0))
    means = functional.avg_pool1d(padded, frames, 1).transpose(1, 2)
    return means[..., :-1] / means[..., -1:].clamp(min=1e-3)


def window_means(values: Tensor, heard: Tensor, length: int) -> Tensor:
    """Average `[..., time, channel]` over each `length` steps, counting only those `heard`."""
    total, count = (one.unflatten(-2, (-1, length)).sum(dim=-2) for one in (values * heard, heard))
    return torch.div(total, count.clamp(min=1))


class _Convolution(nn.Module):
    """A convolution over time for each member, on `[clip, member * channel, 1, frame]`.

    An input with only one member's channels is read by all of them.
    """

    def __init__(
        self, members: int, inputs: int, outputs: int, taps: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.taps, self.dilation, size = taps, dilation, taps * inputs
        self.weight = nn.Parameter((2 * torch.rand(members, size, outputs) - 1) / size**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, frames: Tensor) -> Tensor:
        kernels = _channels_last(self.weight.mT.flatten(0, 1).unflatten(1, (self.taps, -1)))
        return functional.conv2d(
            frames,
            kernels,
            self.bias.flatten(),
            padding=(0, self.dilation * (self.taps // 2)),
            dilation=(1, self.dilation),
            groups=frames.shape[1] // kernels.shape[1],
        )


def _channels_last(values: Tensor) -> Tensor:
    """View `[item, time, channel]` as pictures one row high, which PyTorch convolves fastest."""
    return values[:, None].permute(0, 3, 1, 2)


class CompactNetwork(nn.Module):
    """`[clip, frame, statistic, band]` to logits `[member, clip, window, output]`.

    Members share nothing but their input. Frames that are not heard stay zero in every layer, so
    digital silence and the end of a recording are the same thing.
    """

    def __init__(
        self,
        members: int,
        width: int,
        outputs: int,
        window_frames: int,
        features: Features | None = None,
        dilations: Sequence[int] = _DILATIONS,
    ) -> None:
        super().__init__()
        self.window_frames, self.features = window_frames, features or Features()
        self.first = _Convolution(members, self.features.size, width)
        self.dilated = nn.ModuleList(_Convolution(members, width, width, 3, d) for d in dilations)
        self.last = _Convolution(members, width, outputs)

    def forward(self, statistics: Tensor) -> Tensor:
        features, heard = self.features(statistics), heard_frames(statistics)
        if self.training:
            kept = torch.ones(len(features), 1, self.features.size)
            features = features * functional.dropout(kept, self.features.dropout)
        mask = _channels_last(heard)
        hidden = (self.first(_channels_last(features)) * mask).relu_()
        for convolution in self.dilated:
            hidden = hidden.addcmul(convolution(hidden).relu_(), mask)
        by_member = self.last(hidden)[:, :, 0].unflatten(1, (len(self.last.weight), -1))
        return window_means(by_member.permute(1, 0, 3, 2), heard, self.window_frames)

    def select(self, members: Sequence[int]) -> "CompactNetwork":
        """Copy some of the members."""
        chosen = copy.deepcopy(self)
        for weights in chosen.parameters():
            weights.data = weights.data[list(members)]
        return chosen
