"""The schema of a recipe for `train sounds`, `label` and `embed`."""

import math
from typing import Annotated, Literal

from pydantic import Field, field_validator

from earsight.base.errors import EarsightError
from earsight.base.periods import parse_length
from earsight.recipes.labels import LabelSettings
from earsight.recipes.networks import (
    DetectorSettings,
    ShortSoundEncoderSettings,
    SoundEncoderSettings,
)
from earsight.recipes.settings import Settings
from earsight.recipes.training import HeadSettings

Share = Annotated[float, Field(ge=0, le=1)]


class TrainingSettings(Settings):
    """How labels are weighed, and the classifier validated."""

    folds: int = Field(ge=2, le=100)
    balance: float = Field(ge=0, le=1)
    human_weight: float = Field(gt=0)
    human_only_weight: float = Field(gt=0)
    calibrate: bool


class CompactNetworkSettings(Settings):
    """The compact network, and how its size and training follow the amount of data."""

    width: int = Field(ge=1, le=1024)
    max_width: int = Field(ge=1, le=1024)
    steps: int = Field(ge=1)
    max_steps: int = Field(ge=1)
    members: int = Field(ge=1, le=16)
    batch_size: int = Field(ge=1, le=1024)
    learning_rate: float = Field(gt=0)


class MixtureSettings(Settings):
    """What is done to the sound that the classifier trains on."""

    alone: Share
    mixed: Share
    backgrounds: Share
    cut: Share
    microphones: bool


class SoundHeadSettings(HeadSettings):
    """The head on the sound encoder, and its say in each class's score."""

    share: Share | Literal["auto"]


def watch_seconds(amount: str) -> float | None:
    """Read how much to watch: infinite for `all`, and None for `auto`."""
    if (word := amount.strip().lower()) in ("all", "auto"):
        return math.inf if word == "all" else None
    if not (seconds := parse_length(amount)):
        raise EarsightError(
            f"--watch is {amount!r}, but must be all, auto, or a length above zero, as 5h or 90min"
        )
    return seconds


class WatchSettings(Settings):
    """How much of a long corpus `train sounds` gives to the detector."""

    amount: str
    all_below_hours: float = Field(ge=0, allow_inf_nan=False)
    first_round_minutes: float = Field(ge=0.1, allow_inf_nan=False)
    growth: float = Field(ge=1.1, le=10)
    random_share: float = Field(ge=0.1, le=1)
    least_gain: float = Field(ge=0, le=1)

    @field_validator("amount")
    @classmethod
    def _readable(cls, amount: str) -> str:
        watch_seconds(amount)
        return amount

    @property
    def seconds(self) -> float | None:
        """The `amount`, as from `watch_seconds`."""
        return watch_seconds(self.amount)


class SoundsRecipe(Settings):
    """Every setting of the sound classifier. `sounds/default.toml` explains each."""

    classes: str | tuple[str, ...]
    window_seconds: Literal[1, 2, 5, 10]
    detector: DetectorSettings
    labels: LabelSettings
    watch: WatchSettings
    sound_encoder: SoundEncoderSettings
    network: CompactNetworkSettings
    mixtures: MixtureSettings
    head: SoundHeadSettings
    training: TrainingSettings

    @property
    def encoder(self) -> SoundEncoderSettings:
        """The sound encoder as the classifier runs it, with no context from outside a window."""
        if self.sound_encoder.context_seconds == self.window_seconds > 1:
            return self.sound_encoder
        values = self.sound_encoder.model_dump() | {"context_seconds": 1}
        return ShortSoundEncoderSettings.model_validate(values)
