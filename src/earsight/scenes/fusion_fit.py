"""Fit the fusion's weights on validation folds, joined into changing scenes and given faults."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.scenes.classes import log_softmax
from earsight.scenes.fusion import Fusion, FusionWeights

EXCERPT_SECONDS = 60
_FITTED = FusionWeights._fields.index("repeated_frame")
_SPOILED, _MISSING = 0.3, 0.1
"""The shares of a faulty sequence's time in which one modality has each fault."""
_SECONDS_PER_OBSERVATION = 3 * BLOCK_SECONDS
"""Seconds of one block are much alike, and each is used about three times."""


class TrainingClip(NamedTuple):
    """Consecutive seconds, as heads that never saw them scored them. See `Fusion.probabilities`."""

    evidence: Floats
    known: Bools
    label: Ints
    """-1 where there is none."""
    starts: Bools

    def take(self, rows: Ints | slice) -> "TrainingClip":
        """Keep some seconds."""
        return TrainingClip(
            self.evidence[rows], self.known[rows], self.label[rows], self.starts[rows]
        )


class ValidationFold(NamedTuple):
    """One fold's excerpts, and the same heads' evidence about spoiled sound and frames."""

    excerpts: Sequence[TrainingClip]
    spoiled: Floats
    """`[second, modality, output]`, with NaN where there is none."""


def fit_fusion(
    folds: Sequence[ValidationFold], log_prior: Floats, *, smooth: bool, seed: int
) -> Fusion:
    """Minimise the log loss, under a unit Gaussian prior around the default weights."""
    rng, prior = np.random.default_rng(seed), np.array(FusionWeights()[:_FITTED], float)
    parts = [one for fold in folds if fold.excerpts for one in _sequences(fold, rng)]
    if not parts:
        return Fusion(FusionWeights(), log_prior, smooth)
    joined = _join(parts)
    # The last column is filled from the start. Columns are fused side by side.
    rows = np.resize(
        np.arange(len(joined.label)), (-(-len(joined.label) // EXCERPT_SECONDS), EXCERPT_SECONDS)
    )
    evidence, known, label, starts = joined.take(rows.T)
    counted = label >= 0

    def loss(weights: Floats) -> float:
        logits = Fusion(FusionWeights(*weights), log_prior, smooth).logits(evidence, known, starts)
        logs = np.take_along_axis(log_softmax(logits[counted]), label[counted, None], axis=1)
        return float(np.square(weights - prior).sum() / 2 - logs.sum() / _SECONDS_PER_OBSERVATION)

    bounds = np.c_[prior - 6, prior + 6]
    found = minimize(loss, prior, bounds=bounds, options={"maxiter": 15, "ftol": 1e-4, "eps": 1e-5})
    return Fusion(FusionWeights(*found.x.tolist()), log_prior, smooth)


def _sequences(fold: ValidationFold, rng: Generator) -> Iterator[TrainingClip]:
    """Yield the excerpts whole, and cut and joined at random; each with and without faults."""
    for faulty in (False, True):
        for cut in (False, True):
            order = [fold.excerpts[at] for at in rng.permutation(len(fold.excerpts))]
            sequence = _join([_cut(one, rng) for one in order] if cut else order)
            if cut:
                sequence.starts[1:] = False
            if faulty:
                _add_faults(sequence, fold.spoiled, rng)
            yield sequence


def _join(excerpts: Sequence[TrainingClip]) -> TrainingClip:
    columns: Iterator[Array] = map(np.concatenate, zip(*excerpts, strict=True))
    return TrainingClip(*columns)


def _cut(excerpt: TrainingClip, rng: Generator) -> TrainingClip:
    length = rng.integers(min(2, len(excerpt.label)), len(excerpt.label) + 1)
    start = rng.integers(len(excerpt.label) - length + 1)
    return excerpt.take(slice(start, start + length))


def _add_faults(sequence: TrainingClip, spoiled: Floats, rng: Generator) -> None:
    evidence, known, end = sequence.evidence, sequence.known, 0
    while end < len(known):
        span = slice(end, end := end + round(EXCERPT_SECONDS ** rng.random()))
        kind, modality = rng.random(), rng.integers(2)
        choices = spoiled[np.isfinite(spoiled[:, modality, 0]), modality]
        if kind < _SPOILED and len(choices):
            evidence[span, modality] = rng.choice(choices, len(known[span]))
        elif kind < _SPOILED + _MISSING:
            known[span, modality] = False
