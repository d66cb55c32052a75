"""The disk and time that end-to-end training will need, measured before it starts."""

import shutil
import time
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from earsight.base.clock import BLOCK_SECONDS
from earsight.media.blocks import SoundRequest
from earsight.recipes.scenes_recipe import ScenesRecipe
from earsight.runtime.workspace import Device, Workspace
from earsight.scenes.early_fusion import SoundBranch
from earsight.scenes.end_to_end import Pretrained
from earsight.scenes.from_scratch import NETWORKS
from earsight.scenes.labels import SceneTask
from earsight.scenes.segments.network import UnitNetwork
from earsight.training.precision import autocast, training_dtype
from earsight.training.seconds import STEREO, Request


def estimate(
    task: SceneTask,
    requests: set[Request],
    pretrained: Pretrained,
    recipe: ScenesRecipe,
    workspace: Workspace,
) -> str:
    """Time a training step of each network on this machine, and say what all the steps come to."""
    device, picture, request = workspace.device, recipe.image_encoder, pretrained.sound_request
    network = pretrained.sound or NETWORKS[recipe.sound_encoder.model](
        len(task.classes.names), recipe.scratch.width
    )
    second = torch.rand(1, request.channels, request.sample_rate)
    frames = torch.rand(picture.frames_per_second, picture.size, picture.size, 3)
    listening = _step_seconds(SoundBranch(network), second, device)
    looking = _step_seconds(pretrained.picture, frames, device)
    stages, share = 1 + bool(task.classes.parents), recipe.fusion.calibration_share
    # A forward pass alone is about a third of a step.
    fusing = stages * recipe.fusion.fit.epochs * (1 if recipe.fusion.fine_tune else 1 / 3)
    per_second = (listening + looking) * fusing
    per_second += listening * recipe.scratch.fit.epochs * (pretrained.sound is None)
    fold = task.folds.fold[task.windows.file_index[task.label >= 0]]
    sizes = np.outer(
        [(fold != one).sum() for one in task.test_folds], [1, (1 - share) * (share > 0)]
    )
    seconds = sizes.sum() * per_second
    if (settings := recipe.segments).enabled:
        units = UnitNetwork(settings.units, settings.network.width)
        step = _step_seconds(units, torch.rand(1, STEREO.channels, STEREO.sample_rate), device)
        seconds += (
            sizes.clip(max=settings.sample_seconds).sum() * settings.network.fit.epochs * step
        )

    blocks = np.ceil(np.bincount(task.windows.file_index) / BLOCK_SECONDS).sum()
    weights = sum(
        4 * one.numel() for part in (network, pretrained.picture) for one in part.parameters()
    )
    cached = blocks * BLOCK_SECONDS * sum(map(_bytes_per_second, requests))
    cached += weights * stages * np.count_nonzero(sizes)
    nearest = next(one for one in (workspace.cache, *workspace.cache.parents) if one.exists())
    duration = f"{seconds / 3600:,.1f} h" if seconds > 5400 else f"{max(seconds / 60, 1):.0f} min"
    return (
        f"This needs about {cached / 1e9:,.2f} GB in the cache, where "
        f"{shutil.disk_usage(nearest).free / 1e9:,.0f} GB are free, and "
        f"{weights * stages * len(sizes) / 1e9:,.2f} GB for the run. Training steps will take "
        f"about {duration} on this {device.upper().replace('CUDA', 'GPU')}, besides decoding, "
        "augmentation and export, and less any that the cache holds."
    )


def _bytes_per_second(request: Request) -> float:
    if isinstance(request, SoundRequest):
        return 4 * request.channels * request.sample_rate
    return 3 * request.width * request.height * request.per_second


def _step_seconds(network: nn.Module, one_second: Tensor, device: Device) -> float:
    """Give the time of a forward and backward pass, for each second of a recording."""
    count = 32 if device == "cuda" else 4
    network = deepcopy(network).to(device).requires_grad_(True).eval()
    batch = torch.cat([one_second] * count).to(device)
    for _ in range(2):  # The first pass pays for choosing kernels.
        began = time.perf_counter()
        with autocast(device, training_dtype(device)):
            loss = network(batch).float().mean()
        loss.backward()
        loss.item()  # Waits for a GPU.
    return (time.perf_counter() - began) / count
