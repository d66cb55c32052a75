import numpy as np
import pytest
import torch
from torch import nn

from earsight import EarsightError
from earsight.recipes.training import FitSettings
from earsight.training.loop import LongFit, fit, learning_rate, seeded

pytestmark = pytest.mark.slow

INPUTS = torch.linspace(-1, 1, 24).reshape(12, 2)


def train(checkpoint, *, stop_after=None, rates=lambda network: {}, **changes):
    """Fit a network that has dropout, batch statistics and noisy input. Count its batches."""
    settings = FitSettings(**{"learning_rate": 0.05, "batch_size": 4, "epochs": 4} | changes)
    seen = []

    def load(batch, generator):
        return INPUTS[batch] + torch.tensor(generator.normal(0, 0.1, (4, 2))).float()

    def loss_of(inputs):
        if len(seen) == stop_after:
            raise KeyboardInterrupt
        seen.append(inputs)
        return (network(inputs) - inputs[:, :1]).square().mean()

    with seeded(0):
        network = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1))
        fit(
            network,
            loss_of,
            12,
            settings,
            0,
            LongFit("Fit", load, checkpoint, rates=rates(network)),
        )
    return network.state_dict(), len(seen)


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_a_resumed_fit_ends_exactly_as_an_unbroken_one(tmp_path, optimiser):
    options = {"optimiser": optimiser, "schedule": "restarts"}
    expected, batches = train(tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", stop_after=7, **options)
    for left in (batches - 6, 0):
        found, count = train(tmp_path / "broken", **options)
        assert count == left
        torch.testing.assert_close(found, expected, rtol=0, atol=0)
    (tmp_path / "broken").write_bytes((tmp_path / "broken").read_bytes()[:-9])
    assert train(tmp_path / "broken", **options)[1] == batches


def test_a_part_can_have_its_own_rate(tmp_path):
    still, _ = train(tmp_path / "a", learning_rate=1e-12)
    moved, _ = train(tmp_path / "b", learning_rate=1e-12, rates=lambda network: {network[3]: 0.1})
    torch.testing.assert_close(moved["0.weight"], still["0.weight"])
    assert (moved["3.weight"] - still["3.weight"]).abs().max() > 0.05


def test_divergence_is_reported_and_not_kept(tmp_path):
    with pytest.raises(EarsightError, match="Fit diverged"):
        train(tmp_path / "state", optimiser="sgd", learning_rate=1e30)
    assert not (tmp_path / "state").exists()


def test_warm_restarts_match_pytorch():
    settings = FitSettings(
        learning_rate=0.1, final_learning_rate=1e-5, schedule="restarts", batch_size=1, epochs=14
    )
    optimiser = torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=0.1)
    reference = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimiser, 2, 2, 1e-5)
    for epoch in np.arange(0, 14, 0.25):
        reference.step(epoch)
        assert learning_rate(settings, epoch, 14) == pytest.approx(reference.get_last_lr()[0])
    assert learning_rate(settings, 9.999, 10) < 2e-5


@pytest.mark.parametrize(("has_bf16", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_long_fit_is_mixed_only_where_the_processor_gains(tmp_path, monkeypatch, has_bf16, dtype):
    monkeypatch.setattr("earsight.runtime.cpu.has_bf16", lambda: has_bf16)
    network, seen = nn.Linear(2, 1), []

    def loss_of(batch):
        seen.append(network(INPUTS[batch]))
        return seen[-1].square().mean()

    settings = FitSettings(learning_rate=0.05, batch_size=12, epochs=1)
    fit(network, loss_of, 12, settings, 0, LongFit("Fit", lambda rows, _: rows, tmp_path / "a"))
    fit(network, loss_of, 12, settings, 0)
    assert [one.dtype for one in seen] == [dtype, torch.float32]
    assert network.weight.dtype == torch.float32
