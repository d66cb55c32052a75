"""The exported graph, with random weights, against PyTorch on cached features."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from earsight.extract.embeddings import embed_sound, sound_blocks
from earsight.networks.compact import CompactNetwork
from earsight.networks.counter import new_counter
from earsight.networks.export import export_onnx
from earsight.recipes.options import sounds_recipe
from earsight.runtime.network import Network, NetworkInfo
from earsight.runtime.workspace import Workspace
from earsight.sounds.classifier import ClassFit, Classifier, Experts, apply_to_blocks
from earsight.sounds.features import BlockFeatures, FrontEnds
from earsight.sounds.graph import build_graph
from earsight.sounds.head import SlidingHead
from earsight.training.calibration import Calibration
from earsight.training.embeddings import Embeddings

pytestmark = pytest.mark.slow
RATE = 16_000
RANDOM = np.random.default_rng(0)
SOUND = (RANDOM.normal(size=(58, RATE // 2)) * RANDOM.lognormal(-3, 1, (58, 1))).ravel()
SOUND = SOUND[: int(28.7 * RATE)].astype(np.float32)
SOUND[12 * RATE : 14 * RATE] = 0


@pytest.fixture(scope="module", params=[(1, 0), (2, 0.5)], ids=["small", "with an encoder"])
def case(request):
    """A classifier, its features for `SOUND`, its graph, and its window."""
    window, share = request.param
    torch.manual_seed(0)
    recipe = sounds_recipe("small", ["head.hidden=[5]", f"window_seconds={window}"])
    encoder = nn.Sequential(nn.Unflatten(1, (1, RATE)), nn.Linear(RATE, 6))
    converted = export_onnx(encoder, torch.zeros(1, RATE)).SerializeToString()
    front_ends = FrontEnds(
        FrontEnds.of(recipe, Workspace.choose()).bands,
        Network.from_bytes(converted, NetworkInfo(output_shape=(1, 1, 6), sample_rate=RATE)),
    )
    bands, embeddings = (
        np.stack(
            [embed_sound(one, block)["embedding"] for block in sound_blocks(SOUND[None], RATE)]
        )
        for one in (front_ends.bands, front_ends.encoder)
    )
    members, width = recipe.network.members, recipe.network.max_width
    network, counter = CompactNetwork(members, width, 5, 5 * window), new_counter(members, 4)
    fits = [ClassFit(share, Calibration(0.5, -1), "", 1e-4), ClassFit(0, Calibration(), "", 0)] * 2
    experts = Experts(network, SlidingHead(embeddings, 4, recipe), counter).eval()
    classifier = Classifier(experts, fits, 0.3, window)
    graph = build_graph(front_ends, [classifier], "abcd", window).SerializeToString()
    known = np.ones((3, 10), bool)
    features = BlockFeatures(Embeddings(bands, known, ~known, np.zeros(3, int)), embeddings)
    return classifier, features, graph, window


def run(graph, sound):
    return onnxruntime.InferenceSession(graph).run(None, {"waveform": sound})


def test_both_runtimes_agree_with_training_and_are_zero_in_silence(case):
    classifier, features, graph, window = case
    in_openvino = Network.from_bytes(graph, NetworkInfo(output_shape=(1, -1, 4)))(SOUND[None])
    trained = apply_to_blocks(classifier, features, np.arange(3), window)
    for ours, theirs, by_block in zip(run(graph, SOUND), in_openvino, trained, strict=True):
        assert len(ours) == round(28.7 / window)
        np.testing.assert_allclose(ours, theirs[0], atol=1e-4)
        np.testing.assert_allclose(
            ours, np.concatenate(by_block)[: len(ours)], rtol=0.01, atol=3e-3
        )
        assert not ours[12 // window].any()
        assert ours[:3].any()


def test_a_cut_with_the_stated_margins_changes_nothing(case):
    *_, graph, window = case
    facts = onnxruntime.InferenceSession(graph).get_modelmeta().custom_metadata_map
    past, future = int(facts["past_seconds"]), int(facts["future_seconds"])
    cut = SOUND[(22 - past) * RATE : (24 + future) * RATE]
    for whole, part in zip(run(graph, SOUND), run(graph, cut), strict=True):
        own = part[past // window : (past + 2) // window]
        np.testing.assert_allclose(own, whole[22 // window : 24 // window], atol=1e-5)


@pytest.mark.parametrize("samples", [0, 1, RATE // 3])
def test_any_length_gives_a_row(case, samples):
    scores = run(case[2], SOUND[:samples])[0]
    assert scores.shape == (1, 4)
    assert np.isfinite(scores).all()


def test_the_largest_small_model_is_under_500_kb_and_gain_does_not_matter(case):
    classifier, _, graph, _ = case
    if not classifier.needs_encoder:
        assert len(graph) < 500_000
        np.testing.assert_allclose(run(graph, SOUND / 300)[0], run(graph, SOUND)[0], atol=1e-3)
