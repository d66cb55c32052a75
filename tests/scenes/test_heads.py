"""A modality's head, on embeddings whose classes are known."""

import numpy as np
import pytest

from earsight.recipes.load import load_recipe
from earsight.recipes.scenes_recipe import ScenesRecipe
from earsight.scenes import heads

CENTRES = 3 * np.eye(4, 16) + 5
"""Of three classes, and of spoiled seconds."""


def embed(label, rng, noise=1.0):
    return (CENTRES[label] + rng.normal(0, noise, (*label.shape, 16))).astype(np.float16)


def evidence_after(counts, test, *overrides):
    """Train on so many blocks of each class, and score new blocks of the classes `test`."""
    rng, settings = (
        np.random.default_rng(0),
        load_recipe(ScenesRecipe, "scenes", overrides=overrides),
    )
    label, test = (np.tile(np.c_[one], 10) for one in (np.repeat(range(3), counts), test))
    train = embed(label, rng), np.arange(len(label)), label >= 0, label
    head = heads.fit_scene_head("sound", *train, embed(3 + 0 * label[:5], rng), 3, settings.head, 0)
    return heads.evidence_of(head, embed(test, rng), np.arange(len(test)), 3)


@pytest.mark.parametrize("overrides", [(), ("head.prior=0",), ("head.hidden=[8]",)])
def test_a_head_tells_the_classes_and_the_spoiled_seconds(overrides):
    evidence = evidence_after([20, 20, 20], [0, 1, 2, 3], *overrides).mean(axis=1)
    assert evidence[:3, :3].argmax(axis=1).tolist() == [0, 1, 2]
    assert (evidence[:, 3] > 0).tolist() == [True, True, True, False]


def test_a_rare_class_is_neither_outvoted_nor_sampled_away(monkeypatch):
    monkeypatch.setattr(heads, "_MOST_SECONDS", 900)
    evidence = evidence_after([300, 300, 3], [2] * 20)
    assert np.mean(evidence[..., :3].argmax(axis=2) == 2) > 0.85


def test_a_class_that_training_lacks_is_not_chosen():
    assert (evidence_after([10, 10, 0], [0, 1, 2])[..., :3].argmax(axis=2) < 2).all()
