"""Networks converted once and kept in the cache. Using one imports no PyTorch on the CPU."""

import json
from functools import partial
from pathlib import Path
from typing import Any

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
from earsight.runtime.arithmetic import choose_arithmetic
from earsight.runtime.network import Network, NetworkInfo
from earsight.runtime.workspace import Workspace

_EXPORT_VERSION = 2
"""Raise this when a network's definition changes, so that nothing older is taken from the cache."""
_AS_GOOD_IN_INT8 = ("facebook/detr-resnet-50", "facebook/dinov2-small")
"""Models that were measured to do their job as well in int8, and so take it unasked."""


class _Description(NetworkInfo):
    """The JSON file beside a converted graph."""

    graph_digest: str


def prepare(settings: AnyNetworkSettings, workspace: Workspace) -> Network:
    """Find a network in the cache, or download and convert it."""
    name = digest_of(_EXPORT_VERSION, _shape(settings), settings.model, _local_files(settings))
    folder = workspace.cache / "models" / name
    convert = partial(_convert, settings, workspace.cache, folder)
    if (stored := _read_description(folder)) is None:
        from filelock import FileLock

        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                stored = _read_description(folder) or convert()
    on_cuda = workspace.device == "cuda" and not settings.is_onnx
    module = partial(_module, settings, workspace.cache, stored.revision)
    return Network(
        stored.graph_digest,
        NetworkInfo.model_validate(stored.model_dump()),
        folder / "model.onnx",
        cache=workspace.cache,
        arithmetic=choose_arithmetic(_precision(settings), "cuda" if on_cuda else "cpu"),
        rewrite=convert,
        cuda_module=module if on_cuda else None,
    )


def _precision(settings: AnyNetworkSettings) -> Precision:
    if settings.precision == "int8" and isinstance(settings, SoundEncoderSettings):
        raise EarsightError("a sound encoder cannot run in int8; its precision is fp32 or bf16")
    measured = settings.precision == "auto" and settings.model.partition("@")[0] in _AS_GOOD_IN_INT8
    return "int8" if measured else settings.precision


def _shape(settings: AnyNetworkSettings) -> object:
    """Give the settings that shape the graph."""
    others = {"model", "weights", "precision", "frames_per_second", "frame"}
    return type(settings).__name__, settings.model_dump(exclude=others, exclude_none=True)


def _local_files(settings: AnyNetworkSettings) -> object:
    """Stamp the user's own model files, so that replacing them is noticed."""
    paths = [Path(name).expanduser() for name in (settings.model, settings.weights) if name]
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
    return settings.weights, sorted(file_stamp(file) for file in files if file.is_file())


def _read_description(folder: Path) -> _Description | None:
    try:
        return _Description.model_validate_json((folder / "card.json").read_bytes())
    except (OSError, ValueError):
        return None


def _convert(settings: AnyNetworkSettings, cache: Path, folder: Path) -> _Description:
    note(f"Preparing {settings.model}. This happens once, and takes up to a minute.")
    facts: dict[str, object]
    path = Path(settings.model).expanduser()
    with progress("Converting", None):
        if isinstance(settings, DetectorSettings) and settings.is_onnx:
            from earsight.networks.yolo import wrap_yolo

            model, classes = wrap_yolo(path, settings.width, settings.height)
            facts = {"revision": file_digest(path), "classes": classes, "overlapping_boxes": True}
        elif isinstance(settings, SoundEncoderSettings) and settings.is_onnx:
            from earsight.networks.onnx_encoder import wrap_encoder

            model, rate = wrap_encoder(path, settings)
            facts = {"revision": file_digest(path), "sample_rate": rate}
        else:
            from earsight.networks.convert import convert

            model, facts = convert(settings, cache / "downloads")
    for name, value in (("input", model.graph.input[0]), ("output", model.graph.output[0])):
        facts[f"{name}_shape"] = [size.dim_value or -1 for size in value.type.tensor_type.shape.dim]
    data = model.SerializeToString()
    facts |= {"model": settings.model, "graph_digest": bytes_digest(data)}
    with replacing(folder / "model.onnx") as draft:
        draft.write_bytes(data)
    with replacing(folder / "card.json") as draft:
        draft.write_text(json.dumps(facts))
    return _Description.model_validate(facts)


def _module(settings: AnyNetworkSettings, cache: Path, revision: str) -> Any:
    """Load the PyTorch module for CUDA, which must have the weights that were converted."""
    from earsight.networks.convert import load_network

    module, _ = load_network(settings, cache / "downloads")
    if getattr(module, "revision", revision) != revision:
        raise EarsightError(
            f"{settings.model} has changed since it was converted; "
            "run `earsight cache --clear models`"
        )
    return module
