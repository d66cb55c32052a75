"""Labels arranged by block, and the loss that both the network and the head minimise."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.sounds.features import BlockFeatures
from earsight.sounds.targets import Targets
from earsight.tables.scores import DECISION_POINT

_STREAM = 0.15
"""The least target in steady traffic. Left unknown, it teaches that any distant road is a vehicle
passing; as a plain negative, that traffic is not traffic."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Features and their labels. Arrays are `[block, window, class]` unless they say otherwise."""

    features: BlockFeatures
    audible: Bools
    """`[block, window]`."""
    target: Floats
    """NaN for unknown."""
    weight: Floats
    """Of each window's own label: 0 where it is unknown or in a bag."""
    bag: Bools
    """The sound is in at least one of these windows of the block, or of a tagged recording."""
    passes: Floats
    """The number of pass-bys, or NaN."""
    human: Bools
    representative: Bools
    """These two are as in `Targets`."""
    weak: Floats
    """`[file, class]`."""

    @classmethod
    def of(cls, features: BlockFeatures, targets: Targets, recipe: SoundsRecipe) -> "TrainingSet":
        """Arrange each window's labels by block, as the features are, and weigh them."""
        windows, values = targets.labels.windows, targets.labels.values.astype(np.float32)
        values = np.where(np.isnan(values), targets.stream.clip(min=_STREAM), values)
        known, silent = features.hearing(windows, recipe.window_seconds)

        def by_block(rows: Array, fill: float) -> Array:
            return features.by_block(rows, windows, recipe.window_seconds, fill)

        in_view = targets.intermittent & ~targets.human & (values >= DECISION_POINT)
        bag = (in_view | (targets.weak == 1)[windows.file_index]) & (known & ~silent)[:, None]
        # Beside a dog in view, a score just under 0.5 says little about barking.
        doubtful = targets.intermittent & ~targets.human & (values >= DECISION_POINT / 2)
        trust = np.where(targets.from_video, recipe.training.human_weight, 1)
        weight = np.where(targets.human, trust, 1) * ~np.isnan(values) * ~doubtful
        return cls(
            features,
            audible=by_block(known & ~silent, False),
            target=by_block(values, np.nan),
            weight=by_block(weight.astype(np.float32), 0),
            bag=by_block(bag, False),
            passes=by_block(targets.passes, np.nan),
            human=by_block(targets.human, False),
            representative=by_block(targets.representative, False),
            weak=targets.weak,
        )

    def unbiased(self, targets: Targets, recipe: SoundsRecipe) -> "TrainingSet":
        """Give the set without what `targets` say was picked, which must calibrate nothing."""
        if not targets.picked.any():
            return self
        data, picked = (
            self.of(self.features, targets.unbiased(), recipe),
            np.asarray(targets.picked.all(axis=1)),
        )
        picked = self.features.by_block(
            picked, targets.labels.windows, recipe.window_seconds, False
        )
        return replace(data, audible=data.audible & ~picked)

    @property
    def file_index(self) -> Ints:
        """Each block's recording."""
        return self.features.file_index

    @property
    def counted(self) -> Bools:
        """`[block]`: something is known of its pass-bys."""
        return np.asarray(np.isfinite(self.passes).any(axis=(1, 2)))

    def sample(self, among: Bools, about: int) -> Ints:
        """Give an even sample of some blocks, audible if any are, with all people's labels."""
        audible = among & self.audible.any(axis=1)
        blocks = np.flatnonzero(audible if audible.any() else among)
        kept = self.human[blocks].any(axis=(1, 2)) | (self.weak[self.file_index[blocks]] == 1).any(
            axis=1
        )
        return np.compress(
            kept | (np.arange(len(blocks)) % (len(blocks) // about + 1) == 0), blocks
        )

    def examples(self, blocks: Ints, part: Ints | None = None) -> tuple[Ints, Ints]:
        """Give where each example starts in `blocks`, and its length.

        An example is a block, or all the blocks of a recording whose label is somewhere in it.
        None reaches from one `part` into another.
        """
        file = self.file_index[blocks]
        new = ~(self.weak == 1).any(axis=1)[file] | (np.diff(file, prepend=-1) != 0)
        starts = np.flatnonzero(new if part is None else new | (np.diff(part, prepend=-1) != 0))
        return starts, np.diff(starts, append=len(blocks))

    def masses(self, blocks: Ints) -> tuple[Floats, Floats]:
        """Give `[block, class]`: the weight of the positive labels, and of the negative ones."""
        weight, target = self.weight[blocks], np.nan_to_num(self.target[blocks])
        lengths = self.examples(blocks)[1]
        bags = self.bag[blocks].sum(axis=1) / np.repeat(lengths, lengths)[:, None]
        return (weight * target).sum(axis=1) + bags, (weight * (1 - target)).sum(axis=1)

    def odds(self, blocks: Ints) -> Floats:
        """Give each class's negatives per positive."""
        positive, negative = (mass.sum(axis=0) + 1 for mass in self.masses(blocks))
        return np.asarray(negative / positive, np.float32)

    def labels(self, blocks: Ints) -> Tensor:
        """Give `[block, window, 3, class]`: the weights of yes and of no, and the bags."""
        weight, target = self.weight[blocks], np.nan_to_num(self.target[blocks])
        parts = [weight * target, weight * (1 - target), self.bag[blocks]]
        return torch.from_numpy(np.stack(parts, axis=2, dtype=np.float32))


def label_loss(
    logits: Tensor, labels: Tensor, owner: Tensor, boost: Tensor, softness: float
) -> Tensor:
    """Give the cross-entropy of each example, as `[member, example, class]`.

    Args:
        logits: `[member, block, window, class]`.
        labels: From `TrainingSet.labels`.
        owner: Each block's example, in rising order.
        boost: `[member, 1, class]`: the weight of positives.
        softness: A bag's logit is a soft maximum, in which logits this far apart weigh e to 1.
    """
    yes, no, bag = labels.unbind(dim=2)

    def total(values: Tensor) -> Tensor:
        by_block = values.sum(dim=-2)
        shape = (*by_block.shape[:-2], int(owner[-1]) + 1, by_block.shape[-1])
        return by_block.new_zeros(shape).index_add(-2, owner, by_block)

    missed = total(yes * softplus(-logits))
    if bag.any():
        size = total(bag)
        odds = total(bag * (logits / softness).clamp(-60, 60).exp()) / size.clamp(min=1)
        # A bag weighs as much as its windows would, up to a block of them.
        weight = size.clamp(max=bag.shape[1])
        missed = missed + weight * softplus(-softness * odds.clamp(min=1e-30).log())
    return boost * missed + total(no * softplus(logits))
