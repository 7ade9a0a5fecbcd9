"""Tasks that are solved by a sequence of moves."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from frgr_gym.core import dense
from frgr_gym.core.atoms import AtomBatch
from frgr_gym.core.state import State, batch_size, join, select
from frgr_gym.core.task import Instance, InstanceGenerator, Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

SOLVED_REWARD = 1.0
STEP_REWARD = -0.01
MAX_HORIZON = 10**9
MAX_REDRAWS = 1000


def takes_rng(method: Callable[..., Any]) -> bool:
    return "rng" in inspect.signature(method).parameters


class SequentialTask(Task):
    """A task with dynamics. A subclass gives `predicates`, `draw`, `observe`, `mask`, `move` and `solved`."""

    limit_terminates = False  # whether running out of steps is a failure within the task rather than a cut-off
    has_dead_ends = False  # whether an episode ends when its mask allows nothing

    def __init__(
        self, n: int | None = None, generator: InstanceGenerator | None = None, horizon: int | None = None
    ) -> None:
        super().__init__(n, generator)
        self.horizon = None if horizon is None else checks.integer("horizon", horizon, 1, MAX_HORIZON)
        if horizon is not None:
            self.limit_terminates = False

    @cached_property
    def stochastic(self) -> bool:
        """Whether `move` takes the episode's random generator."""
        return takes_rng(self.move)

    @cached_property
    def deterministic(self) -> bool:
        """Whether it is certain that a state fixes its observation, and with an action the next state.

        Only then may a learner stop an episode at a repeated state. No trial can rule out that a user's code has a
        rare chance event, so it holds for this package's own classes, and for those that set it.
        """
        return not self.stochastic and type(self).__module__.startswith("frgr_gym.")

    @abstractmethod
    def mask(self, state: State) -> np.ndarray:
        """A new (batch, action_count) int8 array of the actions that change the state."""

    @abstractmethod
    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        """Apply `actions[k]`, which the mask allows, to row `rows[k]` in place. For chance, add an argument `rng`."""

    @abstractmethod
    def solved(self, state: State) -> np.ndarray:
        """(batch,) bool."""

    def default_horizon(self, state: State) -> int | np.ndarray:
        """The steps allowed from these starts, for all or for each, unless `horizon` is given."""
        return 4 * self.n

    def describe(self, action: int) -> str:
        """The action in words."""
        schema, objects = dense.named_action(self.signature, action, self.things)
        named = ", ".join(map(str, objects))
        return f"{schema}({named})" if self.schemas else f"act on {named}"

    def atoms(self, state: State) -> AtomBatch:
        return dense.to_atoms(self.signature, self.observe(state), self.mask(state))

    def horizons(self, state: State) -> np.ndarray:
        """(batch,) steps allowed from these starts."""
        return np.full(batch_size(state), self.horizon or self.default_horizon(state), np.int64)

    def outcome(self, solved: Any, late: Any) -> tuple[Any, Any, Any]:
        """A step's reward, terminated and truncated, from bools or from arrays of them."""
        reward = solved * SOLVED_REWARD + (solved ^ True) * STEP_REWARD
        terminated = solved | (late & self.limit_terminates)
        return reward, terminated, late > terminated

    def with_dead_ends(self, outcome: tuple[Any, Any, Any], mask: np.ndarray, steps_left: Any) -> tuple[Any, Any, Any]:
        """Ends the episodes that have no move. They pay for the steps that they have left, so a dead end never pays."""
        reward, terminated, truncated = outcome
        stuck = ~mask.any(axis=-1) > terminated
        return reward + stuck * steps_left * STEP_REWARD, terminated | stuck, truncated > stuck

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
