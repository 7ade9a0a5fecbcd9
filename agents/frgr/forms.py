"""The paper's FRGR and its controls. A new form overrides one of the three steps and takes a line in FORMS."""

import numpy as np

from agents.frgr.mining import NONE
from agents.frgr.weights import Weights


class Paper:
    """Each step returns a column, or NONE, for each weight row."""

    def behaviour(self, weights: Weights) -> np.ndarray:
        """ω: the weights that a failure is blamed on."""
        return weights.largest()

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


FORMS = {"paper": Paper, "all": EveryRow, "random": RandomRows}
