"""BlocksWorld's two observations, from (batch, m) arrays of what each block stands on."""

import numpy as np
from numba import njit

NUMBERS = ("World", "Id", "X", "Y")
PREDICATES: dict[str, dict[str, tuple[str, ...]]] = {
    "paper": {"binary": tuple(number + order for order in ("Less", "Equal", "Greater") for number in NUMBERS)},
    "relational": {"unary": ("IsGround",), "binary": ("On", "Above", "GoalOn", "GoalAbove")},
}
# The four numbers share a 64-bit word, 16 bits each, so that one subtraction compares them all.
TOP_BITS = np.uint64(0x8000_8000_8000_8000)
ALL_FOUR = np.uint32(0x01_01_01_01)


@njit(cache=True)
def coordinates(on: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """The paper's encoding: (batch, 2m, 2m, 12)."""
    count, m = on.shape
    facts = np.empty((count, 2 * m, 6 * m), np.uint32)  # a word is four channels
    numbers = np.empty(2 * m, np.uint64)
    for row in range(count):
        for block in range(m):
            numbers[block] = _numbers(on, row, block)
            numbers[m + block] = _numbers(goal, row, block) | 1
        for i in range(2 * m):
            a = numbers[i]
            for j in range(2 * m):
                less, greater = _less(a, numbers[j]), _less(numbers[j], a)
                facts[row, i, 3 * j] = less
                facts[row, i, 3 * j + 1] = ALL_FOUR ^ less ^ greater
                facts[row, i, 3 * j + 2] = greater
    return facts.view(np.int8).reshape(count, 2 * m, 2 * m, 12)


@njit(cache=True)
def _numbers(on: np.ndarray, row: int, block: int) -> int:
    """Id, x and y in one word, in the order that `_less` turns into world, id, x, y. The world's field is left 0."""
    x, y, under = 0, 0, block
    while under:
        x, y, under = under, y + 1, on[row, under]
    return block << 32 | x << 16 | y << 48


@njit(cache=True)
def _less(a: np.uint64, b: np.uint64) -> np.uint32:
    """A byte for each 16-bit field, in the order 0, 2, 1, 3: whether a's is less than b's."""
    borrowed = (~((a | TOP_BITS) - b) & TOP_BITS) >> np.uint64(15)
    return np.uint32(borrowed | borrowed >> np.uint64(24))


@njit(cache=True)
def relations(on: np.ndarray, goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The relational encoding: (batch, m, 1) and (batch, m, m, 4)."""
    count, m = on.shape
    unary, binary = np.zeros((count, m, 1), np.int8), np.zeros((count, m, m, 4), np.int8)
    unary[:, 0, 0] = 1
    for channel, world in ((0, on), (2, goal)):
        for row in range(count):
            for block in range(1, m):
                binary[row, block, world[row, block], channel] = 1
                under = block
                while under:
                    under = world[row, under]
                    binary[row, block, under, channel + 1] = 1
    return unary, binary
