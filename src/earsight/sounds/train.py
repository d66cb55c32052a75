"""Train the classifier, and score every window with a copy that never saw its site."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch

from earsight.base.arrays import Bools, Floats
from earsight.base.progress import progress, track
from earsight.base.splits import Folds
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.sounds.class_fits import ENOUGH_BLOCKS, USUAL_HEAD_SHARE, fit_class
from earsight.sounds.classifier import Classifier, Experts, apply_to_blocks
from earsight.sounds.counter import fit_counter
from earsight.sounds.distractors import EXCERPT_SECONDS, Distractors
from earsight.sounds.features import BlockFeatures
from earsight.sounds.head import SlidingHead, fit_head
from earsight.sounds.near_road import NearRoad
from earsight.sounds.negatives import Negatives, choose_negatives
from earsight.sounds.network import fit_network
from earsight.sounds.pass_moments import pass_moments
from earsight.sounds.plan import Plan
from earsight.sounds.targets import Targets
from earsight.sounds.training_set import TrainingSet
from earsight.tables.scores import DECISION_POINT, Scores
from earsight.training.loop import seeded

_HEAD_BLOCKS, _VALIDATION_BLOCKS = 15_000, 3000
"""Of a long corpus, a sample of this size fits each head, and serves as each validation fold."""
_FAMILIAR = 0.99
"""At least this share of held-out real windows is not marked as unfamiliar."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What models that had not seen a window's site say of it. NaN where there is no such model."""

    scores: Scores
    unfamiliar: Floats
    passes: Floats
    """`[window, class]`. NaN for a class that is not counted."""
    classifiers: tuple[Classifier, ...]
    """The model of each fold, if there are several folds."""

    @property
    def counted(self) -> Bools:
        """`[class]`: its pass-bys are counted."""
        return np.asarray(np.isfinite(self.passes).any(axis=0))


def train_classifier(
    features: BlockFeatures,
    targets: Targets,
    folds: Folds,
    distractors: Distractors | None,
    recipe: SoundsRecipe,
    seed: int,
) -> tuple[Classifier, HeldOut]:
    """Give the classifier fitted to everything, and the held-out results."""
    data, window = TrainingSet.of(features, targets, recipe), recipe.window_seconds
    plan = Plan(folds, features.file_index, recipe)
    shares = _head_shares(data, targets, recipe)
    negatives = choose_negatives(data, distractors, plan) if distractors else None
    has_network, has_head = recipe.head.share != 1, any(share != 0 for share in shares)
    trust = np.where(targets.from_video, 1, recipe.training.human_only_weight)

    def negatives_of(sets: int | list[int]) -> Negatives | None:
        return negatives.of(sets) if negatives else None

    network, counter, heads = None, None, list[SlidingHead]()
    if has_network:
        sees = np.array([plan.blocks[at] for at in plan.members])
        network = fit_network(data, sees, negatives_of(plan.members), recipe, seed)
        if data.counted.any() and len((taught := pass_moments(data)).moments):
            counter = fit_counter(data, taught, sees, negatives_of(plan.members), recipe, seed)
    for at, own in enumerate(track(plan.blocks, "Training heads") if has_head else ()):
        blocks = data.sample(own, _HEAD_BLOCKS)
        heads.append(fit_head(data, blocks, trust, negatives_of(at), recipe, seed))

    @cache
    def experts(at: int) -> Experts:
        own = [one and one.select(plan.members_of(at)) for one in (network, counter)]
        return Experts(own[0], heads[at] if heads else None, own[1])

    unbiased = data.unbiased(targets, recipe)
    heard = taught.passes if counter else np.nan
    unbiased = replace(unbiased, passes=unbiased.passes * 0 + heard)

    def classifier(at: int) -> Classifier:
        return _calibrated(unbiased, experts, plan, at, negatives_of(at), shares, window)

    shapes = data.target.shape, data.audible.shape, data.target.shape
    held_out = [np.full(shape, np.nan, np.float32) for shape in shapes]
    with seeded(seed, threads=1), progress("Validating", None):
        models = [classifier(at) for at in plan.tested]
        for model, at in zip(models, plan.tested, strict=True):
            test = np.flatnonzero(~plan.blocks[at] & features.bands.known.any(axis=1))
            outputs = apply_to_blocks(model, features, test, window) if len(test) else []
            for array, output in zip(held_out, outputs, strict=False):
                array[test] = output
        final = classifier(plan.final)
    windows = targets.labels.windows
    values, unfamiliar, passes = (features.by_window(one, windows, window) for one in held_out)
    passes[:, [not fit.passes_from for fit in final.fits]] = np.nan
    if counter:
        level = features.by_window(taught.level, windows, window)
        for rows in map(windows.rows_of, range(len(windows.files))):
            passes[rows] = NearRoad().settle(passes[rows], level[rows])
    scores = Scores(windows, targets.labels.classes, values)
    return final, HeldOut(scores, unfamiliar, passes, tuple(models))


