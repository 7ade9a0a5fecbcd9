"""The products' matrices: made from the weights, and their gradients carried back to the weights."""

import numpy as np

from agents.nlm.compiling import kernel
from agents.nlm.layout import aligned
from agents.nlm.passes import MATRIX, Array, add_to_cell
from agents.nlm.plan import NONE, Plan
from agents.nlm.vectors import CELL, LANES, fill, first_cell, join, load, load_cell, mix, second_cell, store, unmix
from agents.nlm.views import all_finite


class Matrices:
    def __init__(self, plan: Plan, weights: int) -> None:
        self._plan = plan
        self._seen = np.full(weights, np.nan, np.float32)
        self.finite = True  # whether the weights last seen were
        self._columns = aligned(len(plan.columns))
        self.size = len(plan.pairs) * LANES  # in floats, without the transposed ones
        self._matrices = aligned(self.size + len(plan.transposed) * MATRIX)

    def of(self, weights: Array) -> Array:
        """For the forward pass. Weights can change in ways that torch does not record, so their values are compared."""
        if _copy_if_changed(weights, self._seen):
            self.finite = _gather(weights, self._plan.columns, self._plan.pairs, self._columns, self._matrices)
        return self._matrices

    def with_transposes(self, weights: Array) -> Array:
        pairs = self.of(weights).view(np.int64).reshape(-1, CELL, CELL)
        _transpose(pairs, self._plan.transposed, pairs[self.size // MATRIX :])
        return self._matrices

    def weight_gradient(self, sums: Array) -> Array:
        gradient = np.empty_like(self._seen)
        _scatter(sums, self._plan.columns, self._plan.pairs, self._columns, gradient)
        return gradient


@kernel
def _copy_if_changed(weights: Array, seen: Array) -> bool:
    new = False
    for i in range(len(weights)):
        new |= weights[i] != seen[i]
    for i in range(len(weights) if new else 0):
        seen[i] = weights[i]
    return new


@kernel
def _gather(weights: Array, offsets: Array, pairs: Array, columns: Array, matrices: Array) -> bool:
    for i in range(len(offsets)):
        columns[i] = weights[np.uint32(offsets[i])] if offsets[i] != NONE else np.float32(0)
    for i in range(len(pairs)):
        both = join(load_cell(columns, pairs[i, 0] * CELL), load_cell(columns, pairs[i, 1] * CELL))
        store(matrices, i * LANES, fill(0.5) * mix(both))
    return all_finite(weights)


@kernel
def _scatter(sums: Array, offsets: Array, pairs: Array, columns: Array, gradient: Array) -> None:
    columns[:] = np.float32(0)
    for i in range(len(pairs)):
        both, a, b = fill(0.5) * unmix(load(sums, i * LANES)), pairs[i, 0] * CELL, pairs[i, 1] * CELL
        if a:
            add_to_cell(columns, a, first_cell(both))
        if b:
            add_to_cell(columns, b, second_cell(both))
    for i in range(len(offsets)):
        if offsets[i] != NONE:
            gradient[np.uint32(offsets[i])] = columns[i]


@kernel
def _transpose(matrices: Array, chosen: Array, transposes: Array) -> None:
    for i in range(len(chosen)):
        matrix = matrices[chosen[i]]
        for row in range(CELL):
            for column in range(CELL):
                transposes[i, row, column] = matrix[column, row]
