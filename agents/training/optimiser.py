"""Adam, run in the eigenbasis of each unit's gradients: a one-sided form of SOAP (Vyas et al., 2024).

A unit's inputs are sigmoids that mostly move together, and plain Adam spends its steps on what they share. In the basis
that decorrelates its gradients, a rare input is learnt as fast as a common one. The weights are few, so this works on
one flat NumPy vector, where a call costs a fraction of a torch call.
"""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.frgr.weights import Weights
from agents.networks.interface import Network
from frgr_gym import InputError
from frgr_gym.support.compiled import kernel

MOMENTUM, EPSILON = 0.9, 1e-8
FOLD, COVARIANCE_MEMORY = 10, 0.9  # gradients are folded into the covariances ten steps at a time
FIRST_TURNS, TURN = (1, 10, 40), 100  # the steps at which the bases are found anew
WIDEST_BASIS = 1024  # a unit that reads more predicates than this gets plain Adam


@functools.partial(kernel, error_model="numpy")
def _adam(gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, square_memory: float, steps: int) -> None:
    """Update the moments, and write Adam's step over the gradient."""
    mean_rate, square_rate = np.float32(1 - MOMENTUM), np.float32(1 - square_memory)
    mean_scale, square_scale = np.float32(1 / (1 - MOMENTUM**steps)), np.float32(1 / (1 - square_memory**steps))
    for i in range(len(gradient)):
        mean[i] += mean_rate * (gradient[i] - mean[i])
        square[i] += square_rate * (gradient[i] * gradient[i] - square[i])
        gradient[i] = mean_scale * mean[i] / (np.sqrt(square_scale * square[i]) + np.float32(EPSILON))


class Optimiser:
    """With `rotated`, which is the network that the parameters belong to, each of its units gets a basis."""

    def __init__(
        self,
        parameters: list[nn.Parameter],
        square_memory: float,
        weight_decay: float,
        rotated: Network | None,
        l1: float = 0.0,
    ) -> None:
        self._parameters, self._square_memory = parameters, square_memory
        self._weight_decay, self._l1 = weight_decay, l1
        sizes = [p.numel() for p in parameters]
        starts = dict(zip(parameters, np.cumsum(sizes) - sizes, strict=True))
        self._rotated = [  # each unit's start in the flat vector, its number of weights, and the size of its basis
            (starts[unit.parameter] + unit.offset, unit.rows * unit.columns, size)
            for unit in (() if rotated is None else Weights(rotated).matrices)
            if rotated is not None and (size := rotated.basis_size(unit.name)) <= WIDEST_BASIS
        ]
        self._steps = 0
        self._recent = np.zeros((1 if rotated is None else FOLD, sum(sizes)), np.float32)
        self._mean, self._square, self._turned, self._step = np.zeros((4, sum(sizes)), np.float32)
        self._covariances = [np.zeros((size, size), np.float32) for *_, size in self._rotated]
        self._bases = [np.eye(size, dtype=np.float32) for *_, size in self._rotated]
        self._recent_units = [self._units(gradient) for gradient in self._recent]
        self._turned_units, self._step_units = self._units(self._turned), self._units(self._step)
        parts = torch.from_numpy(self._step).split(sizes)
        self._changes = [part.view(p.shape) for part, p in zip(parts, self._parameters, strict=True)]

    def step(self, learning_rate: float) -> None:
        """Update the weights from their gradients, and clear those."""
        slot, turned, step = self._steps % len(self._recent), self._turned, self._step
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        gradient = np.concatenate([x.numpy(force=True) for x in gradients], axis=None, out=self._recent[slot])
        if not math.isfinite(gradient @ gradient):
            raise InputError("Training diverged: a gradient is not finite. Try a lower learning rate or another seed.")
        self._steps += 1
        if self._steps % FOLD == 0 or self._steps in FIRST_TURNS:
            self._fold()
        if self._steps % TURN == 0 or self._steps in FIRST_TURNS:
            self._turn()

        turned[:] = gradient
        for unit, basis, out in zip(self._recent_units[slot], self._bases, self._turned_units, strict=True):
            unit.dot(basis, out)
        _adam(turned, self._mean, self._square, float(self._square_memory), self._steps)
        step[:] = turned
        for unit, basis, out in zip(self._turned_units, self._bases, self._step_units, strict=True):
            unit.dot(basis.T, out)

        for parameter, change in zip(self._parameters, self._changes, strict=True):
            values, parameter.grad = parameter.detach(), None
            if self._weight_decay:
                values.mul_(1 - learning_rate * self._weight_decay)
            values.sub_(change.to(values.device), alpha=learning_rate)
            if self._l1:  # a proximal step, which leaves unused weights at exactly 0
                values.sub_(values.clamp(-learning_rate * self._l1, learning_rate * self._l1))

    def _units(self, flat: np.ndarray) -> list[np.ndarray]:
        """A view of each unit's weights, in rows as long as its basis."""
        return [flat[start : start + count].reshape(-1, size) for start, count, size in self._rotated]

    def _fold(self) -> None:
        for covariance, *gradients in zip(self._covariances, *self._recent_units, strict=True):
            rows = np.concatenate(gradients)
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
