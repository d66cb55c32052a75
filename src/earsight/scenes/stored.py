"""The files of a scenes run, and opening one of any format version.

A frozen run has `sound` and `picture` encoders, a `-head` graph for each, and `heads.safetensors`.
An end-to-end run has the graphs of a `Decision` for each fold, named `fold1-...`, and its arrays.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from earsight.base.arrays import Array
from earsight.runs.description import SceneDescription
from earsight.runs.folder import Run
from earsight.runs.stored import consistent, read_network, read_tensors
from earsight.runtime.arithmetic import choose_arithmetic
from earsight.runtime.network import Network, NetworkInfo
from earsight.scenes.classes import SceneClasses
from earsight.scenes.fusion import Fusion, FusionWeights

if TYPE_CHECKING:
    from earsight.scenes.version_1 import BlockFusion

_FUSION = "heads.safetensors"
_ADDED_LATER = {"prior_in_evidence": np.zeros(1), "still_scene": np.zeros(1)}
"""Weights that older runs lack, at the values that change nothing."""


class SceneDetails(BaseModel):
    """The `details` of a scenes run: what tables of results call it."""

    system: str
    held_out_folds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class StoredScenes:
    """A scenes run, as the current format version describes it."""

    run: Run
    description: SceneDescription
    converted: Mapping[str, bytes]
    """The graphs that an older run has no file for."""

    @classmethod
    def open(cls, run: Run) -> "StoredScenes":
        """Take a run whose job is `scenes`."""
        if run.manifest.scenes:
            return cls(run, run.manifest.scenes, {})
        from earsight.scenes.version_1 import migrate

        with consistent(run.folder):
            return cls(run, *migrate(run))

    @property
    def classes(self) -> SceneClasses:
        return SceneClasses(self.run.manifest.classes, self.description.parents)

    def fusion(self) -> "Fusion | BlockFusion":
        """Give a frozen run's weights of its heads' evidence."""
        tensors = read_tensors(self.run, _FUSION)
        if "weights" in tensors:
            from earsight.scenes.version_1 import BlockFusion

            return BlockFusion(self.classes, tensors["weights"], tensors["log_prior"])
        tensors = _ADDED_LATER | tensors
        weights = FusionWeights(*(tensors[name].item() for name in FusionWeights._fields))
        return Fusion(weights, tensors["log_prior"], bool(tensors["smooth"].item()))

    def network(self, name: str, cache: Path | None) -> Network:
        """Give a graph by its file's stem. With `cache`, it is compiled once on this machine."""
        stored = self.description.networks[name]
        info = NetworkInfo.model_validate(stored.model_dump())
        arithmetic = choose_arithmetic(stored.precision, "cpu")
        if name in self.converted:
            return Network.from_bytes(self.converted[name], info)
        if self.description.method == "frozen" or cache is None:
            return read_network(self.run, f"{name}.onnx", info, cache=cache, arithmetic=arithmetic)
        # There may be a hundred of these, so with a cache each is read only when it is needed.
        path, digest = self.run.verified(f"{name}.onnx")
        return Network(digest, info, path, cache=cache, arithmetic=arithmetic)


def write_fusion(draft: Path, fusion: Fusion) -> None:
    """Write what `StoredScenes.fusion` reads."""
    named = fusion.weights._asdict() | {"log_prior": fusion.log_prior, "smooth": fusion.smooth}
    write_tensors(draft / _FUSION, {name: np.asarray(one) for name, one in named.items()})


def write_tensors(path: Path, tensors: Mapping[str, Array]) -> None:
    """Write named arrays as a safetensors file."""
    contiguous = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    path.write_bytes(safetensors.numpy.save(contiguous))
