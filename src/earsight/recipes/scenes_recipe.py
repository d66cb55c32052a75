"""The schema of a recipe for `train scenes` and `train images`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from earsight.recipes.networks import ImageEncoderSettings, SoundEncoderSettings
from earsight.recipes.settings import Settings, Share
from earsight.recipes.training import FitSettings, HeadSettings

FROM_SCRATCH = ("fcnn", "resnet")
"""The sound networks that are first trained on the task's own sound."""

Width = Annotated[int, Field(ge=1, le=8192)]


class ValidationSettings(Settings):
    """Which recordings are held out."""

    folds: int = Field(ge=2, le=100)
    hold_out: tuple[PositiveInt, ...]


class SceneNetworkSettings(Settings):
    """The compact network, which hears each second beside the sound's head."""

    share: Share
    width: Width
    steps: PositiveInt


class ScratchSettings(Settings):
    """A sound network that is trained from scratch."""

    width: Width
    fit: FitSettings


class FusionSettings(Settings):
    """Early fusion, trained end to end."""

    hidden: tuple[Width, ...]
    fine_tune: bool
    update_statistics: bool
    calibration_share: float = Field(ge=0, le=0.5)
    classifier_learning_rate: float = Field(gt=0)
    fit: FitSettings


class AugmentationSettings(Settings):
    """The share of the examples that each augmentation changes."""

    enabled: bool
    pitch: Share
    speed: Share
    noise: Share
    same_class: Share
    channel_confusion: Share
    spec_augment_widest: Share
    mixup_alpha: float = Field(gt=0)
    sound_mixup: Share
    fusion_mixup: Share
    images: bool


class SegmentSettings(Settings):
    """The acoustic and visual segment model."""

    enabled: bool
    image_encoder: ImageEncoderSettings
    image_dimensions: Width
    sample_seconds: int = Field(ge=2)
    units: int = Field(ge=2, le=256)
    mixtures: int = Field(ge=1, le=64)
    iterations: int = Field(ge=1, le=100)
    network: ScratchSettings
    dimensions: Width


class ImageTrainingSettings(Settings):
    """An image encoder that `train images` trains."""

    model: str = Field(min_length=1)
    size: int = Field(default=224, ge=32, le=1024)
    held_out: float = Field(ge=0, le=0.5)
    fit: FitSettings


class ScenesRecipe(Settings):
    """Every setting of the scene classifier. `scenes/default.toml` explains each."""

    method: Literal["frozen", "end-to-end"]
    two_stages: bool
    training: ValidationSettings
    sound_encoder: SoundEncoderSettings
    image_encoder: ImageEncoderSettings
    head: HeadSettings
    network: SceneNetworkSettings
    scratch: ScratchSettings
    fusion: FusionSettings
    augmentation: AugmentationSettings
    segments: SegmentSettings
    images: ImageTrainingSettings
    members: dict[str, dict[str, Any]]

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.members:
            return self
        if self.method == "end-to-end":
            if self.sound_encoder.context_seconds != 1:
                raise ValueError('method = "end-to-end" needs sound_encoder.context_seconds = 1')
        elif self.sound_encoder.model in FROM_SCRATCH or self.segments.enabled:
            part = "the segment model" if self.segments.enabled else self.sound_encoder.model
            raise ValueError(f'{part} needs method = "end-to-end", as in the avsc recipes')
        return self

    @property
    def has_network(self) -> bool:
        """The frozen method also trains the compact network."""
        return self.network.share > 0 and not self.sound_encoder.is_onnx

    def each_second_alone(self) -> "ScenesRecipe":
        """Give this recipe without anything that lets one second inform another."""
        return self.model_copy(
            update={
                "sound_encoder": self.sound_encoder.model_copy(update={"context_seconds": 1}),
                "head": self.head.model_copy(update={"context": False}),
            }
        )
