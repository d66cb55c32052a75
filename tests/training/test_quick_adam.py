import copy

import torch

from earsight.training.quick_adam import QuickAdam


def test_it_takes_exactly_pytorchs_steps():
    torch.manual_seed(0)
    ours, inputs = torch.nn.Linear(5, 3), torch.randn(8, 5)
    ours.unused = torch.nn.Parameter(torch.ones(2))
    theirs, start = copy.deepcopy(ours), ours.weight.clone()
    reference = torch.optim.Adam(theirs.parameters(), weight_decay=0.01, fused=True)
    for network, optimiser in ((ours, QuickAdam(ours, 0.01)), (theirs, reference)):
        for step in range(1, 10):
            optimiser.param_groups[0]["lr"] = 0.1 / step
            optimiser.zero_grad()
            network(inputs).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    assert not torch.equal(ours.weight, start)
