"""Settings of the frozen networks. A model is a hub name, a folder, a file or a built-in name."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from earsight.recipes.settings import Settings

Precision = Literal["auto", "fp32", "bf16", "int8"]
BAND_STATISTICS = "band-statistics"
"""The built-in name of the compact network's front end."""


class NetworkSettings(Settings):
    """What every network has."""

    model: str = Field(min_length=1)
    weights: str | None = None
    """A checkpoint file, for a built-in network whose weights are not on the hub."""
    precision: Precision = "auto"

    @property
    def is_onnx(self) -> bool:
        """The model is a user's own graph, with no PyTorch definition."""
        return self.model.lower().endswith(".onnx")


class DetectorSettings(NetworkSettings):
    """An object detector, and the frames that it sees."""

    width: int = Field(ge=32, le=4096)
    height: int = Field(ge=32, le=4096)
    frames_per_second: float = Field(ge=0.1, le=30)


class SoundEncoderSettings(NetworkSettings):
    """A network that gives one embedding per second of sound."""

    precision: Precision = "fp32"
    """In bf16 the DFT buries quiet bands in noise, and scores part from the exported graph's."""
    layers: tuple[NonNegativeInt, ...] = ()
    """Which of a transformer's layers to pool; 0 is its input. Empty means all after 0."""
    peaks: bool | None = None
    """For Whisper: pool the peak of each feed-forward unit, not the layer's mean and deviation."""
    context_seconds: Literal[1, 10] = 10
    """With 1, each second is encoded alone."""
    normalise_level: bool = False
    """Bring each stretch of context to one level first, so that microphone gain cannot matter."""
    sample_rate: int | None = Field(default=None, ge=1000, le=384_000)
    """For an ONNX file: the rate that it reads, if its metadata has no `sample_rate`."""
    output: str | None = None
    """For an ONNX file: the name of the output, or inner value, that is the embedding."""


class FrameSettings(Settings):
    """The square frames that an image encoder is given."""

    size: int = Field(default=224, ge=32, le=1024)
    frames_per_second: int = Field(default=1, ge=1, le=30)
    frame: Literal["middle", "cheapest"] = "middle"
    """Which frame stands for a stretch of time: one near its middle, or the quickest to decode."""


class ShortSoundEncoderSettings(SoundEncoderSettings):
    """An encoder whose graph takes one second and not a block, so a short clip costs its length."""

    context_seconds: Literal[1, 10] = 1


class EncoderWithBandsSettings(SoundEncoderSettings):
    """An encoder whose graph gives the band statistics too, after each second's embedding."""


class ImageEncoderSettings(FrameSettings, NetworkSettings):
    """A network that gives one embedding per frame."""

    peaks: bool | None = None
    """For a `transformers` ViT: add each dimension's highest and lowest value over the patches."""


AnyNetworkSettings = DetectorSettings | SoundEncoderSettings | ImageEncoderSettings
