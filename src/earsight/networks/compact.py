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


class _Linear(nn.Module):
    """A linear layer for each member: `[member, row, inputs]` to `[member, row, outputs]`."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter((2 * torch.rand(members, inputs, outputs) - 1) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows, self.weight)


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
        self.window_frames, self.dilations = window_frames, dilations
        self.features = features or Features()
        self.first = _Linear(members, self.features.size, width)
        self.convolutions = nn.ModuleList(_Linear(members, 3 * width, width) for _ in dilations)
        self.last = _Linear(members, width, outputs)

    def forward(self, statistics: Tensor) -> Tensor:
        features, heard = self.features(statistics), heard_frames(statistics)
        members, clips, size = len(self.first.weight), features.shape[0], self.features.size
        if self.training:
            kept = functional.dropout(torch.ones(clips, 1, size), self.features.dropout)
            features = features * kept
        # With time outermost, a shift in time is a slice, and a convolution one matrix product.
        rows = features.transpose(0, 1).reshape(1, -1, size).expand(members, -1, -1)
        mask = heard.transpose(0, 1).reshape(-1, 1)
        hidden = self.first(rows).relu() * mask
        for convolution, dilation in zip(self.convolutions, self.dilations, strict=True):
            shift = dilation * clips
            padded = functional.pad(hidden, (0, 0, shift, shift))
            taps = torch.cat([padded[:, : -2 * shift], hidden, padded[:, 2 * shift :]], dim=2)
            hidden = hidden + convolution(taps).relu() * mask
        by_frame = self.last(hidden).unflatten(1, (-1, clips)).transpose(1, 2)
        return window_means(by_frame, heard, self.window_frames)

    def select(self, members: Sequence[int]) -> "CompactNetwork":
        """Copy some of the members."""
        chosen = copy.deepcopy(self)
        for weights in chosen.parameters():
            weights.data = weights.data[list(members)]
        return chosen
