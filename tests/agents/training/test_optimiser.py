import copy

import torch

from agents.networks.dense import DenseNetwork
from agents.networks.shape import Shape
from agents.training.optimiser import Optimiser
from frgr_gym import Signature


def network_and_loss():
    torch.manual_seed(0)
    edges = (torch.rand(8, 6, 6, 1) < 0.3).float()
    two_steps = (edges[..., 0] @ edges[..., 0] > 0).float()
    network = DenseNetwork(Signature.of({"binary": ["Edge"]}, {"act": ["object"] * 2}), Shape(depth=3, residual=False))
    observations = {"binary": edges.numpy()}
    network.initialise(torch.Generator().manual_seed(0), observations)
    return network, lambda model: (model(observations) - two_steps.flatten(1)).square().mean()


def descend(network, loss, optimiser, steps):
    for _ in range(steps):
        loss(network).backward()
        optimiser.step(0.01)
    return loss(network).item()


def test_without_rotation_it_is_adamw():
    ours, loss = network_and_loss()
    theirs = copy.deepcopy(ours)
    descend(ours, loss, Optimiser([*ours.parameters()], 0.999, 0.1, None), 5)
    adam = torch.optim.AdamW(theirs.parameters(), lr=0.01, weight_decay=0.1)
    for _ in range(5):
        adam.zero_grad()
        loss(theirs).backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


def test_rotation_descends_faster():
    losses = []
    for rotate in (False, True):
        network, loss = network_and_loss()
        losses.append(
            descend(network, loss, Optimiser([*network.parameters()], 0.99, 0.0, network if rotate else None), 120)
        )
    assert losses[1] < losses[0]


def test_l1_moves_each_weight_a_fixed_way_towards_zero_and_no_further():
    weights = torch.nn.Parameter(torch.tensor([1.0, -1.0, 0.001, -0.001]))
    Optimiser([weights], 0.99, 0.0, None, l1=0.5).step(0.01)
    assert weights[2:].tolist() == [0, 0]
    torch.testing.assert_close(weights.detach()[:2], torch.tensor([0.995, -0.995]))
