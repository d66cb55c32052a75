"""Train an image encoder on labelled images, as the authors did ResNeSt50 on Places365."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from earsight.base.arrays import Array, Ints
from earsight.base.atomic import writing
from earsight.base.digests import digest_of, file_stamp
from earsight.base.errors import EarsightError, suggest
from earsight.base.progress import track
from earsight.metrics.scenes import accuracy, log_loss
from earsight.networks.hub import explaining, find_model
from earsight.networks.pixels import Normalise
from earsight.recipes.scenes_recipe import ImageTrainingSettings
from earsight.runtime.workspace import Workspace
from earsight.scenes.classes import softmax
from earsight.scenes.image_folders import LabelledImages, read_image
from earsight.training.loop import LongFit, fit, read_ahead, seeded
from earsight.training.precision import precision_key
from earsight.training.resume import checkpoint_path

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"


def check_model_output(folder: Path) -> None:
    """Allow a new or empty folder, or one that this command wrote."""
    if not os.path.lexists(folder):
        return
    with suppress(OSError, ValueError, TypeError):
        empty = all(path.name.startswith(".") for path in folder.iterdir())
        if empty or "earsight" in json.loads((folder / _CONFIG).read_bytes()):
            return
    raise EarsightError(
        f"{folder} exists and is not from `train images`, so it will not be replaced"
    )


def train_image_encoder(
    images: LabelledImages,
    settings: ImageTrainingSettings,
    seed: int,
    workspace: Workspace,
    output: Path,
) -> dict[str, float | None]:
    """Write a `timm` folder, and give its `accuracy` and `log_loss` on any held-out images."""
    model, origin = _start_model(settings, len(images.classes), seed)
    paths, labels = images.paths[~images.held_out], images.labels[~images.held_out]
    device = workspace.device
    normalise = Normalise(model.pretrained_cfg["mean"], model.pretrained_cfg["std"]).to(device)

    def read(paths: Array, generator: np.random.Generator | None = None) -> Tensor:
        return torch.from_numpy(np.stack([read_image(p, settings.size, generator) for p in paths]))

    def load(batch: Ints, generator: np.random.Generator) -> tuple[Tensor, Tensor]:
        return read(paths[batch], generator), torch.from_numpy(labels[batch])

    def loss_of(batch: tuple[Tensor, Tensor]) -> Tensor:
        return cross_entropy(model(normalise(batch[0].to(device))), batch[1].to(device))

    data = digest_of([file_stamp(path) for path in paths], labels.tolist(), model.num_classes)
    causes = data, origin, settings, seed, precision_key(device)
    checkpoint = checkpoint_path(workspace.cache, "images", *causes)
    with seeded(seed):
        long = LongFit(f"Training {Path(settings.model).name}", load, checkpoint, device)
        fit(model, loss_of, len(paths), settings.fit, seed, long)

    metrics: dict[str, float | None] = {"accuracy": None, "log_loss": None}
    if count := -(-images.held_out.sum() // settings.fit.batch_size):
        batches = read_ahead(read, np.array_split(images.paths[images.held_out], count))
        with torch.no_grad():
            logits = [
                model(normalise(one.to(device))) for one in track(batches, "Measuring", count)
            ]
        results = images.labels[images.held_out], softmax(torch.cat(logits).numpy(force=True))
        metrics = {"accuracy": accuracy(*results), "log_loss": log_loss(*results)}
    record = {"settings": settings.model_dump(), "seed": seed, **metrics}
    _save(model, {"label_names": list(images.classes), "earsight": record}, output)
    return metrics


def _start_model(settings: ImageTrainingSettings, classes: int, seed: int) -> tuple[Any, str]:
    """Build a `timm` classifier, and say what its weights start from."""
    name, origin = settings.model, settings.model
    pretrained = "/" in name or Path(name).is_dir()
    if pretrained:
        files = find_model(name)
        name, origin = f"local-dir:{files.folder}", files.revision
    elif not timm.is_model(name):
        hint = suggest(name, timm.list_models())
        raise EarsightError(f"timm has no architecture {name!r}; {hint}")
    with explaining(settings.model), seeded(seed), torch.no_grad():
        model = timm.create_model(name, pretrained=pretrained, num_classes=classes).eval()
        model(torch.zeros(1, 3, settings.size, settings.size))
    return model, origin


def _save(model: Any, config: dict[str, Any], folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as draft:
            timm.models.save_for_hf(model.cpu(), draft, config, safe_serialization=True)
            # safetensors makes its file private, whatever the umask.
            shutil.copymode(Path(draft, _CONFIG), Path(draft, _WEIGHTS))
            for name in (_CONFIG, _WEIGHTS):
                Path(draft, name).replace(folder / name)
