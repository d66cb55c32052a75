"""One modality's head: evidence for each scene, and for whether the second is usable at all."""

import math

import numpy as np
import torch
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.recipes.training import HeadSettings
from earsight.training.embeddings import Blocks
from earsight.training.heads import Head, block_views, run_in_batches
from earsight.training.loop import fit, seeded

_PENALTY = {"sound": 0.06, "picture": 0.25}
"""Times the root of the number of seconds. A scene's frames are more alike than its sounds."""
_USABLE_PENALTY = 0.02
_MOST_SECONDS = 30_000
"""Shared among the classes. It bounds a fit's time and memory; neighbouring seconds add little."""
_CLEAN_BLOCKS = 100
_MARGIN = 9
"""The target of the true class, over the others'. It brings the outputs near to logits."""
_WIDEST_PRIOR = 30
_FLOOR = 10
"""In median variances. Only dimensions far above it are scaled down: the faint ones are noise."""


class RidgeHead(nn.Module):
    """`[..., dimension]` to `[..., class]`: linear in the embedding's direction from the mean."""

    def __init__(self, rows: Floats, label: Ints, classes: int, penalty: float) -> None:
        """Regress the classes, all weighed alike, on `[row, dimension]`, which is overwritten."""
        super().__init__()
        weight = len(label) / classes / np.bincount(label)[label].astype(np.float32)
        rows -= (centre := weight @ rows / weight.sum())
        variance = np.einsum("rd,rd->d", rows, rows) / len(rows)
        rows *= (scale := 1 / np.sqrt(variance + _FLOOR * np.median(variance) + 1e-6))
        rows /= np.sqrt(np.vecdot(rows, rows) + 1e-12)[:, None]
        ridge = Ridge(penalty * math.sqrt(len(rows)), copy_X=False, solver="cholesky")
        with threadpool_limits(1):  # So that the result does not depend on the cores.
            ridge.fit(rows, _MARGIN * np.eye(classes, dtype=np.float32)[label], weight)
        self.centre, self.scale, self.weight, self.bias = (
            nn.Buffer(torch.tensor(one).float())
            for one in (centre, scale, ridge.coef_.T.copy(), ridge.intercept_)
        )

    def forward(self, embeddings: Tensor) -> Tensor:
        return normalize((embeddings - self.centre) * self.scale, dim=-1) @ self.weight + self.bias


class SceneHead(nn.Module):
    """`[block, second, dimension]` to `[block, second, class + 1]`, as `Fusion` takes it."""

    def __init__(self, scenes: nn.Module, usable: nn.Module) -> None:
        super().__init__()
        self.scenes, self.usable = scenes, usable

    def forward(self, embeddings: Tensor) -> Tensor:
        return torch.cat([self.scenes(embeddings), self.usable(embeddings).diff()], dim=2)


def evidence_of(head: nn.Module, embeddings: Blocks, blocks: Ints, classes: int) -> Floats:
    """Run a head on some blocks, reading a few at a time."""
    return run_in_batches(head, embeddings, blocks, (BLOCK_SECONDS, classes + 1))


def fit_scene_head(
    modality: str,
    embeddings: Blocks,
    blocks: Ints,
    known: Bools,
    label: Ints,
    spoiled: Array,
    classes: int,
    settings: HeadSettings,
    seed: int,
) -> SceneHead:
    """Fit on `blocks`, whose seconds have `known` and `label`, and on `spoiled` embeddings."""
    label = np.where(known, label, -1)
    scenes: nn.Module
    if settings.hidden:
        labelled = (label >= 0).any(axis=1)
        scenes = _fit_layers(embeddings, blocks[labelled], label[labelled], classes, settings, seed)
    else:
        penalty = _PENALTY[modality] / (settings.prior or _WIDEST_PRIOR) ** 2
        scenes = RidgeHead(*_sample(embeddings, blocks, label, classes), classes, penalty)
    some = slice(None, None, -(-len(blocks) // _CLEAN_BLOCKS))
    clean = embeddings[blocks[some]][known[some]]
    both = np.concatenate([clean, *spoiled], dtype=np.float32)
    usable = (np.arange(len(both)) < len(clean)).astype(int)
    return SceneHead(scenes, RidgeHead(both, usable, 2, _USABLE_PENALTY))


def log_frequencies(label: Ints, classes: int) -> Floats:
    """Give the log of each class's count of seconds, from one so that none is impossible."""
    return np.log(np.bincount(label[label >= 0], minlength=classes) + 1, dtype=np.float32)


def _sample(embeddings: Blocks, blocks: Ints, label: Ints, classes: int) -> tuple[Floats, Ints]:
    """Read the labelled seconds, and of a class that has too many, a sample."""
    taken, rng = np.zeros(label.shape, bool), np.random.default_rng(0)
    for one in range(classes):
        taken.flat[rng.permutation(np.flatnonzero(label == one))[: _MOST_SECONDS // classes]] = True
    rows = [embeddings[blocks[[at]]][0, taken[at]] for at in np.flatnonzero(taken.any(axis=1))]
    return np.concatenate(rows, dtype=np.float32), label[taken]


def _fit_layers(
    embeddings: Blocks, blocks: Ints, label: Ints, classes: int, settings: HeadSettings, seed: int
) -> Head:
    """The frequencies are added to the logits in training only, so the head learns without them."""
    log_prior, target = torch.tensor(log_frequencies(label, classes)), torch.tensor(label)

    def loss_of(rows: Ints) -> Tensor:
        logits = head(torch.from_numpy(embeddings[blocks[rows]])).flatten(0, 1) + log_prior
        loss = cross_entropy(logits, target[rows].flatten(), ignore_index=-1, reduction="sum")
        return loss / len(rows) + head.penalty() / len(blocks)

    with seeded(seed, threads=1):
        head = Head(embeddings, blocks, block_views(1, context=False), classes, settings)
        fit(head, loss_of, len(blocks), settings.fit, seed)
    return head
