"""A batch of running episodes. Learners roll them out, and the vector environment is built on them."""

from typing import Any

import numpy as np

from frgr_gym.core.atoms import AtomBatch
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State, assign, copy_of, select
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

Generators = np.random.Generator | list[np.random.Generator]
NO_ROWS = np.zeros(0, np.int64)


class Episodes:
    """Episodes from copies of the given starts. Nothing resets by itself: `keep` or `restart` the rows when some end.

    `rng` is what a stochastic task's `move` draws from: one generator, or a list with one for each row. Without it,
    the outcomes differ from run to run.
    """

    def __init__(self, task: SequentialTask, state: State, rng: Generators | None = None) -> None:
        self.task = task
        self.rng = np.random.default_rng() if rng is None and task.stochastic else rng
        self.state = copy_of(state)
        self.steps_left = task.horizons(self.state)
        self._mask: np.ndarray | None = None  # of the present state, once someone has asked

    def __len__(self) -> int:
        return len(self.steps_left)

    def observe(self) -> dict[str, np.ndarray]:
        return self.task.observe(self.state)

    def mask(self) -> np.ndarray:
        return self._legal().copy()

    def atoms(self) -> AtomBatch:
        return self.task.atoms(self.state)

    def expert(self) -> np.ndarray:
        return self.task.expert(self.state)

    def step(self, actions: Any, idle: np.ndarray = NO_ROWS) -> tuple[np.ndarray, ...]:
        """Reward, terminated, truncated, solved and valid, for each row. The actions of the rows `idle` are ignored."""
        actions = self._checked(actions, idle)
        valid = self._legal()[np.arange(len(actions)), actions] != 0
        if len(idle):
            valid[idle] = False
        if len(rows := valid.nonzero()[0]):
            self._move(rows, actions[rows])
        self.steps_left -= 1
        solved = self.task.solved(self.state)
        outcome = self.task.outcome(solved, self.steps_left <= 0)
        if self.task.has_dead_ends:
            outcome = self.task.with_dead_ends(outcome, self._legal(), self.steps_left)
        return *outcome, solved, valid

    def keep(self, rows: Any) -> None:
        """Drop all but these rows, given as indices or as a boolean mask."""
        self.state, self.steps_left, self._mask = select(self.state, rows), self.steps_left[rows], None
        if isinstance(self.rng, list):
            self.rng = list(np.array(self.rng)[rows])

    def restart(self, rows: np.ndarray, starts: State) -> None:
        """Begin new episodes in these rows."""
        assign(self.state, rows, starts)
        self.steps_left[rows] = self.task.horizons(starts)
        self._mask = None

    def _move(self, rows: np.ndarray, actions: np.ndarray) -> None:
        move: Any = self.task.move
        if not self.task.stochastic:
            move(self.state, rows, actions)
        elif isinstance(self.rng, list):
            for k, row in enumerate(rows.tolist()):
                move(self.state, rows[k : k + 1], actions[k : k + 1], rng=self.rng[row])
        else:
            move(self.state, rows, actions, rng=self.rng)
        self._mask = None

    def _legal(self) -> np.ndarray:
        if self._mask is None:
            self._mask = self.task.mask(self.state)
        return self._mask

    def _checked(self, actions: Any, idle: np.ndarray) -> np.ndarray:
        array, count = checks.array(actions), self._legal().shape[1]
        if array.shape == (len(self),) and array.dtype.kind in "iu":
            array = array.astype(np.int64, copy=False)
            if array.view(np.uint64).max(initial=0) < count:  # negative numbers wrap round to huge ones
                return array
            if len(idle):
                return self._checked(np.where(np.isin(np.arange(len(array)), idle), 0, array), NO_ROWS)
        raise InputError(
            f"The actions must be {len(self)} integers from 0 to {count - 1}, but they are {checks.show(actions)}."
        )
