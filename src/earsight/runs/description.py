"""What prediction needs to know of a run, apart from the recipe that trained it.

A sounds run's defaults describe format version 1, which stored none of this.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.periods import hours_text
from earsight.metrics.count_error import CountError
from earsight.metrics.verdict import Verdict
from earsight.recipes.networks import FrameSettings
from earsight.runtime.network import NetworkInfo

RANDOM = "random"
"""The reason for watching, in `watched.csv`, of the share that calibrates and measures."""


class OperatingPoint(BaseModel):
    """Held-out precision and recall of the windows that score `threshold` or more."""

    threshold: float
    precision: float
    recall: float


class ClassDescription(BaseModel):
    """What training measured of one class."""

    model_config = ConfigDict(frozen=True, extra="allow")

    shift: float | None = None
    """The calibrated probability is `sigmoid(logit(score) + shift)`. None if uncalibrated."""
    curve: tuple[OperatingPoint, ...] = ()
    """By rising threshold. Empty if nothing was held out."""
    curve_against: str = ""
    """The labels that the curve was measured against, such as `video labels`."""
    verdict: Verdict | None = None
    """Whether the class can be used. Classes that could not be learned have one too."""
    count_error: CountError | None = None
    """Of its events at the decision point. None if too little was held out."""
    head_share: float = 1
    """The weight in its score of the head on the sound encoder. The rest is the network's."""
    passes_by: bool = False
    """The graph's `passes` output counts this class."""


class Robustness(BaseModel):
    """For each class, the shares of windows that are false alarms, or that a change flips."""

    model_config = ConfigDict(frozen=True, extra="allow")

    synthetic_alarms: dict[str, float]
    background_alarms: dict[str, float]
    """Empty if there was no background, or no fold to hold it out with."""
    flipped_by_hiss: dict[str, float]
    flipped_by_bandwidth: dict[str, float]
    flipped_by_shift: dict[str, float]
    synthetic_windows: int
    background_windows: int
    changed_windows: int


class WatchRound(BaseModel):
    """One point of the learning curve."""

    seconds: float
    """Watched in this round and those before."""
    average_precision: dict[str, float]
    """The probe's, held out, on the final random share. A class too rare there is left out."""


class Watching(BaseModel):
    """How much of a corpus was watched, where it was watched in rounds."""

    model_config = ConfigDict(frozen=True, extra="allow")

    total_seconds: float
    seconds_by_reason: dict[str, float]
    sites: int
    watched_sites: int
    ended: Literal["settled", "asked", "everything"]
    rounds: tuple[WatchRound, ...]

    def summary(self) -> str:
        """Say it in a line."""
        total = hours_text(self.total_seconds)
        if self.ended == "everything":
            return f"Watched all {total} of video."
        seconds = self.seconds_by_reason
        why = "as asked" if self.ended == "asked" else "until held-out quality stopped rising"
        return (
            f"Watched {hours_text(sum(seconds.values()))} of {total}, {why}; figures against "
            f"video use the random {hours_text(seconds.get(RANDOM, 0))}. "
            "--watch all watches the rest."
        )


class SoundDescription(BaseModel):
    """How a sounds run's graph may be given sound, and what its scores mean."""

    model_config = ConfigDict(frozen=True, extra="allow")

    past_seconds: int = Field(default=0, ge=0, le=BLOCK_SECONDS)
    """A window's outputs depend on this much sound before its start."""
    future_seconds: int = Field(default=0, ge=0, le=BLOCK_SECONDS)
    """And this much after its end. With neither, the graph works on whole blocks."""
    decides_passes: bool = False
    """Its `passes` are whole pass-bys. If not, they are expectations, gated by the scores."""
    classes: dict[str, ClassDescription] = {}
    robustness: Robustness | None = None
    watching: Watching | None = None
    """None if the video was not watched in rounds."""

    def of(self, name: str) -> ClassDescription:
        """Give what is known of a class, which may be nothing."""
        return self.classes.get(name) or ClassDescription()

    def warnings(self) -> list[str]:
        """Name each class that training found unfit for use, or whose counts were far out."""
        unfit = [
            f"Do not trust the events of {name}: in training it was {about.verdict.headline}."
            for name, about in self.classes.items()
            if about.verdict and about.verdict.failed
        ]
        return unfit + self.count_warnings()

    def count_warnings(self) -> list[str]:
        """Name each class that passes by, if its count may be out by over a quarter."""
        return [
            f"Check the counts of {name} by ear: at a site like those of training, one counted "
            f"stands for {error.ratio[0]:.1f} to {error.ratio[1]:.1f} {error.against}."
            for name, about in self.classes.items()
            if about.passes_by and (error := about.count_error) and error.is_wide
        ]


class StoredNetwork(NetworkInfo):
    """One of a scenes run's graphs."""

    precision: Literal["fp32", "bf16", "int8"] = "fp32"
    """What it runs in, on a processor that can."""


class SceneDescription(BaseModel):
    """A scenes run's graphs, and what they are given."""

    model_config = ConfigDict(frozen=True, extra="allow")

    method: Literal["frozen", "end-to-end"]
    networks: dict[str, StoredNetwork] = Field(min_length=1)
    """By the stem of the file."""
    frames: FrameSettings
    stereo: bool = False
    """The sound encoder takes two channels."""
    parents: tuple[str, ...] = ()
    """Each class's parent, or none for one stage."""
    folds: tuple[int, ...] = ()
    """An end-to-end run has a model for each of these folds, which did not see that fold."""
