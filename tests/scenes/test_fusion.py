"""Fusion, on made-up evidence whose truth is known."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from earsight.scenes import fusion
from earsight.scenes.classes import SceneClasses, two_stage_scores
from earsight.scenes.decision import fit_scales
from earsight.scenes.fusion import Fusion, FusionWeights
from earsight.scenes.fusion_fit import TrainingClip, ValidationFold, fit_fusion

PRIOR = np.zeros(3)


def evidence_of(label, rng, strength=(1.0, 1.0)):
    """Usable seconds, whose logits are noise plus each modality's strength at the true class."""
    logits = rng.normal(size=(len(label), 2, 3)) + np.eye(3)[label, None] * np.c_[list(strength)]
    return np.concatenate([logits, np.full((len(label), 2, 1), 5.0)], axis=2)


def spoiled(count, rng):
    """Unusable seconds, which are sure of the first class."""
    return rng.normal(size=(count, 2, 4)) + np.array([6, 0, 0, -5])


def decide(model, evidence, starts=None):
    known = np.ones((len(evidence), 2), bool)
    return model.probabilities(evidence, known, ~known[:, 0], starts)


def fitted(rng, strength=(1.0, 1.0), smooth=True):
    labels = np.repeat(np.arange(60) % 3, 20).reshape(60, 20)
    known, starts = np.ones((20, 2), bool), np.arange(20) == 0
    excerpts = [TrainingClip(evidence_of(one, rng, strength), known, one, starts) for one in labels]
    return fit_fusion([ValidationFold(excerpts, spoiled(50, rng))], PRIOR, smooth=smooth, seed=0)


def test_two_stages_are_the_renormalised_product():
    classes = SceneClasses(("airport", "bus", "tram"), ("indoor", "vehicle", "vehicle"))
    found = two_stage_scores(np.log([[0.5, 0.3, 0.2]]), np.log([[0.2, 0.8]]), classes)
    np.testing.assert_allclose(found, [[0.1 / 0.5, 0.24 / 0.5, 0.16 / 0.5]])


def test_each_stage_gets_the_temperature_that_made_its_labels():
    classes = SceneClasses(("airport", "bus", "tram"), ("indoor", "vehicle", "vehicle"))
    rng = np.random.default_rng(0)
    own, parent = rng.normal(0, 4, (5000, 3)), rng.normal(0, 4, (5000, 2))
    label = rng.multinomial(1, softmax(0.4 * own + 0.15 * parent[:, [0, 1, 1]], 1)).argmax(axis=1)
    np.testing.assert_allclose(fit_scales([own, parent], label, classes), [0.4, 0.15], atol=0.03)


def test_a_few_seconds_do_not_let_a_second_stage_count_the_same_evidence_again():
    classes = SceneClasses(("airport", "bus", "tram"), ("indoor", "vehicle", "vehicle"))
    own, label = np.tile([4.0, 0, 0], (20, 1)), np.zeros(20, int)
    assert fit_scales([own, own[:, :2]], label, classes)[1] < 0.05


def test_the_chance_that_a_scene_stays_agrees_with_listing_every_path():
    logs, change = np.random.default_rng(0).normal(size=(4, 3)), np.array([1, 0.3, 0.1, 0.6])
    total, stays = 0, np.zeros(4)
    for path, kept in product(product(range(3), repeat=4), product([0, 1], repeat=4)):
        moves = np.where(kept, (1 - change) * (path == np.roll(path, 1)), change / 3)
        weight = moves.prod() * np.exp(logs[range(4), path].sum())
        total, stays = total + weight, stays + weight * np.array(kept)
    np.testing.assert_allclose(fusion._stays(logs[:, None], change[:, None])[:, 0], stays / total)


def test_fitting_recovers_the_log_likelihood_ratio_of_each_sense():
    rng = np.random.default_rng(0)
    model = fitted(rng, (0.5, 2), smooth=False)
    evidence = evidence_of(np.arange(300) % 3, rng, (0.5, 2))
    exact = softmax(0.5 * evidence[:, 0, :3] + 2 * evidence[:, 1, :3], axis=1)
    assert np.abs(decide(model, evidence) - exact).mean() < 0.03


def test_smoothing_finds_the_changes_and_a_spoiled_picture_is_ignored():
    rng = np.random.default_rng(0)
    model, label = fitted(rng), np.repeat(np.arange(30) % 3, rng.integers(8, 30, 30))
    evidence = evidence_of(label, rng)
    assert np.mean(evidence[..., :3].sum(axis=1).argmax(axis=1) == label) < 0.8
    assert np.mean(decide(model, evidence).argmax(axis=1) == label) > 0.92
    evidence[:, 1] = spoiled(len(label), rng)[:, 1]
    assert np.mean(decide(model, evidence).argmax(axis=1) == label) > 0.8


def test_scores_depend_on_no_block_edge_and_on_no_other_recording():
    model, rng = Fusion(FusionWeights(), PRIOR, smooth=True), np.random.default_rng(0)
    evidence = evidence_of(np.repeat([0, 1, 2], 9), rng)
    for lead in (3, 10, 14):
        longer = np.concatenate([evidence_of(np.ones(lead, int), rng), evidence])
        after = decide(model, longer, np.arange(len(longer)) == lead)[lead:]
        np.testing.assert_allclose(after, decide(model, evidence))


def held_frame(before, after):
    """A frame of class 0 is held for five minutes, while the sound faintly says 1."""
    shown = np.r_[before, np.zeros(300), after].astype(int)
    evidence = evidence_of(shown, np.random.default_rng(0), (0, 9))
    evidence[:, 0, :3], evidence[len(before) :][:300, 1] = [0, 1, 0], [6, 0, 0, 5]
    return evidence


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [([0] * 5, [2] * 5, 1), ([0] * 5, [], 1), ([0] * 5, [0] * 5, 0), ([], [], 0)],
    ids=["resumes elsewhere", "never resumes", "resumes on the same scene", "always still"],
)
def test_a_frozen_picture_yields_to_sound_but_a_still_scene_does_not(before, after, expected):
    model, evidence = Fusion(FusionWeights(), PRIOR, smooth=True), held_frame(before, after)
    alone = decide(model, evidence)
    assert alone[150].argmax() == expected
    twice = decide(model, np.tile(evidence, (2, 1, 1)), np.arange(2 * len(alone)) == len(alone))
    np.testing.assert_allclose(twice, np.tile(alone, (2, 1)))


def test_without_evidence_a_second_has_the_frequencies_of_the_classes():
    model, known = Fusion(FusionWeights(), np.log([7, 2, 1]), smooth=True), np.zeros((3, 2), bool)
    found = model.probabilities(np.ones((3, 2, 4)), known, np.ones(3, bool))
    np.testing.assert_allclose(found, [[0.7, 0.2, 0.1]] * 3)
