"""Tasks that are solved by a sequence of moves."""

from abc import abstractmethod
from typing import Any

import numpy as np

from frgr_gym.core.state import State, batch_size, join, select
from frgr_gym.core.task import Instance, InstanceGenerator, Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

SOLVED_REWARD = 1.0
STEP_REWARD = -0.01
MAX_HORIZON = 10**9
MAX_REDRAWS = 1000


class SequentialTask(Task):
    """A task with dynamics. A subclass gives `predicates`, `draw`, `observe`, `mask`, `move` and `solved`."""

    limit_terminates = False  # whether running out of steps is a failure within the task rather than a cut-off

    def __init__(
        self, n: int | None = None, generator: InstanceGenerator | None = None, horizon: int | None = None
    ) -> None:
        super().__init__(n, generator)
        self.horizon = None if horizon is None else checks.integer("horizon", horizon, 1, MAX_HORIZON)
        if horizon is not None:
            self.limit_terminates = False

    @abstractmethod
    def mask(self, state: State) -> np.ndarray:
        """A new (batch, action_count) int8 array of the actions that change the state."""

    @abstractmethod
    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        """Play `actions[k]` in row `rows[k]`, in place. The mask allows every one of them."""

    @abstractmethod
    def solved(self, state: State) -> np.ndarray:
        """(batch,) bool."""

    def default_horizon(self, state: State) -> int | np.ndarray:
        """The steps allowed from these starts, for all or for each, unless `horizon` is given."""
        return 4 * self.n

    def describe(self, action: int) -> str:
        """The action in words."""
        named = np.unravel_index(action, (self.things,) * self.action_arity)
        return f"act on {', '.join(map(str, named))}"

    def horizons(self, state: State) -> np.ndarray:
        """(batch,) steps allowed from these starts."""
        return np.full(batch_size(state), self.horizon or self.default_horizon(state), np.int64)

    def outcome(self, solved: Any, late: Any) -> tuple[Any, Any, Any]:
        """A step's reward, terminated and truncated, from bools or from arrays of them."""
        reward = solved * SOLVED_REWARD + (solved ^ True) * STEP_REWARD
        terminated = solved | (late & self.limit_terminates)
        return reward, terminated, late > terminated

    def generate(self, rng: np.random.Generator, count: int) -> State:
        """Fresh instances, none of them solved."""
        state = super().generate(rng, count)
        for _ in range(MAX_REDRAWS):
            solved = self.solved(state)
            if not (missing := int(np.count_nonzero(solved))):
                return state
            state = join([select(state, np.logical_not(solved)), super().generate(rng, missing)])
        raise InputError(f"{self.name} draws only solved instances at n={self.n}. Use a larger n.")

    def from_instance(self, instance: Instance) -> State:
        state = self.parse(instance)
        if self.solved(state)[0]:
            raise InputError(f"This {self.name} instance is already solved. Give one that needs a move.")
        return state
