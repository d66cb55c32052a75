"""Nested cross-validation of any model that can be fitted on some rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from earsight.base.arrays import Ints
from earsight.base.digests import bytes_digest
from earsight.base.splits import Folds, inner_folds

Model = TypeVar("Model")

_MOST_INNER_FOLDS, _MERGED_FOLDS = 9, 5
"""With a validation fold for each of many test folds, the models would grow as their square."""


@dataclass(frozen=True, eq=False)
class CrossValidation(Generic[Model]):
    """Splits rows (blocks or seconds) by their recordings' folds, and fits each model only once.

    A test fold is scored by `model(train)`. Whatever is fitted on top of that model, such as its
    calibration, takes its data from `validation(train)`, and so never sees the test fold either.
    """

    folds: Folds
    file_index: Ints
    """Each row's recording."""
    fit: Callable[[Ints], Model]
    """Fits a model on the rows given."""
    _models: dict[str, Model] = field(default_factory=dict, init=False)

    def split(self, fold: int | None) -> tuple[Ints, Ints]:
        """Give the training rows and the test rows of a fold. With None, every row trains."""
        test = self.folds.fold[self.file_index] == (-1 if fold is None else fold)
        return np.flatnonzero(~test), np.flatnonzero(test)

    def model(self, rows: Ints) -> Model:
        """Give the model of these rows. Two test folds share the one that saw neither."""
        if (key := bytes_digest(rows.tobytes())) not in self._models:
            self._models[key] = self.fit(rows)
        return self._models[key]

    def validation(self, rows: Ints) -> Iterator[tuple[Model, Ints]]:
        """Yield each validation fold of `rows`, after the model of the others.

        A single row cannot be split, and yields nothing.
        """
        return ((self.model(train), unseen) for train, unseen in self._inner_splits(rows))

    def training_sets(self, folds: Iterable[int | None]) -> list[Ints]:
        """List the rows of every model that testing and validating these folds will fit."""
        outer = [self.split(fold)[0] for fold in folds]
        inner = [train for rows in outer for train, _ in self._inner_splits(rows)]
        return list({rows.tobytes(): rows for rows in outer + inner}.values())

    def _inner_splits(self, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
        file = self.file_index[rows]
        inner = inner_folds(self.folds.fold[file], self.folds.group[file])
        names, rank = np.unique(inner, return_inverse=True)
        inner = rank % _MERGED_FOLDS if len(names) > _MOST_INNER_FOLDS else rank
        for fold in np.unique(inner) if len(rows) > 1 else ():
            yield rows[inner != fold], rows[inner == fold]
