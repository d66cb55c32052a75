"""The error of held-out counts."""

from pathlib import Path

import numpy as np
import pytest

from earsight.runs.description import ClassDescription, SoundDescription
from earsight.sounds.count_errors import count_errors, held_out_events
from earsight.sounds.targets import Targets
from earsight.sounds.train import HeldOut
from earsight.tables.scores import Scores, Windows


def test_a_counter_that_misses_every_other_car_has_a_ratio_of_two():
    windows = Windows.tile([Path(f"/{site}.wav") for site in range(8)], [60] * 8)
    true = np.repeat((np.arange(480) % 10 == 4)[:, None], 2, axis=1).astype(np.float32)
    found = true * np.c_[np.arange(480) % 20 < 10, np.ones(480)]
    true[:60] = np.nan
    labels, nobody = Scores(windows, ("car", "horn"), true), np.zeros(true.shape, bool)
    passes = true * [1, np.nan]
    targets = Targets(
        labels, nobody, nobody, np.full((8, 2), np.nan), nobody[0], passes, passes * np.nan, nobody
    )
    unseen = HeldOut(Scores(windows, labels.classes, found), np.zeros(480), found * [1, np.nan], ())
    events = held_out_events(unseen)
    assert [(events.label == name).sum() for name in labels.classes] == [24, 48]
    errors = count_errors(events, unseen, targets, np.arange(8))
    assert errors["car"].ratio == pytest.approx((1, 2))
    assert errors["car"].against == "pass-bys in the video"
    assert errors["car"].interval(100, 3600) == (92, 208)
    assert errors["horn"].interval(100, 3600) == (93, 107)
    classes = {name: ClassDescription(count_error=errors[name], passes_by=True) for name in errors}
    [warning] = SoundDescription(classes=classes).warnings()
    assert "car" in warning and "1.0 to 2.0 pass-bys in the video" in warning