def _head_shares(data: TrainingSet, targets: Targets, recipe: SoundsRecipe) -> list[float | None]:
    """Give each class the head's share, or None where held-out scores must decide."""
    if recipe.head.share != "auto":
        return [recipe.head.share] * len(targets.labels.classes)
    graded = targets.from_video & ~targets.intermittent
    enough = (data.target >= DECISION_POINT).any(axis=1).sum(axis=0) >= ENOUGH_BLOCKS
    return [
        (None if can_win else 0) if one else USUAL_HEAD_SHARE
        for one, can_win in zip(graded, enough, strict=True)
    ]


def _calibrated(
    data: TrainingSet,
    experts: Callable[[int], Experts],
    plan: Plan,
    at: int,
    negatives: Negatives | None,
    shares: list[float | None],
    window: int,
) -> Classifier:
    """Calibrate a training set's experts on what its validation sets' experts had not seen."""
    blocks, outputs = [], []
    for other in plan.validation[at]:
        if len(unseen := data.sample(plan.blocks[at] & ~plan.blocks[other], _VALIDATION_BLOCKS)):
            blocks.append(unseen)
            outputs.append(apply_to_blocks(experts(other), data.features, unseen, window))
    validation, none = np.concatenate([np.empty(0, int), *blocks]), data.target[:0]
    outputs = outputs or [[none, none, none[:, :, None], none[..., 0]]]
    *held_out, unfamiliar = map(np.concatenate, zip(*outputs, strict=True))

    own = experts(at)
    alarms, negative = np.empty((2, 0, 0, len(shares))), np.empty((0, len(shares)), bool)
    if negatives is not None:
        alarms = np.stack(_score_excerpts(own, negatives.clips, window)[:2])
        negative = negatives.allowed[negatives.clips.excerpts]
    fits = [
        fit_class(
            data,
            column,
            validation,
            [one[..., column] for one in held_out],
            alarms[:, negative[:, column], :, column].swapaxes(0, 1),
            share,
        )
        for column, share in enumerate(shares)
    ]
    usual = unfamiliar[data.audible[validation]]
    return Classifier(own, fits, max(np.quantile(usual, _FAMILIAR) if usual.size else 0, 0), window)


@torch.no_grad()
def _score_excerpts(model: torch.nn.Module, distractors: Distractors, window: int) -> list[Floats]:
    """Give a model's outputs for the distractors' excerpts, as `[excerpt, window, ...]`."""
    bands, embeddings = (
        None
        if values is None
        else torch.nn.functional.pad(
            torch.tensor(values[:, :EXCERPT_SECONDS]).float(), (0, 0, 0, -EXCERPT_SECONDS % window)
        )
        for values in (distractors.bands[distractors.excerpts], distractors.embeddings)
    )
    return [output.numpy() for output in model(bands, embeddings)]
