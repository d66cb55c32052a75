"""Which pass-bys teach the counter, on noise whose level swells at known moments."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from earsight.networks.band_statistics import BandStatistics
from earsight.recipes.options import sounds_recipe
from earsight.sounds.features import BlockFeatures
from earsight.sounds.pass_moments import pass_moments
from earsight.sounds.roads import Roads
from earsight.sounds.targets import combine
from earsight.sounds.training_set import TrainingSet
from earsight.tables.scores import Scores, Windows
from earsight.training.embeddings import Embeddings
from earsight.training.mixtures import loudness

RATE = 16_000


def street(swells, seen, *, window=1, human=False, label=0.0):
    """One recording of 30 s, in which vehicles are `seen` to pass at some seconds."""
    time = np.arange(30 * RATE) / RATE
    power = 1 + sum(9 / (1 + 4 * (time - at) ** 2) for at in swells)
    sound = 0.01 * np.sqrt(power) * np.random.default_rng(0).normal(size=len(time))
    bands = BandStatistics(RATE)(torch.tensor(sound).float().view(3, -1)).half().numpy()
    known = np.ones((3, 10), bool)
    features = BlockFeatures(Embeddings(bands, known, ~known, np.zeros(3, int)), None)
    windows = Windows.tile([Path("/street.wav")], [30], window)
    passes = np.histogram(seen, np.arange(0, 31, window))[0][:, None].astype(np.float32)
    labels = Scores(windows, ("car",), passes * 0 + label)
    targets = combine(labels, [], np.ones(len(windows), bool))
    targets = replace(targets, passes=passes, human=targets.human | human)
    return TrainingSet.of(features, targets, sounds_recipe("small", [f"window_seconds={window}"]))


@pytest.mark.parametrize("window", [1, 5])
def test_a_pass_by_moves_to_its_swell_even_in_the_next_block(window):
    taught = pass_moments(street([4.1, 10.3, 27.1], [3.5, 9.5, 27.5], window=window))
    block, frame, _ = taught.moments.T
    np.testing.assert_allclose(10 * block + (frame + 0.5) / 5, [4.1, 10.3, 27.1], atol=0.25)
    np.testing.assert_allclose(taught.bells[block, frame], 1, atol=0.01)
    assert taught.passes.sum() == 3


def test_what_makes_no_swell_of_its_own_is_taught_only_if_a_person_marked_it():
    swells, seen = [5.1], [4.5, 5.5, 22.5]
    assert pass_moments(street(swells, seen)).passes.sum() == 1
    marked = pass_moments(street(swells, seen, human=True))
    assert marked.passes.sum() == pytest.approx(3)
    assert marked.bells[2, 12] > 0.8


def test_loudness_alone_makes_no_pass_by_and_is_unknown_if_a_vehicle_is_in_view():
    empty, in_view = (pass_moments(street([5.1, 15.1], [5.5], label=one)) for one in (0, 0.8))
    assert len(empty.moments) == len(in_view.moments) == 1
    assert empty.bells[1, 25] == 0
    assert np.isnan(in_view.bells[1, 25]) and in_view.bells[2, 25] == 0


def test_composed_vehicles_are_loud_at_their_bells_and_stay_in_their_part():
    data = street([4.1], [4.5])
    torch.manual_seed(0)
    parts = torch.arange(400) % 2
    clips, bells = Roads(data, pass_moments(data), np.array([0, 1, 1])).draw(parts)
    assert not bells[parts == 1].any()
    level = 10 * loudness(clips).log10().flatten(1)
    above = level - level.quantile(0.1, dim=1, keepdim=True)
    assert above[bells[..., 0] > 0.95].median() > above[parts == 1].median() + 6
