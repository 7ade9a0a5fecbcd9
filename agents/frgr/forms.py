"""The paper's FRGR and its controls. A new form overrides one of the three steps and takes a line in FORMS."""

from collections import deque

import numpy as np
import scipy.stats

from agents.frgr.mining import NONE
from agents.frgr.weights import Weights


class Paper:
    """Each step returns a column, or NONE, for each weight row."""

    def behaviour(self, weights: Weights) -> np.ndarray:
        """ω: the weights that a failure is blamed on."""
        return weights.largest()

    def succeeded(self, weights: Weights) -> None:
        """Called for an update that holds no failure."""

    def pattern(self, weights: Weights, mined: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """ε, given what was mined."""
        return mined

    def match(self, weights: Weights, pattern: np.ndarray) -> np.ndarray:
        """ω ∩ ε: the weights to penalise now."""
        return np.where(weights.largest() == pattern, pattern, NONE)


class EveryRow(Paper):
    """Every row's largest weight, whatever the failures had in common."""

    def pattern(self, weights: Weights, mined: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return weights.largest()

    def match(self, weights: Weights, pattern: np.ndarray) -> np.ndarray:
        return weights.largest()


class RandomRows(Paper):
    """As many rows as were mined, drawn at random."""

    def pattern(self, weights: Weights, mined: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # A random column would hardly ever match, and the control would be no penalty at all.
        return np.where(rng.permutation(mined != NONE), weights.largest(), NONE)


class Provenance(Paper):
    """Blames each row's largest weight × gradient. The gradient goes back from the errors through the maxima."""

    def __init__(self) -> None:
        self._failures: list[np.ndarray] = []
        self._successes: deque[np.ndarray] = deque(maxlen=50)

    def behaviour(self, weights: Weights) -> np.ndarray:
        self._failures.append(weights.blamed())
        return self._failures[-1]

    def succeeded(self, weights: Weights) -> None:
        self._successes.append(weights.blamed())

    def pattern(self, weights: Weights, mined: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The weights that are blamed in a quarter of the failures, and at most half as often in the successes."""
        columns, counts = scipy.stats.mode(self._failures)
        rates, self._failures = counts / len(self._failures), []
        usual = np.mean(np.array(self._successes) == columns, axis=0) if self._successes else 0
        return np.where((rates >= 0.25) & (usual <= rates / 2), columns, NONE)

    def match(self, weights: Weights, pattern: np.ndarray) -> np.ndarray:
        return pattern


class Forgetting(Provenance):
    """Penalises nothing. A stuck learner draws the blamed rows anew before it restarts."""

    def match(self, weights: Weights, pattern: np.ndarray) -> np.ndarray:
        return np.full_like(pattern, NONE)


FORMS = {"paper": Paper, "all": EveryRow, "random": RandomRows, "provenance": Provenance, "forgetting": Forgetting}
