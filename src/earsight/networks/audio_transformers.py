"""The audio encoders of `transformers`, each with its feature extractor rewritten as layers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoFeatureExtractor, AutoModel, ImageProcessingMixin
from transformers.audio_utils import mel_filter_bank

from earsight.base.errors import EarsightError
from earsight.networks.contracts import SoundEncoder
from earsight.networks.hub import explaining, find_model, load_pretrained
from earsight.networks.spectrogram import PowerSpectrogram
from earsight.recipes.networks import SoundEncoderSettings


class AudioTransformer(SoundEncoder):
    """Gives each second the mean and standard deviation of its frames, in each chosen layer."""

    def __init__(self, model: Any, extractor: Any, layers: tuple[int, ...]) -> None:
        super().__init__()
        self.model, self.extractor, self.layers = model, extractor, layers
        self.sample_rate = extractor.sampling_rate

    def features(self, waveform: Tensor) -> Tensor:
        """Give what the model's feature extractor gives."""
        raise NotImplementedError

    def frames(self, waveform: Tensor) -> list[Tensor]:
        """Give `[batch, frame, dimension]` for each chosen layer, evenly spaced over the sound."""
        hidden = self.model(self.features(waveform), output_hidden_states=True).hidden_states
        return [hidden[layer] for layer in self.layers]

    def forward(self, waveform: Tensor) -> Tensor:
        seconds = waveform.shape[1] // self.sample_rate
        pooled = []
        for frames in self.frames(waveform):
            if (count := frames.shape[1]) % seconds:
                even = -(-count // seconds) * seconds
                frames = frames[:, torch.arange(even, device=frames.device) * count // even]
            pooled += self.pool(frames.float().unflatten(1, (seconds, -1)))
        return torch.cat(pooled, dim=2)

    def pool(self, frames: Tensor) -> list[Tensor]:
        """Turn `[batch, second, frame, dimension]` into some `[batch, second, dimension]`."""
        mean = frames.mean(dim=2)
        return [mean, (frames - mean[:, :, None]).square().mean(dim=2).sqrt()]


class WaveformTransformer(AudioTransformer):
    """wav2vec 2.0, HuBERT, WavLM and others that read samples."""

    def features(self, waveform: Tensor) -> Tensor:
        if not self.extractor.do_normalize:
            return waveform
        return functional.layer_norm(waveform, waveform.shape[1:], eps=1e-7)


class Whisper(AudioTransformer):
    """Whisper's encoder, without padding to 30 s and without layers past the last one used."""

    def __init__(self, model: Any, extractor: Any, layers: tuple[int, ...]) -> None:
        super().__init__(model.encoder, extractor, layers)
        self.model.layers = self.model.layers[: max(layers)]
        self.mel = PowerSpectrogram(
            extractor.n_fft, extractor.hop_length, filters=extractor.mel_filters.T
        )

    def features(self, waveform: Tensor) -> Tensor:
        bels = self.mel(waveform)[..., :-1].clamp(min=1e-10).log10()
        return (torch.maximum(bels, bels.amax(dim=(1, 2), keepdim=True) - 8) + 4) / 4

    def stem(self, waveform: Tensor) -> Tensor:
        """Give layer 0, the input of the first transformer layer."""
        stem = functional.gelu(self.model.conv1(self.features(waveform)))
        stem = functional.gelu(self.model.conv2(stem)).transpose(1, 2)
        placed: Tensor = stem + self.model.embed_positions.weight[: stem.shape[1]]
        return placed

    def frames(self, waveform: Tensor) -> list[Tensor]:
        hidden = [self.stem(waveform)]
        for layer in self.model.layers:
            hidden.append(layer(hidden[-1], None))
        return [hidden[layer] for layer in self.layers]


class WhisperPeaks(Whisper):
    """Gives each second the highest activation of each feed-forward unit, in each chosen layer.

    These units are sparse detectors of short sounds, which a mean over the second would dilute.
    """

    def frames(self, waveform: Tensor) -> list[Tensor]:
        units = [hidden := self.stem(waveform)]
        for layer in self.model.layers:
            hidden = hidden + layer.self_attn(layer.self_attn_layer_norm(hidden))[0]
            units.append(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
            hidden = hidden + layer.fc2(units[-1])
        return [units[layer] for layer in self.layers]

    def pool(self, frames: Tensor) -> list[Tensor]:
        return [frames.amax(dim=2)]


class SpectrogramTransformer(AudioTransformer):
    """AST. Its Kaldi filter bank removes each frame's mean, then emphasises, then windows."""

    def __init__(self, model: Any, extractor: Any, layers: tuple[int, ...]) -> None:
        super().__init__(model, extractor, layers)
        size, rate = 400, self.sample_rate
        emphasis = np.eye(size) - 0.97 * np.eye(size, k=-1)
        emphasis[0, 0] -= 0.97
        shaping = np.hanning(size)[:, None] * (emphasis @ (np.eye(size) - 1 / size))
        filters = mel_filter_bank(
            257, extractor.num_mel_bins, 20, rate // 2, rate, None, "kaldi", True
        )
        self.mel = PowerSpectrogram(
            512, 160, window_size=size, centre=None, filters=filters.T, shaping=shaping
        )

    def features(self, waveform: Tensor) -> Tensor:
        bands = self.mel(waveform).clamp(min=torch.finfo(torch.float32).eps).log().transpose(1, 2)
        bands = functional.pad(bands, (0, 0, 0, self.extractor.max_length - bands.shape[1]))
        standardised: Tensor = (bands - self.extractor.mean) / (2 * self.extractor.std)
        return standardised if self.extractor.do_normalize else bands

    def frames(self, waveform: Tensor) -> list[Tensor]:
        config = self.model.config
        grid = self.model.embeddings.get_shape(config)
        heard = waveform.shape[1] // self.mel.hop // config.time_stride
        patches = [layer[:, 2:].unflatten(1, grid) for layer in super().frames(waveform)]
        return [layer.mean(dim=1)[:, :heard] for layer in patches]


class Clap(AudioTransformer):
    """CLAP's audio tower. Its stages differ in shape, so only the last is used."""

    def __init__(self, model: Any, extractor: Any, layers: tuple[int, ...]) -> None:
        super().__init__(getattr(model, "audio_model", model), extractor, layers)
        fused = extractor.truncation == "fusion"
        filters = extractor.mel_filters if fused else extractor.mel_filters_slaney
        self.mel = PowerSpectrogram(
            extractor.fft_window_size, extractor.hop_length, filters=filters.T
        )
        # Fusion only joins crops of sound longer than a block, and cannot be exported.
        self.model.audio_encoder.enable_fusion = False
        self.model.audio_encoder.patch_embed.enable_fusion = False

    def features(self, waveform: Tensor) -> Tensor:
        repeated = waveform.repeat(1, self.extractor.nb_max_samples // waveform.shape[1])
        decibels: Tensor = 10 * self.mel(repeated).clamp(min=1e-10).log10()
        return decibels.transpose(1, 2)[:, None]

    def frames(self, waveform: Tensor) -> list[Tensor]:
        last = self.model(self.features(waveform)).last_hidden_state
        return [last.mean(dim=2).transpose(1, 2)]


_FAMILIES: dict[str, type[AudioTransformer]] = {
    "WhisperFeatureExtractor": Whisper,
    "ASTFeatureExtractor": SpectrogramTransformer,
    "ClapFeatureExtractor": Clap,
    "Wav2Vec2FeatureExtractor": WaveformTransformer,
}


def load_audio_transformer(settings: SoundEncoderSettings) -> AudioTransformer:
    """Load an audio encoder by hub name or folder."""
    files = find_model(settings.model)
    with explaining(files.name):
        if ImageProcessingMixin.get_image_processor_dict(files.folder)[0].get("image_mean"):
            raise EarsightError(f"{files.name} reads pictures, so it cannot be the sound encoder")
        extractor = AutoFeatureExtractor.from_pretrained(files.folder, trust_remote_code=False)
    if (front_end := type(extractor).__name__) not in _FAMILIES:
        raise EarsightError(
            f"{files.name} needs {front_end}; Earsight can export {', '.join(_FAMILIES)}"
        )
    if _FAMILIES[front_end] is Clap and settings.layers:
        raise EarsightError(f"{files.name} is CLAP, which gives only its last stage; set no layers")
    if settings.peaks and _FAMILIES[front_end] is not Whisper:
        raise EarsightError(f"{files.name} is not Whisper, so it cannot take `peaks`")
    model = load_pretrained(AutoModel, files, unused="masked_spec_embed")
    depth = getattr(model.config, "num_hidden_layers", 1)
    layers = settings.layers or tuple(range(1, depth + 1))
    if max(layers) > depth:
        raise EarsightError(f"{files.name} has layers 0 to {depth}, not {max(layers)}")
    encoder = (WhisperPeaks if settings.peaks else _FAMILIES[front_end])(model, extractor, layers)
    encoder.revision = files.revision
    return encoder
