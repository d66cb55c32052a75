"""The compact network as a second opinion on the sound, from each second's band statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from earsight.base.arrays import Array, Bools, Ints
from earsight.extract.sampling import evenly
from earsight.networks.band_statistics import FRAMES_PER_SECOND, PACKED_SIZE, unpack
from earsight.networks.compact import CompactNetwork
from earsight.recipes.scenes_recipe import SceneNetworkSettings
from earsight.training.embeddings import Blocks
from earsight.training.loop import fit_steps, seeded
from earsight.training.mixtures import levelled, through_microphones

_DILATIONS = (1, 2)
"""A second has only five frames."""
_BATCH_SECONDS, _LEARNING_RATE, _LABEL_SMOOTHING = 96, 0.007, 0.1
_REFERENCE_SECONDS = 800
"""The amount of labelled sound for which a recipe states the steps."""
_MOST_BLOCKS, _MOST_MEMBERS = 10_000, 32
"""These bound the memory. Five folds need 16 members; further ones are fitted in turn."""


@dataclass(frozen=True)
class WithoutBands:
    """The encoder's part of embeddings that end in band statistics."""

    values: Blocks

    def __getitem__(self, blocks: Ints, /) -> Array:
        return self.values[blocks][..., :-PACKED_SIZE]


class WithNetwork(nn.Module):
    """A `SceneHead` whose logits are averaged with the network's. It reads both their inputs."""

    def __init__(self, head: nn.Module, network: CompactNetwork, share: float) -> None:
        super().__init__()
        self.head, self.network, self.share = head, network, nn.Buffer(torch.tensor([share]))

    def forward(self, embeddings: Tensor) -> Tensor:
        evidence = self.head(embeddings[..., :-PACKED_SIZE])
        logits = evidence[..., :-1]
        seconds = unpack(embeddings[..., -PACKED_SIZE:].flatten(0, 1))
        own = self.network(seconds).view(logits.shape)
        return torch.cat([logits + self.share * (own - logits), evidence[..., -1:]], dim=2)


def fit_networks(
    embeddings: Blocks,
    label: Ints,
    training_sets: Sequence[Ints],
    classes: int,
    settings: SceneNetworkSettings,
    seed: int,
) -> dict[bytes, CompactNetwork]:
    """Fit a network to each set of blocks, from batches that they share.

    Which seconds are drawn does not depend on their classes, so no network learns from another's.

    Args:
        embeddings: They end in band statistics.
        label: `[block, second]`, with -1 where there is no label or no sound.

    Returns:
        The networks by their blocks' bytes. A set with no label has none.
    """
    sets = [own for own in training_sets if (label[own] >= 0).any()]
    if not sets:
        return {}
    blocks = np.unique(np.concatenate(sets))
    blocks = blocks[(label[blocks] >= 0).any(axis=1)]
    blocks = blocks[evenly(len(blocks), _MOST_BLOCKS)]
    labelled = label[blocks] >= 0
    rows = (embeddings[blocks[[at]]][0, own, -PACKED_SIZE:] for at, own in enumerate(labelled))
    bands, target = torch.from_numpy(np.concatenate([*rows])), label[blocks][labelled]
    block, found = blocks.repeat(labelled.sum(axis=1)), dict[bytes, CompactNetwork]()
    for first in range(0, len(sets), _MOST_MEMBERS):
        some = sets[first : first + _MOST_MEMBERS]
        sees = np.stack([np.isin(block, own) for own in some])
        network = _fit_members(bands, target, sees, classes, settings, seed)
        found |= {own.tobytes(): network.select([member]) for member, own in enumerate(some)}
    return found


def _fit_members(
    bands: Tensor,
    target: Ints,
    sees: Bools,
    classes: int,
    settings: SceneNetworkSettings,
    seed: int,
) -> CompactNetwork:
    """Fit to each second's packed statistics and class. `sees` is `[member, second]`."""
    weight = sees.astype(np.float32)
    for own in weight:  # All classes weigh alike, so that the logits hold no prior.
        own *= own.sum() / classes / np.bincount(target, own).clip(min=1)[target]

    def next_loss() -> Tensor:
        drawn = torch.randint(len(bands), (_BATCH_SECONDS,)).numpy()
        logits = network(through_microphones(levelled(unpack(bands[drawn]))))[:, :, 0].mT
        truth = torch.from_numpy(target[drawn]).long().expand(len(sees), -1)
        losses = cross_entropy(logits, truth, reduction="none", label_smoothing=_LABEL_SMOOTHING)
        return (losses * torch.from_numpy(weight[:, drawn])).sum()

    steps = max(round(settings.steps * (len(bands) / _REFERENCE_SECONDS) ** 0.5), 1)
    with seeded(seed, threads=1):
        network = CompactNetwork(
            len(sees), settings.width, classes, FRAMES_PER_SECOND, dilations=_DILATIONS
        )
        fit_steps(network, next_loss, steps, _LEARNING_RATE, "Training the network")
    return network
