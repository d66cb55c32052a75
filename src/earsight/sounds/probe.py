"""A cheap stand-in for the classifier, which guides watching: ridge regression on band statistics.

Its inputs are a second's features, those around it, and a fixed random hidden layer on both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from earsight.base.arrays import Array, Bools, Floats, Ints
from earsight.base.progress import track
from earsight.extract.chunks import Chunk
from earsight.extract.embeddings import SoundEmbedder
from earsight.extract.extraction import Extraction
from earsight.metrics.tagging import average_precision
from earsight.networks.band_statistics import FRAMES_PER_SECOND, unpack
from earsight.networks.compact import Features
from earsight.tables.scores import DECISION_POINT

_LEVELS, _QUIET = 12, 0.2
"""The level is taken in this many bands, above this quantile of its chunk."""
_WIDTH, _HIDDEN, _RIDGE = Features.size // 2 + _LEVELS, 240, 3000
_AROUND = ((0,), (-2, -1), (1, 2))
"""The seconds whose means are a second's inputs."""
_SECONDS_AT_ONCE = 20_000
_LEAST_SECONDS, _LEAST_STRETCHES = 20, 3
"""A class is measured once the test has so many positives, in so many stretches, and negatives."""


@dataclass(frozen=True, eq=False)
class Listened:
    """Every second of some stretches, end to end."""

    stretches: Sequence[Chunk]
    values: Array
    """float16 `[second, feature]`, standardised."""
    audible: Bools
    stretch_index: Ints

    @classmethod
    def of(
        cls, extraction: Extraction, bands: SoundEmbedder, stretches: Sequence[Chunk]
    ) -> "Listened":
        """Sum the cached band statistics up, for all the stretches of some recordings."""
        stretch_index = np.repeat(
            np.arange(len(stretches)), [stretch.seconds for stretch in stretches]
        )
        values, audible = np.zeros((len(stretch_index), _WIDTH), np.float16), stretch_index < 0
        features, at, moments = Features(), 0, np.zeros((2, _WIDTH))
        chunks = list(dict.fromkeys(stretch.whole for stretch in stretches))
        for chunk in track(chunks, "Summing up the sound"):
            arrays, rows = extraction.read(bands, chunk), slice(at, at := at + chunk.seconds)
            audible[rows] = heard = arrays["known"] & ~arrays["silent"]
            if heard.any():
                values[rows][heard] = own = _against_usual(features, arrays["embedding"], heard)
                moments += own.sum(axis=0), (own**2).sum(axis=0)
        mean, square = moments / max(audible.sum(), 1)
        values -= mean.astype(np.float16)
        values /= np.sqrt(square - mean**2 + 1e-4).astype(np.float16)
        values[~audible] = 0
        return cls(stretches, values, audible, stretch_index)

    @property
    def first_second(self) -> Ints:
        """Where each stretch begins."""
        return np.searchsorted(self.stretch_index, np.arange(len(self.stretches)))

    def inputs(self, seconds: Ints) -> Tensor:
        """Give the probe's `[second, input]`."""
        near = [self.values.take(seconds[:, None] + own, axis=0, mode="clip") for own in _AROUND]
        plain = torch.cat([torch.from_numpy(one).float().mean(dim=1) for one in near], dim=1)
        weights = np.random.default_rng(0).standard_normal((plain.shape[1], _HIDDEN), np.float32)
        hidden = (plain @ torch.from_numpy(weights) * 2 / plain.shape[1] ** 0.5).relu()
        return torch.cat([plain, hidden, torch.full((len(plain), 1), 10.0)], dim=1)


@dataclass(frozen=True, eq=False)
class Probe:
    """What the labels so far teach, and how that has grown."""

    scores: Floats
    """`[second, class]`, fitted to all of them: roughly the chance of a positive."""
    curve: Floats
    """`[round, class]`: held-out AP on the test, when taught the rounds up to that one, or NaN."""

    @classmethod
    def fit(
        cls,
        listened: Listened,
        labels: Floats,
        round_of: Ints,
        fold: Ints,
        test: Bools,
        rounds: int,
    ) -> "Probe":
        """Fit to `[second, class]` labels. `round_of`, `fold` and `test` go by stretch.

        Every round is measured on the same seconds, so that their differences mean something.
        """
        rows = np.flatnonzero(listened.audible & np.isfinite(labels).any(axis=1))
        inputs, stretch = listened.inputs(rows), listened.stretch_index[rows]
        weights = torch.zeros(inputs.shape[1], labels.shape[1])
        curve = np.full((rounds, labels.shape[1]), np.nan)
        for column, label in enumerate(labels[rows].T):
            known = np.flatnonzero(np.isfinite(label))
            positive, own = label[known] >= DECISION_POINT, stretch[known]
            if not positive.any():
                continue
            weights[:, column], held_out = _cross_validate(
                inputs[known], positive, round_of[own], fold[own], rounds
            )
            truth, where = positive[test[own]], own[test[own]]
            enough = min(truth.sum(), (~truth).sum()) >= _LEAST_SECONDS
            if enough and len(np.unique(where[truth])) >= _LEAST_STRETCHES:
                curve[:, column] = [average_precision(truth, one[test[own]]) for one in held_out]
        parts = np.array_split(np.arange(len(labels)), len(labels) // _SECONDS_AT_ONCE + 1)
        scores = np.concatenate([(listened.inputs(part) @ weights).numpy() for part in parts])
        return cls(scores.clip(0, 1) * listened.audible[:, None], curve)


def _against_usual(features: Features, packed: Array, heard: Bools) -> Floats:
    """Give the compact network's features and the levels of one chunk's `heard` seconds.

    Each is set against what is usual in the chunk. From a few sites, a model this small would
    otherwise learn which of them are busy.
    """
    statistics = unpack(torch.tensor(packed)[None])
    own, level = (
        frames.reshape(len(heard), FRAMES_PER_SECOND, width, -1).mean(dim=(1, 3)).numpy()[heard]
        for frames, width in (
            (features(statistics), _WIDTH - _LEVELS),
            (statistics[:, :, 0].clamp(min=1e-13).log(), _LEVELS),
        )
    )
    return np.hstack([own - np.median(own, axis=0), level - np.quantile(level, _QUIET, axis=0)])


def _cross_validate(
    inputs: Tensor, positive: Bools, round_of: Ints, fold: Ints, rounds: int
) -> tuple[Tensor, Floats]:
    """Give the weights for all rows, and `[round, row]` scores from the other folds' rows."""
    folds, fold = np.unique(fold, return_inverse=True)
    joined = torch.cat([inputs, torch.from_numpy(positive).float()[:, None]], dim=1)
    products = torch.zeros(len(folds), joined.shape[1], joined.shape[1], dtype=torch.float64)
    held_out = np.zeros((rounds, len(fold)), np.float32)

    def solve(product: Tensor) -> Tensor:
        ridge = _RIDGE * torch.eye(len(product) - 1)
        weights: Tensor = torch.linalg.solve(product[:-1, :-1] + ridge, product[:-1, -1])
        return weights.float()

    for number in range(rounds):
        for at, product in enumerate(products):
            new = joined[np.flatnonzero((fold == at) & (round_of == number))]
            product += new.T @ new
        total = products.sum(dim=0)
        for at, product in enumerate(products):
            held_out[number, fold == at] = (inputs @ solve(total - product)).numpy()[fold == at]
    return solve(total), held_out
