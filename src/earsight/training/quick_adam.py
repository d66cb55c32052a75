"""Adam for fits that take less time than `torch.optim.Adam` takes to import its compiler."""

import torch
from torch import nn
from torch.optim.adam import adam


class QuickAdam:
    """The steps of `torch.optim.Adam(fused=True)` on the CPU, with no state to save."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.param_groups = [{"lr": 0.0, "factor": 1.0}]
        self.zero_grad = network.zero_grad
        self._weight_decay = weight_decay
        self._state = {
            weights: (torch.zeros_like(weights), torch.zeros_like(weights), torch.zeros(()))
            for weights in network.parameters()
        }

    @torch.no_grad()
    def step(self) -> None:
        rows = [(w, w.grad, *state) for w, state in self._state.items() if w.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
        adam(
            weights,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.param_groups[0]["lr"],
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )
