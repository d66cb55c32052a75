"""Training the compact network, on clips in which a band of noise swells or a tone is gated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.signal import butter, sosfilt
from sklearn.metrics import roc_auc_score

from earsight.base.splits import make_folds
from earsight.networks.band_statistics import BandStatistics
from earsight.recipes.options import sounds_recipe
from earsight.runtime.workspace import Workspace
from earsight.sounds.distractors import synthetic_distractors
from earsight.sounds.features import BlockFeatures, FrontEnds
from earsight.sounds.near_road import NearRoad
from earsight.sounds.negatives import choose_negatives
from earsight.sounds.network import size_for
from earsight.sounds.plan import Plan
from earsight.sounds.targets import combine
from earsight.sounds.train import train_classifier
from earsight.sounds.training_set import TrainingSet
from earsight.tables.scores import Scores, Windows
from earsight.training import synthetic
from earsight.training.embeddings import Embeddings

pytestmark = pytest.mark.slow
RATE, COUNT = 16_000, 20
NAMES = [f"/clips/{number}.wav" for number in range(COUNT)]
WINDOWS = Windows.tile(list(map(Path, NAMES)), [10] * COUNT)
FOLDS = make_folds(NAMES, NAMES, count=5, seed=0)
MOMENTS = np.random.default_rng(0).uniform(2, 8, (COUNT, 1))
TRUTH = (np.abs(np.arange(10) + 0.5 - MOMENTS) < 1.5).ravel()


def noise(seed, low, high):
    white = np.random.default_rng(seed).normal(size=(COUNT, 10 * RATE))
    return sosfilt(butter(2, [low, high], "band", fs=RATE, output="sos"), white)


def bands_of(sound):
    return BandStatistics(RATE)(torch.tensor(sound).float())


def features_of(sound):
    known = np.ones((COUNT, 10), bool)
    bands = bands_of(sound).half().numpy()
    return BlockFeatures(Embeddings(bands, known, ~known, np.arange(COUNT)), None)


def targets(values, **others):
    labels = Scores(WINDOWS, ("car",), np.array(values, np.float32).reshape(-1, 1))
    return replace(combine(labels, [], np.ones(len(WINDOWS), bool)), **others)


@pytest.fixture(scope="module")
def street():
    swell = 1 / (1 + (np.arange(10 * RATE) / RATE - MOMENTS) ** 2)
    return features_of(0.02 * noise(1, 50, 400) + 0.1 * swell * noise(2, 600, 1500))


@pytest.fixture(scope="module")
def distractors():
    workspace = Workspace.choose()
    front_ends = FrontEnds.of(sounds_recipe("small", []), workspace)
    return synthetic_distractors(front_ends, workspace.cache)


def train(features, taught, distractors, *overrides):
    recipe = sounds_recipe("small", ["network.width=12", "network.steps=450", *overrides])
    return train_classifier(features, taught, FOLDS, distractors, recipe, 0)


def test_it_hears_and_counts_the_swells_and_says_no_to_other_sound(street, distractors):
    passes = (np.arange(10) == MOMENTS.astype(int)).reshape(-1, 1).astype(np.float32)
    classifier, held_out = train(street, targets(TRUTH, passes=passes), distractors)
    assert np.mean((held_out.scores.values[:, 0] >= 0.5) == TRUTH) > 0.9
    np.testing.assert_allclose(held_out.passes.reshape(COUNT, 10).sum(axis=1).round(), 1)
    assert np.mean(held_out.unfamiliar >= 0.5) < 0.05

    rng = np.random.default_rng(5)
    others = np.stack([synthetic.synthesise(kind, rng) for kind in list(synthetic.KINDS) * 3])
    with torch.no_grad():
        scores, unfamiliar, _ = classifier(bands_of(others), None)
    assert (scores >= 0.5).float().mean() < 0.05
    assert (unfamiliar >= 0.5).float().mean() > 0.6


def test_members_share_batches_yet_a_folds_labels_do_not_touch_its_scores(street, distractors):
    own = FOLDS.fold[WINDOWS.file_index] == 1
    honest, flipped = (
        train(street, targets(labels), distractors, "network.steps=40")[1].scores.values[:, 0]
        for labels in (TRUTH, TRUTH ^ own)
    )
    np.testing.assert_array_equal(honest[own], flipped[own])
    assert np.abs(honest - flipped)[~own].max() > 0.05


def test_a_source_in_view_teaches_the_seconds_in_which_it_sounds(distractors):
    in_view = np.repeat(np.arange(COUNT) % 2, 10)
    sounding = in_view * (np.random.default_rng(0).random(len(in_view)) < 0.25)
    tone = np.sin(np.arange(10 * RATE) * 0.3) * np.repeat(sounding.reshape(COUNT, 10), RATE, axis=1)
    features = features_of(0.02 * noise(1, 50, 4000) + 0.05 * tone)
    taught = targets(in_view, intermittent=np.ones(1, bool))
    scores = train(features, taught, distractors)[1].scores.values[:, 0]
    assert roc_auc_score(sounding[in_view == 1], scores[in_view == 1]) > 0.9


def test_distractors_that_sound_like_a_class_are_not_its_negatives(distractors):
    rng, wet = np.random.default_rng(7), np.arange(COUNT) % 2
    rain = np.stack([np.resize(synthetic.synthesise("rain", rng), 10 * RATE) for _ in wet])
    features = features_of(np.where(wet[:, None], rain, 0.02 * noise(1, 50, 400)))
    recipe = sounds_recipe("small", [])
    plan = Plan(FOLDS, features.file_index, recipe)
    data = TrainingSet.of(features, targets(np.repeat(wet, 10)), recipe)
    allowed = choose_negatives(data, distractors, plan).allowed[plan.final, :, 0]
    spared = dict(zip(synthetic.KINDS, 1 - allowed.reshape(-1, 10).mean(axis=0), strict=True))
    assert spared["rain"] > 0.3
    assert spared["noise"] == spared["sirens"] == spared["calls"] == 0


def test_width_and_steps_follow_the_amount_of_data_up_to_their_limits(street):
    recipe = sounds_recipe("default", [])
    data = TrainingSet.of(street, targets(TRUTH), recipe)
    sizes = [
        size_for(replace(data, weight=more, bag=more < 0), recipe.network)
        for more in (np.ones((blocks, 10, 1)) for blocks in (50, 3600, 180_000))
    ]
    settings = recipe.network
    assert sizes[0] == (settings.width, settings.steps)
    assert sizes[2] == (settings.max_width, settings.max_steps)
    assert (np.diff(sizes, axis=0) > 0).all()


def test_it_counts_vehicles_3_s_apart_on_a_quiet_road_and_few_of_the_swells_of_its_bed(
    street, distractors
):
    passes = (np.arange(10) == MOMENTS.astype(int)).reshape(-1, 1).astype(np.float32)
    classifier, _ = train(street, targets(TRUTH, passes=passes), distractors, "network.steps=900")
    time, rng = np.arange(120 * RATE) / RATE, np.random.default_rng(3)
    bed = sum(
        noise(seed, low, 2 * low).ravel()[: len(time)]
        * 10 ** np.interp(time, np.arange(121), rng.normal(0, 0.1, 121))
        for seed, low in enumerate((100, 250, 600, 1500))
    )
    moments = np.array([20.5, 23.5, 61.5, 100.5])
    cars = np.sqrt(sum(1 / (1 + 3 * (time - at) ** 2) ** 2 for at in moments))
    sound = 0.002 * bed + 0.1 * cars * noise(9, 600, 1500).ravel()[: len(time)]
    with torch.no_grad():
        passes = classifier(bands_of(sound[None]), None)[2][0].numpy()
    counted = NearRoad().settle(passes, 20 * np.log10(sound.reshape(-1, RATE).std(axis=1)))
    assert counted[moments.astype(int)].all()
    assert counted.sum() <= len(moments) + 3
