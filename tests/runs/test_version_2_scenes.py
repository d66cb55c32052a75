"""The fusion of a scenes run of format version 2, as it was first written."""

import numpy as np

from earsight.scenes import stored

WEIGHTS = {
    "sound": 0.1,
    "picture": 0.7,
    "sound_alone": 0.3,
    "picture_alone": 0.2,
    "half_trust_seconds": -0.8,
    "usable_slope": 0.4,
    "usable_offset": 0.8,
    "repeated_frame": -0.3,
    "hmm_sound": -0.5,
    "hmm_picture": 0.7,
    "change": -1.7,
    "reach": 2.1,
    "log_prior": np.log([3, 1]),
    "smooth": True,
}
RELEASED = [0.855329, 0.852931, 0.852517, 0.856625]
"""What the code that wrote such weights gave for the first class."""


def test_its_twelve_weights_give_the_scores_that_they_did(monkeypatch):
    tensors = {name: np.atleast_1d(value) for name, value in WEIGHTS.items()}
    monkeypatch.setattr(stored, "read_tensors", lambda *_: tensors)
    evidence = np.array([[[0, 1, 2], [1, 0, 3]]] * 3 + [[[1, 0, -1], [0.5, 0, 1]]])
    known = np.ones((4, 2), bool)
    found = (
        stored.StoredScenes(None, None, {}).fusion().probabilities(evidence, known, ~known[:, 0])
    )
    np.testing.assert_allclose(found[:, 0], RELEASED, atol=1e-6)
