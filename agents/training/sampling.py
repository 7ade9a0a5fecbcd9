"""Drawing actions from a policy's logits."""

import numpy as np

from frgr_gym import InputError
from frgr_gym.support.compiled import kernel, lean_kernel

BELOW_ONE = 1 - 1e-6  # so that rounding cannot carry a draw past its state's last action


class ActionSampler:
    """The action probabilities of each state met so far, unnormalised, as one cumulative sum to look draws up in."""

    def __init__(self, actions: int) -> None:
        self._actions, self._used, self._totals = actions, 0, np.zeros(1)

    def add(self, logits: np.ndarray, allowed: np.ndarray) -> None:
        """Add the next states. This overwrites `logits`."""
        start, self._used = self._used, self._used + logits.size
        if self._used >= len(self._totals):
            self._totals = np.concatenate([self._totals, np.empty(4 * self._used)])
        _subtract_largest(logits, allowed)
        if not _accumulate(np.exp(logits, out=logits).ravel(), self._totals[start:]) < np.inf:
            raise InputError("Training diverged: a logit is not finite. Try a lower learning rate or another seed.")

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _look_up(self._totals, self._actions, states, rng.random(len(states)))


@lean_kernel
def _subtract_largest(logits: np.ndarray, allowed: np.ndarray) -> None:
    for row in range(len(logits)):
        largest = never = np.float32(-np.inf)
        for i in range(logits.shape[1]):
            logits[row, i] = logits[row, i] if allowed[row, i] else never
        for i in range(logits.shape[1]):
            largest = max(largest, logits[row, i])
        for i in range(logits.shape[1]):
            logits[row, i] -= largest


@lean_kernel
def _accumulate(probs: np.ndarray, totals: np.ndarray) -> float:
    total = totals[0]
    for i in range(len(probs)):
        total += probs[i]
        totals[i + 1] = total
    return total


@kernel
def _look_up(totals: np.ndarray, actions: int, states: np.ndarray, draws: np.ndarray) -> np.ndarray:
    chosen = np.empty(len(states), np.int64)
    for i in range(len(states)):
        own = totals[states[i] * actions : (states[i] + 1) * actions + 1]
        chosen[i] = np.searchsorted(own, own[0] + (own[-1] - own[0]) * BELOW_ONE * draws[i], "right") - 1
    return chosen
