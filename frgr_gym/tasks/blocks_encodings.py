"""BlocksWorld's two observations, from (batch, m) arrays of what each block stands on."""

import numpy as np

from frgr_gym.support.compiled import inlined, kernel
from frgr_gym.tasks.lanes import at, rounded_up

NUMBERS = ("World", "Id", "X", "Y")
PREDICATES: dict[str, dict[str, tuple[str, ...]]] = {
    "paper": {"binary": tuple(number + order for order in ("Less", "Equal", "Greater") for number in NUMBERS)},
    "relational": {"unary": ("IsGround",), "binary": ("On", "Above", "GoalOn", "GoalAbove")},
}
ON, ABOVE, GOAL_ON, GOAL_ABOVE = 1, 2, 4, 8  # the bits of a byte of `relations`
# The four numbers share a 64-bit word, 16 bits each, so that one subtraction compares them all.
TOP_BITS = np.uint64(0x8000_8000_8000_8000)
ALL_FOUR = np.uint32(0x01_01_01_01)
BITS_TO_BYTES = np.uint32(1 | 1 << 7 | 1 << 14 | 1 << 21)  # a product with it has bit k at bit 8k


@kernel
def coordinates(on: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """The paper's encoding: (batch, 2m, 2m, 12)."""
    count, m = on.shape
    size, width = count * 12 * m * m, rounded_up(2 * m, 8)
    facts = np.empty(size + 3 * width, np.uint32)  # a word is four channels
    numbers = np.zeros(width, np.uint64)
    for row in range(count):
        for block in range(m):
            numbers[block] = _numbers(on, row, block)
            numbers[m + block] = _numbers(goal, row, block) | 1
        for i in range(2 * m):
            a, line = numbers[i], (row * 2 * m + i) * 6 * m
            for j in range(width):
                less, greater = _less(a, numbers[j]), _less(numbers[j], a)
                facts[at(line, 3 * j)] = less
                facts[at(line, 3 * j + 1)] = ALL_FOUR ^ less ^ greater
                facts[at(line, 3 * j + 2)] = greater
    return facts[:size].view(np.int8).reshape(count, 2 * m, 2 * m, 12)


@kernel
def _numbers(on: np.ndarray, row: int, block: int) -> int:
    """Id, x and y in one word, in the order that `_less` turns into world, id, x, y. The world's field is left 0."""
    x, y, under = 0, 0, block
    while under:
        x, y, under = under, y + 1, on[row, under]
    return block << 32 | x << 16 | y << 48


@kernel
def _less(a: np.uint64, b: np.uint64) -> np.uint32:
    """A byte for each 16-bit field, in the order 0, 2, 1, 3: whether a's is less than b's."""
    borrowed = (~((a | TOP_BITS) - b) & TOP_BITS) >> np.uint64(15)
    return np.uint32(borrowed | borrowed >> np.uint64(24))


@kernel
def relations(on: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """The binary part of the relational encoding, with a pair's four predicates in one byte: (batch, m, m)."""
    count, m = on.shape
    facts = np.zeros((count, m, m), np.uint8)
    for row in range(count):
        for block in range(1, m):
            _mark_beneath(facts, on, row, block, ON, ABOVE)
            _mark_beneath(facts, goal, row, block, GOAL_ON, GOAL_ABOVE)
    return facts


@kernel
def unpacked(facts: np.ndarray) -> np.ndarray:
    """`relations` as channels, (batch, m, m, 4). This reads a quarter of what copying the channels would."""
    pairs = facts.ravel()
    words = np.empty(len(pairs), np.uint32)
    for pair in range(len(pairs)):
        words[pair] = np.uint32(pairs[pair]) * BITS_TO_BYTES & ALL_FOUR
    return words.view(np.int8).reshape((*facts.shape, 4))


@kernel
def update_relations(facts: np.ndarray, on: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
    """Follow moves that `on` already shows. A moved block has nothing on it, so only its own facts change."""
    m = on.shape[1]
    for k, row in enumerate(rows):
        block = actions[k] // m
        for other in range(m):
            facts[row, block, other] &= GOAL_ON | GOAL_ABOVE
        _mark_beneath(facts, on, row, block, ON, ABOVE)


@inlined
def _mark_beneath(facts: np.ndarray, on: np.ndarray, row: int, block: int, directly: int, above: int) -> None:
    facts[row, block, on[row, block]] |= directly
    under = block
    while under:
        under = on[row, under]
        facts[row, block, under] |= above
