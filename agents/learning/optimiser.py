"""Adam, run in the eigenbasis of each unit's gradients: the one-sided form of SOAP (Vyas et al., 2024).

A unit's inputs are sigmoids that mostly move together, and plain Adam spends its steps on what they share. In the basis
that decorrelates its gradients, a rare input is learnt as fast as a common one. The weights are few, so this works on
one flat NumPy vector, where a call costs a fraction of a torch call.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.nlm import LogicMachine
from frgr_gym import InputError

MOMENTUM, EPSILON = 0.9, 1e-8
FOLD, COVARIANCE_MEMORY = 10, 0.9  # gradients are folded into the covariances ten steps at a time
FIRST_TURNS, TURN = (1, 4, 10, 20, 50), 100  # the steps at which the bases are found anew


class Optimiser:
    def __init__(
        self, model: nn.Module, machine: LogicMachine, square_memory: float, weight_decay: float, rotate: bool
    ) -> None:
        self._parameters = [machine.weights, *(p for p in model.parameters() if p is not machine.weights)]
        self._sizes = [p.numel() for p in self._parameters]
        self._square_memory, self._weight_decay = square_memory, weight_decay

        # Our vectors hold each unit as one matrix, with the bias as its last column.
        order = torch.arange(sum(self._sizes))
        units = [torch.column_stack(machine.slices(unit, order)) for unit in machine.structure.units]
        self._order = np.concatenate([*(unit.ravel() for unit in units), order[machine.structure.size :]])
        self._inverse = np.argsort(self._order)
        self._shapes = [tuple(unit.shape) for unit in units] if rotate else []

        self._steps = 0
        self._recent = np.zeros((FOLD if rotate else 1, len(order)), np.float32)
        self._mean, self._square, self._turned, self._step = np.zeros((4, len(order)), np.float32)
        self._covariances = [np.zeros((columns, columns), np.float32) for _, columns in self._shapes]
        self._bases = [np.eye(columns, dtype=np.float32) for _, columns in self._shapes]
        self._recent_units = [self._units(gradient) for gradient in self._recent]
        self._turned_units, self._step_units = self._units(self._turned), self._units(self._step)

    def step(self, learning_rate: float) -> None:
        """Update the weights from their gradients, and clear those."""
        slot, turned, step = self._steps % len(self._recent), self._turned, self._step
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        flat = np.concatenate([gradient.numpy(force=True).ravel() for gradient in gradients])
        gradient = flat.take(self._order, out=self._recent[slot], mode="clip")
        if not math.isfinite(gradient @ gradient):
            raise InputError("Training diverged: a gradient is not finite. Try a lower learning rate or another seed.")
        self._steps += 1
        if self._steps % FOLD == 0 or self._steps in FIRST_TURNS:
            self._fold()
        if self._steps % TURN == 0 or self._steps in FIRST_TURNS:
            self._turn()

        turned[:] = gradient
        for unit, basis, out in zip(self._recent_units[slot], self._bases, self._turned_units, strict=True):
            np.dot(unit, basis, out=out)
        self._mean += (1 - MOMENTUM) * (turned - self._mean)
        self._square += (1 - self._square_memory) * (turned * turned - self._square)
        spread = np.sqrt(self._square / (1 - self._square_memory**self._steps)) + EPSILON
        step[:] = np.divide(self._mean, spread, out=turned)
        for unit, basis, out in zip(self._turned_units, self._bases, self._step_units, strict=True):
            np.dot(unit, basis.T, out=out)

        changes = torch.from_numpy(step.take(self._inverse, mode="clip")).split(self._sizes)
        with torch.no_grad():
            for parameter, change in zip(self._parameters, changes, strict=True):
                parameter.mul_(1 - learning_rate * self._weight_decay)
                parameter.sub_(
                    change.view_as(parameter).to(parameter.device), alpha=learning_rate / (1 - MOMENTUM**self._steps)
                )
                parameter.grad = None

    def _units(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of the matrices along the last axis."""
        ends = np.cumsum([rows * columns for rows, columns in self._shapes], dtype=int)
        parts = np.split(flat, ends, axis=-1)
        return [part.reshape(*flat.shape[:-1], *shape) for part, shape in zip(parts, self._shapes, strict=False)]

    def _fold(self) -> None:
        for covariance, gradients in zip(self._covariances, self._units(self._recent), strict=True):
            rows = gradients.reshape(-1, len(covariance))
            covariance *= COVARIANCE_MEMORY
            covariance += rows.T @ rows

    def _turn(self) -> None:
        for i, (mean, square) in enumerate(zip(self._units(self._mean), self._units(self._square), strict=True)):
            basis = np.ascontiguousarray(torch.linalg.eigh(torch.from_numpy(self._covariances[i]).double())[1].float())
            change, self._bases[i] = self._bases[i].T @ basis, basis
            mean[:], square[:] = mean @ change, square @ change**2

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "arrays": [array.copy() for array in self._arrays()]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._steps = state["steps"]
        for array, saved in zip(self._arrays(), state["arrays"], strict=True):
            array[:] = saved

    def _arrays(self) -> list[np.ndarray]:
        return [self._recent, self._mean, self._square, *self._covariances, *self._bases]
