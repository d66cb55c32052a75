"""The compact network's front end: the power of each mel band, and how rough and tonal it is."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earsight.networks.contracts import SoundEncoder

BANDS = 48
FRAMES_PER_SECOND = 5
PACKED_SIZE = FRAMES_PER_SECOND * 3 * BANDS
"""The values that `BandStatistics` gives for a second."""
_BIN_HERTZ, _BINS = 31.25, 256
_SPECTRA = 13
"""In each frame. Each is 32 ms long, and none reaches into another frame."""
_FAINTEST = 1e-13
_EDGES = 500 * np.expm1(np.linspace(np.log1p(30 / 500), np.log1p(7600 / 500), BANDS + 2))
CENTRES = torch.tensor(_EDGES[1:-1]).float()
WIDTHS = torch.tensor(_EDGES[2:] - _EDGES[:-2]).float() / 2
"""Each band's centre and width, in hertz."""


class BandStatistics(SoundEncoder):
    """Gives three statistics of each band, five times a second; `unpack` lays them out.

    They are the mean power, its deviation from one spectrum to the next (roughness), and its
    deviation from one frequency to the next (tonality). All are powers, so the statistics of a
    mixture are close to the sum of its sources', and a microphone's response is a product.
    Digital silence gives zeros.
    """

    revision = "1"

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self.sample_rate, self.frame = sample_rate, sample_rate // FRAMES_PER_SECOND
        size = round(sample_rate / _BIN_HERTZ)
        self.hop = (self.frame - size) // (_SPECTRA - 1)
        hertz = np.arange(_BINS) * _BIN_HERTZ
        filters = np.array(
            [np.interp(hertz, _EDGES[at : at + 3], [0, 1, 0]) for at in range(BANDS)]
        )
        filters *= (hertz < sample_rate / 2) / filters.sum(axis=1, keepdims=True)
        self.filters = nn.Buffer(torch.tensor(filters).float())
        self.frequencies = nn.Buffer(torch.tensor(hertz).float())
        self.phases = nn.Buffer(torch.arange(size) * (2 * torch.pi / sample_rate))
        self.window = nn.Buffer(torch.hann_window(size) * (512 / size))
        self.difference = nn.Buffer(torch.tensor([-1.0, 1.0]).repeat(BANDS, 1, 1))

    def forward(self, waveform: Tensor) -> Tensor:
        frames = waveform.reshape(-1, self.sample_rate)
        if self.sample_rate % FRAMES_PER_SECOND:
            frames = frames[:, : FRAMES_PER_SECOND * self.frame]
        frames = frames.reshape(-1, 1, self.frame)
        # Worked out when the graph is loaded: stored, this DFT would be a megabyte of the file.
        angles = self.frequencies[:, None] * self.phases
        # Only convolutions and pooling touch the whole spectrogram, so no runtime rearranges it.
        real, imaginary = (
            functional.conv1d(frames, (waves * self.window)[:, None], stride=self.hop)
            for waves in (angles.cos(), angles.sin())
        )
        power = real.square() + imaginary.square()
        bands = functional.conv1d(power, self.filters[:, :, None])
        spectrum = functional.avg_pool1d(power, _SPECTRA).flatten(1)
        steps = functional.conv1d(bands, self.difference, groups=BANDS)
        roughness = (functional.avg_pool1d(steps.square(), _SPECTRA - 1).flatten(1) / 2).sqrt()
        beside = functional.pad(spectrum[:, None], (2, 2), "replicate")[:, 0]
        peaks = spectrum - (beside[:, 4:] + beside[:, :-4]) / 2
        mean = spectrum @ self.filters.T
        statistics = torch.cat([mean, roughness, (peaks.square() @ self.filters.T).sqrt()], dim=1)
        heard = mean.mean(dim=1, keepdim=True) > _FAINTEST
        # The fourth root keeps the whole range of levels within float16.
        packed = (statistics * heard).sqrt().sqrt()
        return packed.reshape(waveform.shape[0], -1, PACKED_SIZE)


def unpack(packed: Tensor) -> Tensor:
    """Turn `BandStatistics`' `[clip, second, value]` into `[clip, frame, statistic, band]`."""
    return packed.float().square().square().reshape(packed.shape[0], -1, 3, BANDS)


def heard_frames(statistics: Tensor) -> Tensor:
    """Give `[clip, frame, 1]`: 1 where there is sound, and 0 in silence or past an end."""
    return (statistics[:, :, 0].amax(dim=2, keepdim=True) > 0).float()


@cache
def white_noise() -> Tensor:
    """Give `[frame, statistic, band]` for ten seconds of white noise with a power of 1."""
    noise = np.random.default_rng(0).standard_normal((1, 160_000), np.float32)
    statistics = unpack(BandStatistics(16_000)(torch.from_numpy(noise)))[0]
    return statistics / statistics[:, 0].mean()
