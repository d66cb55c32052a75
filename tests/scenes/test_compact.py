"""The compact network beside the sound's head, on tones and noise."""

import numpy as np
import pytest
import torch

from earsight.networks.band_statistics import BandStatistics
from earsight.recipes.scenes_recipe import SceneNetworkSettings
from earsight.scenes import compact
from earsight.scenes.compact import WithNetwork, fit_networks

SETTINGS = SceneNetworkSettings(share=0.4, width=8, steps=200)
LABEL = np.tile(np.c_[[0, 1, 2] * 4], 10)
TRAIN, TEST = np.arange(9), np.arange(9, 12)


@pytest.fixture(scope="module")
def embeddings():
    """Two values of an encoder, then the statistics of noise with no tone, a low or a high one."""
    rng, time = np.random.default_rng(0), np.arange(160_000) / 16_000
    hertz = np.array([0, 400, 2500])[LABEL[:, :1]] * rng.uniform(0.95, 1.05, (12, 1))
    sound = np.sin(2 * np.pi * hertz * time) + rng.normal(0, 0.3, (12, len(time)))
    bands = BandStatistics(16_000)(torch.tensor(sound * rng.uniform(0.01, 0.3, (12, 1))).float())
    return np.dstack([rng.normal(size=(12, 10, 2)), bands]).astype(np.float16)


def evidence(network, embeddings, share=1.0):
    def head(values):
        assert values.shape[2] == 2
        return torch.tensor([5.0, 0, 0, 7]).expand(len(values), 10, 4)

    return WithNetwork(head, network, share)(torch.tensor(embeddings).float()).detach().numpy()


def test_it_tells_unseen_sound_from_each_second_alone(embeddings):
    [network] = fit_networks(embeddings, LABEL, [TRAIN], 3, SETTINGS, 0).values()
    found = evidence(network, embeddings[TEST])
    np.testing.assert_array_equal(found[..., :3].argmax(axis=2), LABEL[TEST])
    shuffled = evidence(network, embeddings[TEST].swapaxes(0, 1).reshape(3, 10, -1))
    np.testing.assert_allclose(shuffled.reshape(10, 3, 4).swapaxes(0, 1), found, atol=1e-5)
    mixed = evidence(network, embeddings[TEST], share=0.4)
    np.testing.assert_allclose(mixed, 0.4 * found + 0.6 * np.array([5, 0, 0, 7]), atol=1e-5)


def test_a_network_learns_nothing_from_the_labels_of_another(embeddings):
    changed, sets = np.r_[LABEL[TRAIN], 0 * LABEL[TEST]], [TRAIN, np.arange(12)]
    before, after = (
        [evidence(one, embeddings) for one in fit_networks(embeddings, *given).values()]
        for given in ((label, sets, 3, SETTINGS, 0) for label in (LABEL, changed))
    )
    np.testing.assert_array_equal(before[0], after[0])
    assert np.abs(before[1] - after[1]).max() > 0.1


def test_sets_beyond_one_fit_each_get_their_own_network(embeddings, monkeypatch):
    monkeypatch.setattr(compact, "_MOST_MEMBERS", 2)
    sets = [np.flatnonzero(LABEL[:, 0] != left_out) for left_out in range(3)]
    networks = fit_networks(embeddings, LABEL, sets, 3, SETTINGS, 0)
    for left_out, own in enumerate(sets):
        said = evidence(networks[own.tobytes()], embeddings)[..., :3].argmax(axis=2)
        assert (said[own] == LABEL[own]).all() and (said != left_out).all()


def test_a_set_without_labelled_sound_has_no_network(embeddings):
    label = np.r_[LABEL[TRAIN], 0 * LABEL[TEST] - 1]
    assert list(fit_networks(embeddings, label, [TEST, TRAIN], 3, SETTINGS, 0)) == [TRAIN.tobytes()]
    assert fit_networks(embeddings, label, [TEST], 3, SETTINGS, 0) == {}
