"""A graph in a run folder."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from earsight.base.errors import EarsightError
from earsight.runtime.graph import Arithmetic, Graph, arithmetic_key
from earsight.runtime.lending import borrowed

_loading = threading.Lock()


@dataclass(frozen=True)
class StoredGraph:
    """An ONNX file for the CPU, with a batch size of one. Each process loads it on first use."""

    path: Path
    digest: str
    cache: Path
    arithmetic: Arithmetic = "fp32"
    scanned: bool = False
    """Run only the body of the file's `Scan`: a fixed shape is faster, and blocks come singly."""

    @property
    def key(self) -> str:
        """Everything that affects the graph's answers."""
        return f"{self.digest} {self.scanned} {arithmetic_key(self.arithmetic)}"

    def graph(self) -> Graph:
        """Load the graph, once per process."""
        with _loading:
            return borrowed(self) or _load(self)


@lru_cache(maxsize=32)
def _load(stored: StoredGraph) -> Graph:
    from earsight.runtime.cpu import CpuGraph

    def read() -> bytes:
        from earsight.runtime.onnx_files import read_onnx

        model = read_onnx(stored.path)
        if stored.scanned:
            scans = [node for node in model.graph.node if node.op_type == "Scan"]
            bodies = [part.g for scan in scans for part in scan.attribute if part.name == "body"]
            if len(bodies) != 1:
                raise EarsightError(f"{stored.path} was not written by Earsight")
            whole, model = model, type(model)(ir_version=model.ir_version, graph=bodies[0])
            model.opset_import.extend(whole.opset_import)
        if stored.arithmetic == "int8":
            from earsight.runtime.int8 import quantise

            return quantise(model.SerializeToString())
        return model.SerializeToString()

    return CpuGraph(read, stored.key, stored.cache, stored.arithmetic)
