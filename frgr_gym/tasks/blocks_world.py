"""Restacking towers of blocks."""

from typing import Any

import numpy as np

from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Instance
from frgr_gym.generators.arrangements import towers
from frgr_gym.support import checks
from frgr_gym.support.compiled import inlined, kernel
from frgr_gym.support.errors import InputError
from frgr_gym.tasks import blocks_encodings as encodings

GROUND = 0


class BlocksWorld(SequentialTask):
    """Restack the blocks 1..n, one at a time, until they stand as in a goal world. The ground is 0, and m = n + 1.

    Each world is built by taking the blocks in random order and putting each on the ground or a tower, uniformly.

    Observation: With `encoding="paper"`, 2m objects: the current world's 0..n, then the goal world's. Each has four
    numbers: world, id, x (the id of its tower's bottom block) and y (its height; the ground has x = y = 0). `binary`
    (2m, 2m, 12): i < j on each number, then i = j, then i > j. With `encoding="relational"`, m objects. `unary` (m, 1):
    IsGround. `binary` (m, m, 4): On, Above (its transitive closure), GoalOn, GoalAbove.

    Action: `i*m + j` puts block i on j. The mask holds the moves of a clear block to another clear block, or from a
    block to the ground.

    End: Solved when every block stands on what it does in the goal. Truncated after 4n steps.

    Instance: `{"start": [0, 1, 2, 0], "goal": [2, 0, 0, 3]}`: what the blocks 1..n stand on.

    Expert: Puts a block in its final place where it can, and otherwise moves a misplaced one to the ground. That takes
    at most twice the fewest steps.

    Arguments: `n=10`, `encoding="paper"`, `horizon`, `generator`.
    """

    name = "BlocksWorld"
    action_arity = 2
    viewer = "frgr_gym.rendering.blocks_world:BlocksWorldViewer"

    def __init__(self, n: int | None = None, encoding: str = "paper", **arguments: Any) -> None:
        super().__init__(n, **arguments)
        self.encoding = checks.choice("encoding", encoding, encodings.PREDICATES)
        self.predicates = dict(encodings.PREDICATES[encoding])
        self.worlds = 2 if encoding == "paper" else 1

    @property
    def things(self) -> int:
        return self.n + 1

    def draw(self, rng: np.random.Generator, count: int) -> State:
        return self._state(*towers(rng, count, self.n))

    def observe(self, state: State) -> dict[str, np.ndarray]:
        if self.encoding == "paper":
            return {"binary": encodings.coordinates(state["on"], state["goal"])}
        is_ground = np.zeros((*state["on"].shape, 1), np.int8)
        is_ground[:, GROUND] = 1
        return {"unary": is_ground, "binary": encodings.unpacked(state["relations"])}

    def mask(self, state: State) -> np.ndarray:
        return _legal(state["on"])

    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        _put(state["on"], rows, actions)
        if self.encoding == "relational":
            encodings.update_relations(state["relations"], state["on"], rows, actions)

    def solved(self, state: State) -> np.ndarray:
        return _same(state["on"], state["goal"])

    def expert(self, state: State) -> np.ndarray:
        return _next_moves(state["on"], state["goal"])

    def describe(self, action: int) -> str:
        block, place = divmod(action, self.things)
        return f"put block {block} on " + (f"block {place}" if place else "the ground")

    def parse(self, instance: Instance) -> State:
        start, goal = checks.fields(instance, "start", "goal")
        return self._state(self._world("'start'", start), self._world("'goal'", goal))

    def to_instance(self, state: State, row: int = 0) -> Instance:
        return {"start": state["on"][row, 1:].tolist(), "goal": state["goal"][row, 1:].tolist()}

    def _state(self, on: np.ndarray, goal: np.ndarray) -> State:
        state = {"on": on, "goal": goal}
        if self.encoding == "relational":  # updating them after a move is far cheaper than deriving them anew
            state["relations"] = encodings.relations(on, goal)
        return state

    def _world(self, what: str, places: Any) -> np.ndarray:
        on = [checks.integer(f"Each entry of {what}", x, 0, self.n) for x in checks.items(what, places, self.n)]
        carried: dict[int, int] = {}
        for block, place in enumerate(on, 1):
            if place != GROUND and carried.setdefault(place, block) != block:
                raise InputError(
                    f"In {what}, two blocks, {carried[place]} and {block}, stand on block {place}. Move one of them."
                )
        floating = set(range(1, self.n + 1))
        for block in [block for block, place in enumerate(on, 1) if place == GROUND]:
            while block:
                floating.remove(block)
                block = carried.get(block, 0)
        if floating:
            raise InputError(f"In {what}, block {min(floating)} is in a cycle. Every tower must reach the ground, 0.")
        return np.array([[GROUND, *on]], np.int16)


@inlined
def _find_clear(on: np.ndarray, row: int, clear: np.ndarray) -> None:
    """Mark what can take a block: the ground, and the blocks with nothing on them."""
    clear[:] = 1
    for block in range(1, len(clear)):
        clear[on[row, block]] = 0
    clear[GROUND] = 1


@kernel
def _legal(on: np.ndarray) -> np.ndarray:
    count, m = on.shape
    mask, clear = np.zeros((count, m, m), np.int8), np.empty(m, np.int8)
    for row in range(count):
        _find_clear(on, row, clear)
        for block in range(1, m):
            if clear[block]:
                for place in range(m):
                    mask[row, block, place] = clear[place]
                mask[row, block, block] = mask[row, block, on[row, block]] = 0
    return mask.reshape(count, m * m)


@kernel
def _put(on: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
    for k, row in enumerate(rows):
        block, place = divmod(actions[k], on.shape[1])
        on[row, block] = place


@kernel
def _same(on: np.ndarray, goal: np.ndarray) -> np.ndarray:
    same = np.ones(len(on), np.bool_)
    for row in range(len(on)):
        for block in range(on.shape[1]):
            same[row] &= on[row, block] == goal[row, block]
    return same


@kernel
def _next_moves(on: np.ndarray, goal: np.ndarray) -> np.ndarray:
    count, m = on.shape
    actions, clear = np.zeros(count, np.int64), np.empty(m, np.int8)
    for row in range(count):
        _find_clear(on, row, clear)
        for block in range(1, m):
            if clear[block] and not _is_final(on[row], goal[row], block):
                place = goal[row, block]
                if clear[place] and _is_final(on[row], goal[row], place):
                    actions[row] = block * m + place
                    break
                if on[row, block] != GROUND:
                    actions[row] = block * m + GROUND
    return actions


@kernel
def _is_final(on: np.ndarray, goal: np.ndarray, block: int) -> bool:
    """Whether everything beneath the block matches the goal."""
    while block != GROUND and on[block] == goal[block]:
        block = on[block]
    return block == GROUND
