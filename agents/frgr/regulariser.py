"""Algorithm 1 of the FRGR paper: remember how the model behaved when it failed, and penalise doing so again."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from agents.frgr.forms import FORMS
from agents.frgr.mining import NONE, mine
from agents.frgr.weights import Item, Weights
from frgr_gym import InputError
from frgr_gym.support import checks

MAX_TAU, MAX_RING = 10_000, 10_000_000  # behaviours, and behaviours × rows: these keep mining under 200 MB
MAX_HISTORY = 32


class FRGR:
    """Call `observe` once an update; then add `penalty()` to the loss, or call `add_gradient()` after `backward`.

    Args:
        model: Any module. FRGR acts on the units of its logic machines, or, if it has none, on its Linear layers.
        gamma: The penalty's weight.
        tau: How many failures the ring holds, and so how many pass between minings.
        support: The share of those failures that must hold the whole pattern.
        always: Penalise every update, as the paper does, and not only those that failed.
        form: "paper", or one of the controls "all" and "random".
        seed: For the form "random".
    """

    def __init__(
        self,
        model: torch.nn.Module,
        gamma: float = 0.1,
        tau: int = 100,
        support: float = 0.9,
        always: bool = False,
        form: str = "paper",
        seed: int = 0,
    ) -> None:
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"FRGR takes the model itself, a torch module; got {type(model).__name__}.")
        self.weights = Weights(model)
        checks.number("FRGR's gamma", gamma, 0)
        checks.integer("FRGR's tau", tau, 1, min(MAX_TAU, MAX_RING // self.weights.rows))
        checks.number("FRGR's support", support, 0, 1, above=True)
        checks.integer("FRGR's seed", seed, 0, 2**64 - 1)
        self.gamma, self.tau, self.support, self.always, self.seed = gamma, tau, support, always, seed
        self._form = FORMS[checks.choice("form of FRGR", form, FORMS)]()
        self._ring = np.full((tau, self.weights.rows), NONE, np.int32)
        self._history: list[tuple[int, np.ndarray]] = []  # (failures so far, pattern); the last is in force
        self._counts = {"failures": 0, "minings": 0, "bounded_minings": 0, "penalised_updates": 0}
        self._failed = self._penalised = False  # of the update last observed

    def observe(self, failed: bool) -> None:
        """Say whether this update holds a failure."""
        if failed is None or isinstance(failed, str | list | tuple) or math.prod(getattr(failed, "shape", ())) != 1:
            raise InputError(f"Give one truth value for the update, such as failed.any(); got {checks.show(failed)}.")
        self._failed, self._penalised = bool(failed), False
        if self._failed:
            self._ring[self._counts["failures"] % self.tau] = self._form.behaviour(self.weights)
            self._counts["failures"] += 1
            if self._counts["failures"] % self.tau == 0:
                self._reflect()

    def penalty(self) -> torch.Tensor:
        """γ · Σ |θ[ν]| over ν in ω ∩ ε (Equation 2); zero until a pattern has been mined."""
        matched = self._match()
        if matched is None:
            return self.weights.parameters[0][:0].sum()  # a zero that `backward` can be called on
        return self.gamma * self.weights.l1(matched)

    def add_gradient(self) -> None:
        """Add the gradient of `penalty()` to the weights' `.grad`, several times faster than through the loss."""
        matched = self._match()
        if matched is not None:
            self.weights.add_l1_gradient(matched, self.gamma)

    @property
    def pattern(self) -> list[Item]:
        """The error pattern ε, as (weight name, row, column)."""
        return self.weights.items(self._history[-1][1]) if self._history else []

    @property
    def history(self) -> list[tuple[int, list[Item]]]:
        """The first pattern, the latest and some between, each with the number of failures when it was mined."""
        return [(failures, self.weights.items(pattern)) for failures, pattern in self._history]

    def summary(self) -> dict[str, int]:
        size = np.count_nonzero(self._history[-1][1] != NONE) if self._history else 0
        return self._counts | {"pattern_size": int(size)}

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that changes, as NumPy arrays and JSON values."""
        return {
            "shapes": self._shapes(),
            "ring": self._ring.copy(),
            "history": [[failures, pattern.copy()] for failures, pattern in self._history],
            "counts": dict(self._counts),
            "failed": self._failed,
            "penalised": self._penalised,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping) or not state.keys() >= self.state_dict().keys():
            raise InputError(f"Give what FRGR's state_dict() returned; got {checks.show(state)}.")
        if state["shapes"] != self._shapes() or len(state["ring"]) != self.tau:
            raise InputError("This FRGR state was saved with another model or tau. Make FRGR as it was made then.")
        self._ring = np.array(state["ring"], np.int32)
        self._history = [(failures, np.array(pattern)) for failures, pattern in state["history"]]
        self._counts = dict(state["counts"])
        self._failed, self._penalised = state["failed"], state["penalised"]

    def _shapes(self) -> list[list[int]]:
        return [[matrix.rows, matrix.columns] for matrix in self.weights.matrices]

    def _reflect(self) -> None:
        mined, bounded = mine(self._ring, self.support)
        self._counts["minings"] += 1
        self._counts["bounded_minings"] += bounded
        rng = np.random.default_rng([self.seed, self._counts["minings"]])
        self._history.append((self._counts["failures"], self._form.pattern(self.weights, mined, rng)))
        if len(self._history) > MAX_HISTORY:
            del self._history[1:-1:2]

    def _match(self) -> np.ndarray | None:
        """The weights to penalise in this update, if there are any."""
        if not (self._history and (self._failed or self.always)):
            return None
        matched = self._form.match(self.weights, self._history[-1][1])
        if matched.max() == NONE:
            return None
        self._counts["penalised_updates"] += not self._penalised
        self._penalised = True
        return matched
