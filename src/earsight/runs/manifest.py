"""`run.json`: what a run is, and how it was made."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from earsight.base.errors import EarsightError
from earsight.runs.description import SceneDescription, SoundDescription
from earsight.runtime.network import Network

MANIFEST = "run.json"
FORMAT_VERSION = 3

PlainName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
"""A file in the run's own folder, so that a run cannot point outside itself."""


class ModelRecord(BaseModel):
    """A pretrained network that a run used."""

    name: str
    revision: str
    arithmetic: str

    @classmethod
    def of(cls, network: Network) -> "ModelRecord":
        """Describe a prepared network."""
        info = network.info
        return cls(name=info.model, revision=info.revision, arithmetic=network.arithmetic)


class Manifest(BaseModel):
    """Keys that it does not know are kept, so a later release may add some within a version."""

    model_config = ConfigDict(frozen=True, extra="allow")

    format_version: int = FORMAT_VERSION
    earsight_version: str = Field(default_factory=lambda: version("earsight"))
    job: Literal["sounds", "scenes", "ensemble"]
    classes: tuple[str, ...] = Field(min_length=1)
    window_seconds: Literal[1, 2, 5, 10] = 1
    sample_rate: int = Field(default=0, ge=0, le=384_000)
    sounds: SoundDescription = SoundDescription()
    """With the three above, all that prediction reads of a sounds run."""
    scenes: SceneDescription | None = None
    """The same for a scenes run. Format version 1 had none."""
    seed: int = 0
    recipe: dict[str, Any] = {}
    """A record of the training settings."""
    models: dict[str, ModelRecord] = {}
    calibrated_against: dict[str, str] = {}
    metrics: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = {}
    """What only this job needs."""
    files: dict[PlainName, str] = {}
    """The digest of each file that training wrote."""


def read_manifest(folder: Path) -> Manifest:
    """Read and check a run's manifest."""
    path = folder / MANIFEST
    if not path.is_file():
        raise EarsightError(f"{folder} is not a run: it has no {MANIFEST}")
    try:
        values = json.loads(path.read_bytes())
        if (found := values["format_version"]) > FORMAT_VERSION:
            raise EarsightError(
                f"{folder} has run format version {found}, and this Earsight reads up to "
                f"{FORMAT_VERSION}; upgrade Earsight"
            )
        return Manifest.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise EarsightError(f"{path} is damaged: {where}: {problem['msg']}") from None
    except OSError as error:
        raise EarsightError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise EarsightError(f"{path} is damaged, or was not written by Earsight") from None
