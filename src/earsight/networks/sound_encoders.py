"""Sound encoders by name, and how a block is given to one."""

from pathlib import Path

import torch
from torch import Tensor

from earsight.base.errors import EarsightError
from earsight.networks.band_statistics import BandStatistics
from earsight.networks.contracts import SoundEncoder
from earsight.networks.onnx_encoder import FAINTEST, LEVEL
from earsight.networks.published import SOUND_ENCODERS
from earsight.recipes.networks import (
    BAND_STATISTICS,
    EncoderWithBandsSettings,
    SoundEncoderSettings,
)


class InContext(SoundEncoder):
    """Encodes each `context_seconds` of a waveform by itself, at one level if so set."""

    def __init__(self, encoder: SoundEncoder, settings: SoundEncoderSettings) -> None:
        super().__init__()
        self.encoder, self.settings = encoder, settings
        self.sample_rate, self.revision = encoder.sample_rate, encoder.revision

    def forward(self, waveform: Tensor) -> Tensor:
        contexts = waveform.reshape(-1, self.settings.context_seconds * self.sample_rate)
        if self.settings.normalise_level:
            contexts = contexts - contexts.mean(dim=1, keepdim=True)
            level = contexts.square().mean(dim=1, keepdim=True).sqrt()
            contexts = contexts * (LEVEL / level.clamp(min=FAINTEST))
        embeddings: Tensor = self.encoder(contexts)
        return embeddings.reshape(waveform.shape[0], -1, embeddings.shape[-1])


class WithBands(SoundEncoder):
    """Follows each second's embedding with its band statistics."""

    def __init__(self, encoder: SoundEncoder) -> None:
        super().__init__()
        self.encoder, self.bands = encoder, BandStatistics(encoder.sample_rate)
        self.sample_rate, self.revision = encoder.sample_rate, encoder.revision

    def forward(self, waveform: Tensor) -> Tensor:
        return torch.cat([self.encoder(waveform), self.bands(waveform)], dim=2)


def load_sound_encoder(settings: SoundEncoderSettings, downloads: Path) -> SoundEncoder:
    """Load a sound encoder by built-in name, hub name or folder."""
    encoder = _by_name(settings, downloads)
    return WithBands(encoder) if isinstance(settings, EncoderWithBandsSettings) else encoder


def _by_name(settings: SoundEncoderSettings, downloads: Path) -> SoundEncoder:
    if settings.model == BAND_STATISTICS:
        return BandStatistics(settings.sample_rate or 16_000)
    if settings.is_onnx:
        raise EarsightError(f"{settings.model} is an ONNX file, which cannot be fine-tuned")
    if settings.sample_rate or settings.output:
        raise EarsightError(f"{settings.model} is no ONNX file, so takes no sample_rate or output")
    if settings.model in SOUND_ENCODERS:
        return InContext(SOUND_ENCODERS[settings.model](settings, downloads), settings)
    from earsight.networks.audio_transformers import load_audio_transformer

    return InContext(load_audio_transformer(settings), settings)
