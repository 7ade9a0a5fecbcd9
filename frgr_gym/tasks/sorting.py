"""Sorting an array by swaps."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Instance
from frgr_gym.generators.arrangements import permutations
from frgr_gym.support import checks
from frgr_gym.support.compiled import kernel
from frgr_gym.support.errors import InputError
from frgr_gym.tasks.lanes import at, rounded_up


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
    viewer = "frgr_gym.rendering.sorting:SortingViewer"
    predicates: Mapping[str, Sequence[str]] = {
        "binary": ("ValueGreater", "ValueEqual", "ValueLess", "IndexGreater", "IndexEqual", "IndexLess")
    }

    def draw(self, rng: np.random.Generator, count: int) -> State:
        ranks = permutations(rng, count, self.n)  # how many values are smaller: all that the kernels need
        return {"values": ranks.astype(np.float64), "ranks": ranks}

    def observe(self, state: State) -> dict[str, np.ndarray]:
        return {"binary": _compare(state["ranks"])}

    def mask(self, state: State) -> np.ndarray:
        return _differ(state["ranks"])

    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        _swap(state["values"], state["ranks"], rows, actions)

    def solved(self, state: State) -> np.ndarray:
        return _in_order(state["ranks"])

    def default_horizon(self, state: State) -> int:
        return 2 * self.n

    def expert(self, state: State) -> np.ndarray:
        ranks = state["ranks"]
        goal = np.sort(ranks, axis=1)
        misplaced = ranks != goal
        i = misplaced.argmax(axis=1)
        j = (misplaced & (ranks == np.take_along_axis(goal, i[:, None], axis=1))).argmax(axis=1)
        return i * self.n + j

    def describe(self, action: int) -> str:
        return "swap positions {} and {}".format(*divmod(action, self.n))

    def parse(self, instance: Instance) -> State:
        (values,) = checks.fields(instance, "values")
        values = checks.items("'values'", values, self.n)
        for value in values:
            number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
            if not (number and -np.inf < value < np.inf):
                raise InputError(f"'values' must hold finite numbers, but one is {checks.not_a_number(value)}.")
        in_order = sorted(values)
        ranks = [bisect_left(in_order, value) for value in values]
        if any(isinstance(value, int | np.integer) and abs(int(value)) > 2**53 for value in values):
            values = ranks  # floats would merge such numbers
        return {"values": np.array([values], np.float64), "ranks": np.array([ranks], np.int16)}

    def to_instance(self, state: State, row: int = 0) -> Instance:
        return {"values": [int(value) if value.is_integer() else value for value in state["values"][row].tolist()]}


@kernel
def _subtract_pairs(numbers: np.ndarray, n: int, differences: np.ndarray) -> None:
    """differences[i*n + j] = numbers[i] - numbers[j]. Both arrays have slack."""
    for i in range(n):
        a = numbers[i]
        for j in range(len(numbers)):
            differences[at(i * n, j)] = a - numbers[j]


@kernel
def _compare(ranks: np.ndarray) -> np.ndarray:
    count, n = ranks.shape
    facts = np.empty((count, 3 * n * n), np.uint16)  # a word is two channels
    numbers = np.arange(rounded_up(n, 16)).astype(np.int16)
    by_index, by_value = np.empty(n * n + 16, np.int16), np.empty(n * n + 16, np.int16)
    _subtract_pairs(numbers, n, by_index)
    for row in range(count):
        for i in range(n):
            numbers[i] = ranks[row, i]
        _subtract_pairs(numbers, n, by_value)
        for pair in range(n * n):
            value, index = by_value[pair], by_index[pair]
            facts[row, 3 * pair] = (value > 0) | (value == 0) << 8
            facts[row, 3 * pair + 1] = (value < 0) | (index > 0) << 8
            facts[row, 3 * pair + 2] = (index == 0) | (index < 0) << 8
    return facts.view(np.int8).reshape(count, n, n, 6)


@kernel
def _differ(ranks: np.ndarray) -> np.ndarray:
    count, n = ranks.shape
    mask = np.empty((count, n * n), np.int8)
    for row in range(count):
        mask[row] = 1
        total = 0
        for i in range(n):
            mask[row, at(i * n, i)] = 0
            total += ranks[row, i]
        if total < n * (n - 1) // 2:  # there are ties
            for i in range(n):
                for j in range(n):
                    mask[row, at(i * n, j)] = ranks[row, i] != ranks[row, j]
    return mask


@kernel
def _swap(values: np.ndarray, ranks: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
    for k, row in enumerate(rows):
        i, j = divmod(actions[k], ranks.shape[1])
        values[row, i], values[row, j] = values[row, j], values[row, i]
        ranks[row, i], ranks[row, j] = ranks[row, j], ranks[row, i]


@kernel
def _in_order(ranks: np.ndarray) -> np.ndarray:
    ordered = np.ones(len(ranks), np.bool_)
    for row in range(len(ranks)):
        for i in range(1, ranks.shape[1]):
            if ranks[row, i - 1] > ranks[row, i]:
                ordered[row] = False
                break
    return ordered
