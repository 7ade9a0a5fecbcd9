"""One episode, for the single environment. Its bookkeeping is on Python scalars, several times cheaper than arrays."""

import operator
from typing import Any

import numpy as np

from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.scoring import score
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State, copy_of
from frgr_gym.core.task import Task
from frgr_gym.stepping.prefetch import TARGET
from frgr_gym.stepping.spaces import one_step_mask
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

Outcome = tuple[float, bool, bool, dict[str, Any]]  # reward, terminated, truncated, info
ONLY_ROW = np.zeros(1, np.int64)


class SequentialEpisode:
    """An episode of a sequential task."""

    def __init__(self, task: SequentialTask) -> None:
        self.task = task
        self._action = np.zeros(1, np.int64)

    def begin(self, start: State) -> dict[str, Any]:
        """Take a batch of one, and give the first info."""
        self.state = copy_of(start)
        horizon = self.task.horizon or self.task.default_horizon(start)
        self._steps_left = horizon if isinstance(horizon, int) else int(np.asarray(horizon).item())
        self._mask = self.task.mask(start)[0]
        return {"is_success": False, "action_mask": self._mask.copy()}

    def step(self, action: Any, rng: np.random.Generator | None) -> Outcome:
        task, state = self.task, self.state
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < len(self._mask) or isinstance(action, bool):
            raise InputError(
                f"The action must be an integer from 0 to {len(self._mask) - 1}, but it is {checks.show(action)}."
            )
        valid, solved = self._mask.item(index) != 0, False
        if valid:
            self._action[0] = index
            if task.stochastic:
                task.move(state, ONLY_ROW, self._action, rng=rng)  # type: ignore[call-arg]
            else:
                task.move(state, ONLY_ROW, self._action)
            self._mask, solved = task.mask(state)[0], task.solved(state).item()
        self._steps_left -= 1
        reward, terminated, truncated = outcome = task.outcome(solved, self._steps_left <= 0)
        if task.has_dead_ends and not self._mask.item(self._mask.argmax()):
            reward, terminated, truncated = (
                x.item() for x in task.with_dead_ends(outcome, self._mask, self._steps_left)
            )
        info = {"is_success": solved, "action_mask": self._mask.copy(), "valid_action": valid}
        return reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self._mask.astype(bool)

    def expert_action(self) -> int:
        return int(self.task.expert(self.state)[0])


class OneStepEpisode:
    """An episode of a one-step task. Its state holds the target too."""

    def __init__(self, task: OneStepTask) -> None:
        self.task = task

    def begin(self, start: State) -> dict[str, Any]:
        self.state = start
        return {"is_success": False}

    def step(self, action: Any, rng: np.random.Generator | None) -> Outcome:
        target = self.expert_action()
        reward = score(action, target, self.task.scored)
        return reward, True, False, {"is_success": reward == 1, "target": target}

    def action_masks(self) -> np.ndarray:
        return one_step_mask(self.task)

    def expert_action(self) -> np.ndarray:
        return self.state[TARGET][0].copy()


def episode_of(task: Task) -> SequentialEpisode | OneStepEpisode:
    return (SequentialEpisode if isinstance(task, SequentialTask) else OneStepEpisode)(task)  # type: ignore[arg-type]
