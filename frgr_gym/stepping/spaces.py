"""The spaces, attributes and argument checks that the single and the vector environment share."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

if TYPE_CHECKING:
    from frgr_gym.rendering.screen import Screen

MAX_SEED = 2**128 - 1  # the size of NumPy's own seeds
METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "ansi", "human"], "render_fps": 3}


class NoEpisodeError(InputError, gym.error.ResetNeeded):
    """An episode was used before it began or after it ended."""


class TaskAttributes:
    """What both environments show of their task and of its running episodes."""

    task: Task
    _episodes: Any = None  # until the first reset

    @property
    def n(self) -> int:
        return self.task.n

    @property
    def predicates(self) -> dict[str, Sequence[str]]:
        """The channel names, by the keys of the observation."""
        return {key: self.task.predicates[key] for key in self.task.shapes}

    @property
    def action_arity(self) -> int:
        return self.task.action_arity

    @property
    def worlds(self) -> int:
        return self.task.worlds

    @property
    def state(self) -> State:
        """The present state, as a batch for the task's methods. Read it only."""
        return self._begun().state

    def action_masks(self) -> np.ndarray:
        """The mask as booleans, for sb3-contrib."""
        return self._begun().action_masks()

    def _begun(self) -> Any:
        if self._episodes is None:
            raise NoEpisodeError("No episode has begun. Call reset() first.")
        return self._episodes


def observation_space(task: Task) -> Any:
    return gym.spaces.Dict({key: gym.spaces.MultiBinary(shape) for key, shape in task.shapes.items()})


def action_space(task: Task) -> gym.Space[Any]:
    return (gym.spaces.Discrete if isinstance(task, SequentialTask) else gym.spaces.MultiBinary)(task.action_count)


def screens(task: Task, render_mode: str | None, count: int) -> list[Screen]:
    """One for each environment that is rendered: none without a mode, and only the first in a window."""
    if render_mode is None:
        return []
    checks.choice("render_mode", render_mode, METADATA["render_modes"])
    from frgr_gym.rendering.screen import Screen

    return [Screen(task, render_mode) for _ in range(1 if render_mode == "human" else count)]


def warn_of_no_mode() -> None:
    gym.logger.warn('render() has nothing to draw on. Make the environment with a mode: render_mode="rgb_array".')


def one_step_mask(task: Task, *batch: int) -> np.ndarray:
    """The mask of a one-step task, in sb3-contrib's form for MultiBinary: both values of every atom are allowed."""
    return np.ones((*batch, 2 * task.action_count), bool)


def checked_seed(seed: Any) -> int | None:
    if seed is None or (isinstance(seed, int | np.integer) and 0 <= seed <= MAX_SEED):
        return None if seed is None else int(seed)
    raise InputError(f"A seed must be None or a non-negative integer of up to 128 bits, but it is {checks.show(seed)}.")


def checked_generator(rng: Any) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"np_random must be a Generator, such as np.random.default_rng(0); got {checks.show(rng)}.")
    return rng


def checked_options(options: Any, known: Collection[str]) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f'options must be a dict such as {{"instance": ...}}, but it is {checks.show(options)}.')
    for name in options or ():
        checks.choice("reset option", name, known)
    return options or {}
