import numpy as np
import pytest

from earsight.base.splits import Folds
from earsight.training.cross_validation import CrossValidation


def test_no_model_sees_what_it_scores_and_none_is_fitted_twice():
    folds = Folds(np.arange(8), np.arange(8) % 4, tuple("abcd"))
    fitted = []

    def fit(rows):
        fitted.append(set(rows))
        return fitted[-1]

    models = CrossValidation(folds, np.repeat(np.arange(8), 3), fit)
    for train, test in map(models.split, range(4)):
        assert models.model(train) == set(range(24)) - set(test)
        inner = list(models.validation(train))
        assert sorted(row for _, rows in inner for row in rows) == train.tolist()
        assert all(seen == set(train) - set(rows) for seen, rows in inner)
    assert len(fitted) == 4 + 6
    assert [len(rows) for rows in models.split(None)] == [24, 0]


@pytest.mark.parametrize(("count", "most"), [(5, 16), (10, 56), (40, 246)])
def test_the_training_sets_are_listed_beforehand_and_grow_only_as_the_folds_do(count, most):
    folds = Folds(np.arange(count), np.arange(count), tuple(map(str, range(count))))
    fitted, tested = [], [*range(count), None]
    models = CrossValidation(folds, np.arange(count), lambda rows: fitted.append(tuple(rows)))
    listed = [tuple(rows) for rows in models.training_sets(tested)]
    assert not fitted and len(listed) <= most
    for train, _ in map(models.split, tested):
        models.model(train)
        assert sorted(row for _, rows in models.validation(train) for row in rows) == train.tolist()
    assert sorted(fitted) == sorted(listed)
