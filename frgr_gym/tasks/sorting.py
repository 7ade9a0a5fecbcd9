"""Sorting an array by swaps."""

import numbers
from collections.abc import Mapping, Sequence

import numpy as np
from numba import njit

from frgr_gym import checks
from frgr_gym.errors import InputError
from frgr_gym.generators.arrangements import permutations
from frgr_gym.sequential import SequentialTask
from frgr_gym.state import State
from frgr_gym.task import Instance


class Sorting(SequentialTask):
    """Sort n numbers by swapping two at a time. They start as a random permutation of 0..n−1.

    Observation: `binary` (n, n, 6): the value at i is >, =, < the value at j; then i >, =, < j.

    Action: `i*n + j` swaps positions i and j. The mask holds the pairs whose values differ.

    End: Solved when the values are non-decreasing. Truncated after 2n steps.

    Instance: `{"values": [3, 1.5, 3, -2]}`: any finite numbers, ties too.

    Expert: Puts the first misplaced position right. With distinct values that takes the fewest steps.

    Arguments: `n=10`, `horizon`, `generator`.
    """

    name = "Sorting"
    action_arity = 2
    predicates: Mapping[str, Sequence[str]] = {
        "binary": ("ValueGreater", "ValueEqual", "ValueLess", "IndexGreater", "IndexEqual", "IndexLess")
    }

    def draw(self, rng: np.random.Generator, count: int) -> State:
        return {"values": permutations(rng, count, self.n)}

    def observe(self, state: State) -> dict[str, np.ndarray]:
        return {"binary": _compare(state["values"])}

    def mask(self, state: State) -> np.ndarray:
        return _differ(state["values"])

    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        _swap(state["values"], rows, actions)

    def solved(self, state: State) -> np.ndarray:
        return _in_order(state["values"])

    def default_horizon(self, state: State) -> int:
        return 2 * self.n

    def expert(self, state: State) -> np.ndarray:
        values = state["values"]
        goal = np.sort(values, axis=1)
        misplaced = values != goal
        i = misplaced.argmax(axis=1)
        j = (misplaced & (values == np.take_along_axis(goal, i[:, None], axis=1))).argmax(axis=1)
        return i * self.n + j

    def describe(self, action: int) -> str:
        return "swap positions {} and {}".format(*divmod(action, self.n))

    def parse(self, instance: Instance) -> State:
        values = checks.items("'values'", *checks.fields(instance, "values"), self.n)
        for value in values:
            if isinstance(value, bool) or not isinstance(value, numbers.Real) or not -np.inf < value < np.inf:
                raise InputError(f"'values' must hold finite numbers, but one is {checks.show(value)}.")
        if any(isinstance(value, numbers.Integral) and abs(int(value)) > 2**53 for value in values):
            # Floats would merge such neighbours, and only the order matters.
            values = list(map(sorted(values).index, values))
        return {"values": np.array([values], np.float64)}

    def to_instance(self, state: State, row: int = 0) -> Instance:
        return {"values": [int(value) if value.is_integer() else value for value in state["values"][row].tolist()]}


@njit(cache=True)
def _compare(values: np.ndarray) -> np.ndarray:
    count, n = values.shape
    facts = np.empty((count, n, n, 6), np.int8)
    for row in range(count):
        for i in range(n):
            a, line = values[row, i], facts[row, i].reshape(-1)
            for j in range(n):
                b = values[row, j]
                line[6 * j], line[6 * j + 1], line[6 * j + 2] = a > b, a == b, a < b
                line[6 * j + 3], line[6 * j + 4], line[6 * j + 5] = i > j, i == j, i < j
    return facts


@njit(cache=True)
def _differ(values: np.ndarray) -> np.ndarray:
    count, n = values.shape
    mask = np.empty((count, n, n), np.int8)
    for row in range(count):
        for i in range(n):
            a = values[row, i]
            for j in range(n):
                mask[row, i, j] = a != values[row, j]
    return mask.reshape(count, n * n)


@njit(cache=True)
def _swap(values: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
    for k, row in enumerate(rows):
        i, j = divmod(actions[k], values.shape[1])
        values[row, i], values[row, j] = values[row, j], values[row, i]


@njit(cache=True)
def _in_order(values: np.ndarray) -> np.ndarray:
    ordered = np.ones(len(values), np.bool_)
    for row in range(len(values)):
        for i in range(1, values.shape[1]):
            ordered[row] &= values[row, i - 1] <= values[row, i]
    return ordered
