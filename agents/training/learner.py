"""A policy in training, with its optimiser and its regulariser."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.frgr import FRGR
from agents.policy import Observation, Policy
from agents.training.optimiser import Optimiser
from agents.training.recipes import Recipe


class Learner:
    """`policy` is drawn anew from `seed`. `sample` holds observations to calibrate its units on."""

    def __init__(self, policy: Policy, recipe: Recipe, frgr: bool, sample: Observation, seed: int) -> None:
        self.policy = policy
        self.legality = policy.new_head().to(policy.machine.weights.device) if recipe.legality else None
        self._trained = nn.ModuleList([policy, *([self.legality] if self.legality else [])])

        generator = torch.Generator().manual_seed(seed)
        policy.machine.reset_parameters(generator)
        for head in (module for module in self._trained.modules() if isinstance(module, nn.Linear)):
            for parameter in head.parameters():
                draws = 2 * torch.rand(parameter.shape, generator=generator) - 1
                parameter.detach().copy_(draws / math.sqrt(head.in_features))
        if recipe.calibrate:
            policy.machine.calibrate(policy.facts(sample))

        self._optimiser = Optimiser(
            self._trained, policy.machine, recipe.square_memory, recipe.weight_decay, recipe.rotate
        )
        numbers = recipe.frgr_gamma, recipe.frgr_tau, recipe.frgr_support, recipe.frgr_always, recipe.frgr_form
        self.frgr = FRGR(policy.machine, *numbers, seed=seed) if frgr else None

    def update(self, loss: Tensor, failed: bool, learning_rate: float) -> None:
        loss.backward()
        if self.frgr:
            self.frgr.observe(failed)
            self.frgr.add_gradient()
        self._optimiser.step(learning_rate)

    def frgr_summary(self) -> dict[str, int]:
        counts = ("failures", "minings", "bounded_minings", "penalised_updates", "pattern_size")
        return self.frgr.summary() if self.frgr else dict.fromkeys(counts, 0)

    def snapshot(self) -> dict[str, Any]:
        return {
            "weights": [np.copy(parameter.numpy(force=True)) for parameter in self._trained.parameters()],
            "optimiser": self._optimiser.state_dict(),
        }

    def roll_back(self, state: Mapping[str, Any]) -> None:
        """Go back to a snapshot. FRGR remembers the failures since."""
        for parameter, saved in zip(self._trained.parameters(), state["weights"], strict=True):
            parameter.detach().copy_(torch.tensor(saved))
        self._optimiser.load_state_dict(state["optimiser"])

    def state_dict(self) -> dict[str, Any]:
        return self.snapshot() | {"frgr": self.frgr.state_dict() if self.frgr else None}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.roll_back(state)
        if self.frgr:
            self.frgr.load_state_dict(state["frgr"])
