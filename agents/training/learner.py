"""A network in training, with its optimiser and its regulariser."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from agents.frgr import FRGR
from agents.networks.interface import Network
from agents.training.optimiser import Optimiser
from agents.training.recipes import Recipe


class Learner:
    """The network's weights are drawn anew from `seed`, and calibrated on `sample`."""

    def __init__(self, network: Network, recipe: Recipe, frgr: bool, sample: Any, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        network.initialise(generator, sample if recipe.calibrate else None)
        self.legality_head = head = network.new_head(generator) if recipe.legality else None
        self._parameters = [*network.parameters(), *(() if head is None else head.parameters())]
        rotated = network if recipe.rotate else None
        self.optimiser = Optimiser(self._parameters, recipe.square_memory, recipe.weight_decay, rotated, recipe.l1)
        numbers = recipe.frgr_gamma, recipe.frgr_tau, recipe.frgr_support, recipe.frgr_always, recipe.frgr_form
        self.frgr = FRGR(network, *numbers, seed=seed) if frgr else None

    def add_penalty(self, failed: bool) -> None:
        """Tell FRGR whether this update holds a failure, and add the gradient of its penalty to the loss's."""
        if self.frgr:
            self.frgr.observe(failed)
            self.frgr.add_gradient()

    def frgr_summary(self) -> dict[str, int]:
        counts = ("failures", "minings", "bounded_minings", "penalised_updates", "pattern_size")
        return self.frgr.summary() if self.frgr else dict.fromkeys(counts, 0)

    def snapshot(self) -> dict[str, Any]:
        return {
            "weights": [np.copy(parameter.numpy(force=True)) for parameter in self._parameters],
            "optimiser": self.optimiser.state_dict(),
        }

    def roll_back(self, state: Mapping[str, Any]) -> None:
        """Go back to a snapshot. FRGR remembers the failures since."""
        for parameter, saved in zip(self._parameters, state["weights"], strict=True):
            parameter.detach().copy_(torch.tensor(saved))
        self.optimiser.load_state_dict(state["optimiser"])

    def state_dict(self) -> dict[str, Any]:
        return self.snapshot() | {"frgr": self.frgr.state_dict() if self.frgr else None}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.roll_back(state)
        if self.frgr:
            self.frgr.load_state_dict(state["frgr"])
