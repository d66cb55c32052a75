"""A run's graphs and arrays, read so that a run that does not add up gives one clear line."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from earsight.base.arrays import Array, Floats
from earsight.base.digests import digest_of
from earsight.base.errors import EarsightError
from earsight.recipes.networks import Precision
from earsight.runs.folder import Run
from earsight.runs.manifest import MANIFEST, ModelRecord
from earsight.runtime.graph import INT8_VERSION, Arithmetic, choose_arithmetic
from earsight.runtime.stored import StoredGraph

T = TypeVar("T")


@contextmanager
def consistent(path: Path) -> Iterator[None]:
    """Blame the run if its parts do not fit together."""
    try:
        yield
    except (ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise EarsightError(f"{path} is damaged: it does not fit its {MANIFEST}") from error


def parsed(run: Run, kind: type[T], values: object) -> T:
    """Validate a part of a run's manifest."""
    with consistent(run.folder):
        return TypeAdapter(kind).validate_python(values)


def read_tensors(run: Run, name: str) -> dict[str, Floats]:
    """Read one of a run's safetensors files."""
    path, _ = run.verified(name)
    with consistent(path):
        return safetensors.numpy.load_file(path)


def arithmetic_as_trained(precision: Precision, record: ModelRecord | None = None) -> Arithmetic:
    """Choose a run's arithmetic: int8 only if its heads were fitted on the same quantisation."""
    if record and record.int8_version == INT8_VERSION:
        return choose_arithmetic("int8", "cpu")
    return choose_arithmetic("fp32" if precision == "fp32" else "bf16", "cpu")


@dataclass(frozen=True)
class RunGraph:
    """One of a run's graphs, and the shape of what it must give for each item."""

    stored: StoredGraph
    shape: tuple[int, ...]

    @classmethod
    def of(
        cls, run: Run, name: str, cache: Path, shape: tuple[int, ...], arithmetic: Arithmetic
    ) -> "RunGraph":
        """Take a graph that is still as training wrote it."""
        return cls(StoredGraph(*run.verified(name), cache, arithmetic), shape)

    @property
    def key(self) -> str:
        """Made from the file's content, so no run can put results under another network's name."""
        return digest_of("stored", self.stored.key, self.shape)

    def __call__(self, batch: Array) -> list[Array]:
        with consistent(self.stored.path):
            return [self.stored.graph()(batch)[0].reshape(len(batch), *self.shape)]
