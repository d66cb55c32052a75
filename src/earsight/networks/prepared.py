"""Networks converted once and kept in the cache. Using one imports no PyTorch on the CPU."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from earsight.base.atomic import replacing, writing
from earsight.base.digests import bytes_digest, digest_of, file_digest, file_stamp
from earsight.base.errors import EarsightError
from earsight.base.progress import note, progress
from earsight.recipes.networks import (
    AnyNetworkSettings,
    DetectorSettings,
    Precision,
    SoundEncoderSettings,
)
from earsight.runtime.graph import Arithmetic, Graph, arithmetic_key, choose_arithmetic
from earsight.runtime.lending import borrowed
from earsight.runtime.workspace import Device, Workspace

_EXPORT_VERSION = 2
"""Raise this when a network's definition changes, so that nothing older is taken from the cache."""
_AS_GOOD_IN_INT8 = ("facebook/detr-resnet-50", "facebook/dinov2-small")
"""Models that were measured to do their job as well in int8, and so take it unasked."""
_loading = threading.Lock()


class Card(BaseModel):
    """What is known about a converted network without opening it."""

    model_config = ConfigDict(frozen=True)

    revision: str
    graph_digest: str
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    classes: tuple[str, ...] = ()
    sample_rate: int = 0
    overlapping_boxes: bool = False
    """The detector needs non-maximum suppression."""


@dataclass(frozen=True)
class Network:
    """A prepared network. It is small and hashable; each process loads the graph on first use."""

    settings: AnyNetworkSettings
    card: Card
    cache: Path
    folder: Path
    device: Device
    arithmetic: Arithmetic

    @property
    def key(self) -> str:
        """A digest of everything that affects the network's answers."""
        how = self.device, arithmetic_key(self.arithmetic)
        return digest_of(_EXPORT_VERSION, _shape(self.settings), self.card.revision, *how)

    def graph(self) -> Graph:
        """Load the network, once per process."""
        with _loading:
            return borrowed(self) or _load(self)

    def onnx_bytes(self) -> bytes:
        """Read the converted graph, converting again if the stored one is damaged."""
        with suppress(OSError):
            stored = (self.folder / "model.onnx").read_bytes()
            if bytes_digest(stored) == self.card.graph_digest:
                return stored
        _convert(self.settings, self.cache, self.folder)
        return (self.folder / "model.onnx").read_bytes()


def prepare(settings: AnyNetworkSettings, workspace: Workspace) -> Network:
    """Find a network in the cache, or download and convert it."""
    name = digest_of(_EXPORT_VERSION, _shape(settings), settings.model, _local_files(settings))
    folder = workspace.cache / "models" / name
    if (card := _read_card(folder)) is None:
        from filelock import FileLock

        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                card = _read_card(folder) or _convert(settings, workspace.cache, folder)
    device = "cpu" if _is_yolo(settings) else workspace.device
    arithmetic = choose_arithmetic(_precision(settings), device)
    return Network(settings, card, workspace.cache, folder, device, arithmetic)


def _precision(settings: AnyNetworkSettings) -> Precision:
    if settings.precision == "int8" and isinstance(settings, SoundEncoderSettings):
        raise EarsightError("a sound encoder cannot run in int8; its precision is fp32 or bf16")
    measured = settings.precision == "auto" and settings.model in _AS_GOOD_IN_INT8
    return "int8" if measured else settings.precision


def _is_yolo(settings: AnyNetworkSettings) -> bool:
    return isinstance(settings, DetectorSettings) and settings.model.lower().endswith(".onnx")


def _shape(settings: AnyNetworkSettings) -> object:
    """Give the settings that shape the graph."""
    others = {"model", "weights", "precision", "frames_per_second", "frame"}
    return type(settings).__name__, settings.model_dump(exclude=others)


def _local_files(settings: AnyNetworkSettings) -> object:
    """Stamp the user's own model files, so that replacing them is noticed."""
    paths = [Path(name).expanduser() for name in (settings.model, settings.weights) if name]
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
    return settings.weights, sorted(file_stamp(file) for file in files if file.is_file())


def _read_card(folder: Path) -> Card | None:
    try:
        return Card.model_validate_json((folder / "card.json").read_bytes())
    except (OSError, ValueError):
        return None


def _convert(settings: AnyNetworkSettings, cache: Path, folder: Path) -> Card:
    note(f"Preparing {settings.model}. This happens once, and takes up to a minute.")
    facts: dict[str, object]
    with progress("Converting", None):
        if isinstance(settings, DetectorSettings) and _is_yolo(settings):
            from earsight.networks.yolo import wrap_yolo

            path = Path(settings.model)
            model, classes = wrap_yolo(path, settings.width, settings.height)
            facts = {"revision": file_digest(path), "classes": classes, "overlapping_boxes": True}
        else:
            from earsight.networks.convert import convert

            model, facts = convert(settings, cache / "downloads")
    for name, value in (("input", model.graph.input[0]), ("output", model.graph.output[0])):
        facts[f"{name}_shape"] = [size.dim_value for size in value.type.tensor_type.shape.dim]
    data = model.SerializeToString()
    card = Card.model_validate(facts | {"graph_digest": bytes_digest(data)})
    with replacing(folder / "model.onnx") as draft:
        draft.write_bytes(data)
    with replacing(folder / "card.json") as draft:
        draft.write_text(json.dumps(card.model_dump() | {"model": settings.model}))
    return card


@lru_cache(maxsize=6)
def _load(network: Network) -> Graph:
    if network.device == "cuda":
        from earsight.networks.convert import load_network
        from earsight.runtime.cuda import TorchGraph

        module, _ = load_network(network.settings, network.cache / "downloads")
        return TorchGraph(module, network.device, network.arithmetic)
    from earsight.runtime.cpu import CpuGraph

    read = partial(_quantised, network) if network.arithmetic == "int8" else network.onnx_bytes
    return CpuGraph(read, network.key, network.cache, network.arithmetic)


def _quantised(network: Network) -> bytes:
    """Give the int8 graph. It is kept, so that a cluster's workers calibrate once between them."""
    from filelock import FileLock

    from earsight.runtime.int8 import quantise

    with writing(network.folder), FileLock(network.folder / "lock-int8"):
        for path in network.folder.glob(f"{network.key}-*.onnx"):
            if path.stem.endswith(bytes_digest(stored := path.read_bytes())):
                return stored
        data = quantise(network.onnx_bytes())
        with replacing(network.folder / f"{network.key}-{bytes_digest(data)}.onnx") as draft:
            draft.write_bytes(data)
    return data
