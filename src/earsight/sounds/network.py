"""Fit the compact network's members, each on its own blocks, from batches that they share."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from earsight.base.arrays import Bools
from earsight.base.clock import BLOCK_SECONDS
from earsight.networks.band_statistics import FRAMES_PER_SECOND
from earsight.networks.compact import CompactNetwork
from earsight.recipes.sounds_recipe import CompactNetworkSettings, SoundsRecipe
from earsight.sounds.batches import Batches
from earsight.sounds.negatives import Negatives
from earsight.sounds.training_set import TrainingSet, label_loss
from earsight.training.loop import fit_steps, seeded

_SOFTNESS = 3
_UNFAMILIAR_WEIGHT = 0.2
_REFERENCE_SECONDS = 500
"""The amount of labelled sound for which a recipe states the width and the steps."""


def size_for(data: TrainingSet, settings: CompactNetworkSettings) -> tuple[int, int]:
    """Give the width and the number of steps that the amount of labelled sound calls for."""
    labelled = ((data.weight > 0) | data.bag).any(axis=2)
    times = float(labelled.sum()) * BLOCK_SECONDS / labelled.shape[1] / _REFERENCE_SECONDS
    width = settings.width + 8 * max(round(settings.width * (times**0.17 - 1) / 8), 0)
    steps = round(settings.steps * max(min(times, times**0.5), 0.12))
    return min(width, settings.max_width), max(min(steps, settings.max_steps), 1)


def allowed_by_member(negatives: Negatives | None, members: int, classes: int) -> Tensor:
    """Give `Negatives.allowed` with a last row, which stands for no distractor."""
    none = torch.ones(members, 1, classes)
    return none if negatives is None else torch.cat([torch.from_numpy(negatives.allowed), none], 1)


def fit_network(
    data: TrainingSet,
    sees: Bools,
    negatives: Negatives | None,
    recipe: SoundsRecipe,
    seed: int,
) -> CompactNetwork:
    """Fit a member for each row of `sees`.

    Args:
        data: The features and labels.
        sees: `[member, block]`: the member trains on the block.
        negatives: The distractors, with a row for each member.
        recipe: The settings.
        seed: Decides the first weights and the mixtures.
    """
    sees_part, part = np.unique(sees, axis=1, return_inverse=True)
    members, classes = len(sees), data.target.shape[2]
    odds = torch.from_numpy(np.stack([data.odds(np.flatnonzero(own)) for own in sees]))[:, None]
    boost = odds.clamp(min=1) ** recipe.training.balance
    allowed = allowed_by_member(negatives, members, classes)

    def next_loss() -> Tensor:
        batch = batches.draw()
        outputs: Tensor = network(batch.clips)
        logits, unfamiliar = outputs[..., :-1], outputs[..., -1]
        weight = (torch.from_numpy(sees_part)[:, batch.part] * batch.weight)[..., None]
        weight = weight * allowed[:, batch.distractors].prod(dim=2)
        loss = (weight * label_loss(logits, batch.labels, batch.owner, boost, _SOFTNESS)).sum()
        weight = weight[:, batch.owner, None]
        strange = softplus(unfamiliar) - batch.synthetic[batch.owner, None] * unfamiliar
        return loss + _UNFAMILIAR_WEIGHT * (weight.amin(dim=3) * batch.heard * strange).sum()

    width, steps = size_for(data, recipe.network)
    rate = recipe.network.learning_rate * (recipe.network.width / width) ** 0.5
    # One thread, so that sums never depend on the number of cores.
    with seeded(seed, threads=1):
        batches = Batches(data, part, negatives.clips if negatives else None, recipe)
        network = CompactNetwork(
            members, width, classes + 1, recipe.window_seconds * FRAMES_PER_SECOND
        )
        network.last.bias.data[..., :classes] = -odds.log()
        network.last.bias.data[..., classes:] = -3
        fit_steps(network, next_loss, steps, rate, "Training the network")
    return network
