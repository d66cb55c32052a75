"""Doubtful pass-bys, against the level of the sure ones before them."""

import numpy as np
import pytest

from earsight.sounds.near_road import DOUBTFUL, NearRoad
from earsight.sounds.prediction import Prediction
from earsight.tables.scores import Scores

# What the graph gave, the level, and what is counted.
ROAD = [
    (DOUBTFUL, -60, 1),
    (1, -30, 1),
    (0, -50, 0),
    (DOUBTFUL, -45, 0),
    (DOUBTFUL, -36, 1),
    (1, -31, 1),
    (1, -5, 1),
    (DOUBTFUL, -36, 1),
    (1, -60, 1),
    # A window of several seconds may hold both kinds.
    (1 + DOUBTFUL, -45, 2),
    (2 * DOUBTFUL, -60, 0),
]


@pytest.mark.parametrize("pieces", [1, 4, len(ROAD)])
def test_only_faint_doubtful_ones_are_left_out_and_one_loud_truck_hides_none(pieces):
    road, parts = NearRoad(), np.array_split(np.array(ROAD, np.float32), pieces)
    settled = np.concatenate([road.settle(one[:, :1] * [1, np.nan], one[:, 1]) for one in parts])
    assert settled[:, 0].tolist() == [counted for *_, counted in ROAD]
    assert np.isnan(settled[:, 1]).all()


@pytest.mark.parametrize(
    ("decided", "threshold", "starts"),
    [(True, 0.5, [1, 4]), (True, 0.6, [4]), (False, 0.5, [4])],
)
def test_a_decided_pass_by_needs_only_a_raised_threshold(decided, threshold, starts):
    values = np.array([[0.1, 0.4, 0.1, 0.1, 0.8, 0.1]], np.float32).T
    scores = Scores.from_array(values, ("car",))
    prediction = Prediction(
        scores.windows, scores.classes, values, "sounds", unfamiliar=np.zeros(6, bool),
        passes=(values > 0.3) * 1.0, level=np.zeros(6, np.float32), decided=decided,
    )  # fmt: skip
    assert prediction.events(threshold).start_seconds.tolist() == starts
