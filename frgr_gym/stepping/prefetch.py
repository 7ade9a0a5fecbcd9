"""Fresh instances, generated a block ahead because a batch costs little more than one. None is ever used twice."""

import numpy as np

from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.state import State, batch_size
from frgr_gym.core.task import Task

MAX_BLOCK = 64
MAX_BLOCK_BYTES = 2**15
GROWTH = 8
TARGET = "frgr_gym.target"  # a key that no task's own state has


class Blocks:
    """One environment's instances. Single and vector environments both draw them here, so a seed means the same."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, self.rng = task, rng
        self.size = 1  # at first, since many users seed every episode
        self.capacity = 0

    def next(self) -> State:
        block = self.task.generate(self.rng, self.size)
        if not self.capacity:
            # A user's generator is no faster in blocks, and may walk through a list that it must not outrun.
            fitting = 0 if self.task.generator else MAX_BLOCK_BYTES // sum(array.nbytes for array in block.values())
            self.capacity = max(1, min(MAX_BLOCK, fitting))
        self.size = min(GROWTH * self.size, self.capacity)
        return block


def with_targets(task: Task, state: State) -> State:
    """A one-step task's targets are cheaper by the block too, so a single environment keeps them in its state."""
    return {**state, TARGET: task.target(state)} if isinstance(task, OneStepTask) else state


class Prefetcher:
    """The instances of a single environment."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.blocks = Blocks(task, rng)
        self._block: State = {}
        self._next = self._end = 0

    def take(self) -> State:
        """A batch of one."""
        if self._next == self._end:
            block = with_targets(self.blocks.task, self.blocks.next())
            self._block = {key: array[:, None] for key, array in block.items()}
            self._next, self._end = 0, batch_size(block)
        row = self._next
        self._next += 1
        return {key: array[row] for key, array in self._block.items()}


class VectorPrefetcher:
    """The instances of many environments, each with its own seed, stored together so that one gather takes them."""

    def __init__(self, task: Task, num_envs: int) -> None:
        self.task = task
        self._blocks: dict[int, Blocks] = {}
        self._store: State = {}  # (num_envs * capacity, ...)
        self._next, self._end = np.zeros(num_envs, np.int64), np.zeros(num_envs, np.int64)

    def seed(self, row: int, rng: np.random.Generator) -> None:
        """Drop this environment's instances, and draw the next ones from `rng`."""
        self._blocks[row] = Blocks(self.task, rng)
        self._end[row] = self._next[row]

    def take(self, rows: np.ndarray) -> State:
        """An instance for each of these environments."""
        for row in rows[self._next[rows] == self._end[rows]].tolist():
            self._refill(row)
        places = self._next[rows]
        self._next[rows] = places + 1
        return {key: array.take(places, axis=0) for key, array in self._store.items()}

    def _refill(self, row: int) -> None:
        blocks = self._blocks[row]
        block = blocks.next()
        if not self._store:
            size = len(self._next) * blocks.capacity
            self._store = {key: np.zeros((size, *array.shape[1:]), array.dtype) for key, array in block.items()}
        start = row * blocks.capacity
        end = start + batch_size(block)
        for key, array in block.items():
            self._store[key][start:end] = array
        self._next[row], self._end[row] = start, end
