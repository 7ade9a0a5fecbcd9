import copy

import torch

from agents.nlm import LogicMachine
from agents.training.optimiser import Optimiser


def machine_and_loss():
    torch.manual_seed(0)
    edges = (torch.rand(8, 6, 6, 1) < 0.3).float()
    two_steps = (edges[..., 0] @ edges[..., 0] > 0).float()
    machine = LogicMachine({2: 1}, [2], depth=3, breadth=3)
    machine.calibrate({2: edges})
    return machine, lambda model: (model({2: edges})[2][..., 0] - two_steps).square().mean()


def descend(machine, loss, optimiser, steps):
    for _ in range(steps):
        loss(machine).backward()
        optimiser.step(0.01)
    return loss(machine).item()


def test_without_rotation_it_is_adamw():
    ours, loss = machine_and_loss()
    theirs = copy.deepcopy(ours)
    descend(ours, loss, Optimiser(ours, ours, 0.999, 0.1, rotate=False), 5)
    adam = torch.optim.AdamW(theirs.parameters(), lr=0.01, weight_decay=0.1)
    for _ in range(5):
        adam.zero_grad()
        loss(theirs).backward()
        adam.step()
    torch.testing.assert_close(ours.weights, theirs.weights, atol=1e-4, rtol=0)


def test_rotation_descends_faster():
    losses = []
    for rotate in (False, True):
        machine, loss = machine_and_loss()
        losses.append(descend(machine, loss, Optimiser(machine, machine, 0.99, 0.0, rotate), 120))
    assert losses[1] < losses[0]
