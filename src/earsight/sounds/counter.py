"""Fit the counter's members, on real pass-bys and on composed roads."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from earsight.base.arrays import Bools, Ints
from earsight.networks.band_statistics import FRAMES_PER_SECOND, heard_frames, unpack
from earsight.networks.compact import CompactNetwork
from earsight.networks.counter import new_counter
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.sounds.batches import draw_distractors
from earsight.sounds.negatives import Negatives
from earsight.sounds.network import allowed_by_member, size_for
from earsight.sounds.pass_moments import FRAMES, PassMoments
from earsight.sounds.roads import Roads
from earsight.sounds.training_set import TrainingSet
from earsight.training.loop import fit_steps, seeded
from earsight.training.mixtures import gains, levelled, through_microphones

_REAL, _COMPOSED = 6, 16
"""The clips in a batch."""
_BATCHES_AT_ONCE = 4
_STEPS, _MOST_STEPS = 0.8, 3000
"""As a share of the compact network's."""
_WITH_DISTRACTOR, _CUT = 0.4, 0.15


def fit_counter(
    data: TrainingSet,
    taught: PassMoments,
    sees: Bools,
    negatives: Negatives | None,
    recipe: SoundsRecipe,
    seed: int,
) -> CompactNetwork:
    """Fit a member for each row of `sees`. The other arguments are as for `fit_network`."""
    sees_part, part = np.unique(sees, axis=1, return_inverse=True)
    members, classes = len(sees), data.target.shape[2]
    allowed = allowed_by_member(negatives, members, classes)[..., taught.columns]

    def next_loss() -> Tensor:
        clips, bells, parts, distractor = next(batches)
        logits: Tensor = counter(clips)[..., taught.columns]
        weight = torch.from_numpy(sees_part)[:, parts, None] * allowed[:, distractor]
        known = bells.isfinite() * heard_frames(clips)
        return (weight[:, :, None] * known * (softplus(logits) - bells.nan_to_num() * logits)).sum()

    # Composed roads take some learning, however little real sound there is.
    steps = max(size_for(data, recipe.network)[1], recipe.network.steps // 2)
    steps = min(round(_STEPS * steps), _MOST_STEPS)
    with seeded(seed, threads=1):
        batches = _batches(data, taught, part, negatives, recipe)
        counter = new_counter(members, classes)
        fit_steps(counter, next_loss, steps, recipe.network.learning_rate, "Training the counter")
    return counter


def _batches(
    data: TrainingSet,
    taught: PassMoments,
    part: Ints,
    negatives: Negatives | None,
    recipe: SoundsRecipe,
) -> Iterator[tuple[Tensor, ...]]:
    """Yield clips and their bells, with each one's part, and its distractor or -1."""
    roads = Roads(data, taught, part)
    watched = torch.from_numpy(np.flatnonzero(data.counted))
    real, count = _BATCHES_AT_ONCE * _REAL, _BATCHES_AT_ONCE * (_REAL + _COMPOSED)
    frames = torch.arange(FRAMES)
    while True:
        blocks = watched[torch.randint(len(watched), (count,))].numpy()
        parts = torch.from_numpy(part[blocks])
        clips = levelled(unpack(torch.from_numpy(data.features.bands.values[blocks[:real]])))
        bells = torch.from_numpy(taught.bells[blocks[:real]])
        clips[::3], bells[::3] = clips[::3].flip(1), bells[::3].flip(1)
        composed, own = roads.draw(parts[real:])
        distractor = torch.full((count,), -1)
        if negatives is not None:
            gain = gains(count - real, _WITH_DISTRACTOR, -15, 10)
            under, distractor[real:] = draw_distractors(negatives.clips, gain, FRAMES)
            composed += under
        clips, bells = torch.cat([clips, composed]), torch.cat([bells, own])
        length = torch.randint(FRAMES_PER_SECOND, FRAMES // 2, (count, 1))
        start = (torch.rand(count, 1) * (FRAMES - length)).long()
        kept = (frames >= start) & (frames < start + length) | (torch.rand(count, 1) >= _CUT)
        clips = clips * kept[..., None, None]
        clips = through_microphones(clips) if recipe.mixtures.microphones else clips
        drawn = clips, bells, parts, distractor
        for at in range(_BATCHES_AT_ONCE):
            yield tuple(one[at::_BATCHES_AT_ONCE] for one in drawn)
