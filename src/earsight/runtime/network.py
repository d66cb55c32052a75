"""The one handle on an ONNX graph, whether converted, stored in a run or given as bytes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from earsight.base.arrays import Array
from earsight.base.digests import bytes_digest, digest_of
from earsight.base.errors import EarsightError
from earsight.runtime.arithmetic import Arithmetic, has_onnx_runtime, has_openvino

_VERSION = 1
"""Raise this when the same graph would give other answers, as when it is quantised otherwise."""

delegate: ContextVar[Callable[["Network", Array], list[Array]] | None] = ContextVar(
    "delegate", default=None
)
"""A worker process sets this to have its parent run each batch, so a network is loaded once."""

_loading = threading.Lock()


class NetworkInfo(BaseModel):
    """What callers need to know about a network without opening it."""

    model_config = ConfigDict(frozen=True)

    output_shape: tuple[int, ...]
    """Of the first output, for a batch of one. One size that varies with the input may be -1."""
    input_shape: tuple[int, ...] = ()
    sample_rate: int = 0
    classes: tuple[str, ...] = ()
    overlapping_boxes: bool = False
    """The detector needs non-maximum suppression."""
    model: str = ""
    """The name that the user knows it by."""
    revision: str = ""


@dataclass(frozen=True)
class Network:
    """An ONNX graph with a batch size of one or no batch axis, called on batches of any size.

    It is hashable and small to pickle, and threads may share it. Each process loads the graph on
    first use, and only ever from bytes that have `digest`. On the CPU it imports no PyTorch.
    """

    digest: str
    info: NetworkInfo
    path: Path | None = None
    data: bytes | None = field(default=None, compare=False, repr=False)
    """The file's bytes, if they are held in memory."""
    cache: Path | None = None
    """The cache folder, to keep the compiled graph in. With None, nothing is written."""
    arithmetic: Arithmetic = "fp32"
    scan_body: bool = False
    """Run only the body of the file's `Scan`: a fixed shape is faster, and blocks come singly."""
    light: bool = False
    """Prefer ONNX Runtime, which is slower than OpenVINO, and smaller. Python 3.15 lacks it."""
    rewrite: Callable[[], object] | None = field(default=None, compare=False)
    """Writes `path` again, if it turns out to be damaged."""
    cuda_module: Callable[[], Any] | None = field(default=None, compare=False)
    """Loads the PyTorch module that the graph was exported from, to run on CUDA in its place."""

    @classmethod
    def from_bytes(cls, data: bytes, info: NetworkInfo, **options: Any) -> "Network":
        """Take a serialised ONNX model. `options` are the other fields."""
        return cls(bytes_digest(data), info, data=data, **options)

    @classmethod
    def from_file(cls, path: Path, info: NetworkInfo, **options: Any) -> "Network":
        """Read an ONNX file now, so that this process is not affected if it is later replaced."""
        try:
            return cls.from_bytes(path.read_bytes(), info, path=path, **options)
        except OSError as error:
            raise EarsightError(f"cannot read {path}: {error.strerror}") from None

    @property
    def on_openvino(self) -> bool:
        """Whether, on the CPU, OpenVINO runs it rather than ONNX Runtime."""
        return has_openvino() and not (self.light and has_onnx_runtime())

    @property
    def key(self) -> str:
        """A digest of everything that affects the network's answers."""
        facts = self.info.model_dump(exclude={"model", "revision"})
        engine = self.cuda_module is not None, self.on_openvino
        return digest_of(_VERSION, self.digest, facts, self.arithmetic, self.scan_body, engine)

    def __call__(self, batch: Array) -> list[Array]:
        """Run a non-empty batch, and give the graph's outputs in order, as float32, batch first."""
        if (run_elsewhere := delegate.get()) is not None:
            return run_elsewhere(self, batch)
        with _loading:
            graph = _load(self, self.key)
        shape = self.info.output_shape[1:]
        try:
            first, *others = graph(batch)
            if first.shape[-1:] != shape[-1:]:
                raise ValueError(f"it gives {first.shape}, and not {shape} for each item")
            return [first.reshape(len(batch), *shape), *others]
        except (RuntimeError, ValueError) as error:
            if self.cuda_module is not None:
                raise
            raise EarsightError(f"{self} does not fit the sizes recorded for it") from error

    def onnx_bytes(self) -> bytes:
        """Give the serialised model, or refuse if its file no longer holds it."""
        if self.data is not None:
            return self.data
        if self.path is not None:
            with suppress(OSError):
                if bytes_digest(data := self.path.read_bytes()) == self.digest:
                    return data
        if self.rewrite is None:
            raise EarsightError(f"{self} changed while it was in use; run the command again")
        self.rewrite()
        return replace(self, rewrite=None).onnx_bytes()

    def __str__(self) -> str:
        return str(self.info.model or self.path or "the network")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"data": None} if self.path else {})


@lru_cache(maxsize=32)
def _load(network: Network, key: str) -> Callable[[Array], list[Array]]:
    if network.cuda_module is not None:
        from earsight.runtime.cuda import TorchGraph

        return TorchGraph(network.cuda_module(), "cuda", network.arithmetic)
    if not network.on_openvino:
        from earsight.runtime.onnx_runtime import OnnxRuntimeGraph

        return OnnxRuntimeGraph(_for_cpu(network))
    from earsight.runtime.cpu import CpuGraph

    return CpuGraph(partial(_for_cpu, network), key, network.cache, network.arithmetic)


def _for_cpu(network: Network) -> bytes:
    from earsight.runtime.onnx_files import parse_onnx, scan_body

    data = network.onnx_bytes()
    model = parse_onnx(data, network)
    if network.scan_body:
        data = scan_body(model, network).SerializeToString()
    if network.arithmetic.startswith("int8"):
        from earsight.runtime.int8 import quantise

        return quantise(data)
    return data
