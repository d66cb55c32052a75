"""The random share, the picks and the probe, on made-up features."""

from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from earsight.extract.chunks import stretches_of
from earsight.extract.sources import SourceFile
from earsight.media.recording import Recording
from earsight.sounds import probe, selection
from earsight.sounds.probe import Listened, Probe
from earsight.sounds.selection import Picker, random_order
from earsight.sounds.watching import has_settled


def camera(name, count=10, hour=0):
    path = Path(f"/{name}.mp4")
    began = datetime(2026, 5, 4, hour)
    return stretches_of(SourceFile(Recording(path, path, (64, 36), 30 * count, began), name))


def listened(stretches):
    values = np.random.default_rng(0).normal(size=(30 * len(stretches), 48)).astype(np.float16)
    index = np.repeat(np.arange(len(stretches)), 30)
    return Listened(stretches, values, np.ones(len(index), bool), index)


def test_the_random_share_favours_no_part_of_a_recording_and_no_length():
    stretches = (
        camera("long", 30) + camera("short", 2) + [camera(f"c{n}", 0.5)[0] for n in range(8)]
    )
    drawn = np.concatenate([random_order(stretches, seed)[:10] for seed in range(2000)])
    chances = np.split(np.bincount(drawn) / 2000, [15, 30, 32])
    np.testing.assert_allclose([own.mean() for own in chances], 0.25, atol=0.02)


def test_a_new_camera_does_not_change_the_order_of_the_others():
    old = camera("a") + camera("b")
    both = camera("new") + old[::-1]
    kept = [both[at] for at in random_order(both, 3) if both[at] in old]
    assert kept == [old[at] for at in random_order(old, 3)]
    assert kept != [old[at] for at in random_order(old, 4)]


def test_each_reason_picks_the_stretch_that_was_planted_for_it():
    stretches = camera("a") + camera("b") + camera("b at noon", 1, hour=12) + camera("c", 1)
    site, sound = np.array([0] * 10 + [1] * 11 + [2]), listened(stretches)
    watched = np.isin(np.arange(22), [0, 10])
    labels = np.where(watched[sound.stretch_index, None], np.zeros(2), np.nan)
    labels[:15, 0] = labels[:2, 1] = 1
    scores = np.zeros(labels.shape)
    scores[30 * 3 : 30 * 4, 0] = 1  # Sure, and so of no interest.
    scores[30 * 4 : 30 * 5, 0] = 0.5
    scores[30 * 15 : 30 * 15 + 3, 1] = 0.9
    sound.values[30 * 7 : 30 * 7 + 10] += 3
    picks = list(Picker(sound, site).picks(watched, ~watched, labels, scores))
    assert picks[:5] == [
        (15, selection.RARE),
        (21, selection.NEW),
        (7, selection.UNUSUAL),
        (4, selection.DOUBT),
        (20, selection.NEW),
    ]
    assert sorted(at for at, _ in picks) == np.flatnonzero(~watched).tolist()


def test_one_strange_sound_is_watched_once():
    sound, watched = listened(camera("a")), np.arange(10) == 0
    for at, shift in ((2, 4), (3, 3.9), (6, -2)):
        sound.values[30 * at : 30 * at + 10] += shift
    nothing = np.zeros((300, 1))
    picks = Picker(sound, np.zeros(10, int)).picks(watched, ~watched, nothing, nothing)
    assert [at for at, _ in islice(picks, 2)] == [2, 6]


def test_the_curve_is_ridge_regression_on_other_folds_measured_on_the_test():
    sound, part = listened(camera("a", 48)), np.arange(48) // 4
    truth = sound.values[:, :4].sum(axis=1) > 2
    labels = np.c_[truth, np.arange(1440) < 5].astype(float)
    labels[sound.stretch_index >= 44] = np.nan
    round_of, fold, test = part // 6, part % 3, part % 2 == 0
    fitted = Probe.fit(sound, labels, round_of, fold, test, 2)

    inputs, own = sound.inputs(np.arange(1440)).numpy(), sound.stretch_index
    for number in range(2):
        scores = np.zeros(1440)
        for one in range(3):
            rows = (round_of[own] <= number) & (fold[own] != one) & (own < 44)
            model = Ridge(probe._RIDGE, fit_intercept=False).fit(inputs[rows], truth[rows])
            scores[fold[own] == one] = model.predict(inputs[fold[own] == one])
        expected = average_precision_score(truth[test[own]], scores[test[own]])
        assert fitted.curve[number, 0] == pytest.approx(expected, abs=1e-3)
    assert fitted.curve[1, 0] > fitted.curve[0, 0]
    assert np.isnan(fitted.curve[:, 1]).all(), "five positives measure nothing"
    assert average_precision_score(truth[own >= 44], fitted.scores[own >= 44, 0]) > 0.6


@pytest.mark.parametrize(
    ("car", "bus", "settled"),
    [
        ([0.5, 0.7, 0.7, 0.705], [np.nan] * 4, True),
        ([0.5, 0.6, 0.7, 0.7], [np.nan] * 4, False),
        ([0.7, 0.7, 0.7], [0.1, 0.1, 0.2], False),
        ([0.83, 0.87, 0.89], [0.17, 0.12, 0.1], False),
        ([0.7, 0.7], [0.1, 0.1], False),
        ([np.nan] * 5, [np.nan] * 5, False),
    ],
)
def test_watching_goes_on_while_a_class_improves_or_none_is_measured(car, bus, settled):
    assert has_settled(np.c_[car, bus], 0.01) == settled
