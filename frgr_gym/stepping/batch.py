"""A batch of episodes of either kind of task, in the one form that the vector environment steps."""

from typing import Any

import numpy as np

from frgr_gym.core.episodes import Episodes
from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.scoring import score
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State, assign, batch_size
from frgr_gym.stepping.spaces import one_step_mask

Info = dict[str, np.ndarray]
Outcome = tuple[np.ndarray, np.ndarray, np.ndarray, Info]  # reward, terminated, truncated, the step's own info


class SequentialBatch:
    """Episodes of a sequential task."""

    def __init__(self, task: SequentialTask, starts: State, rngs: list[np.random.Generator]) -> None:
        self.starts = starts
        self._episodes = Episodes(task, starts, rngs)
        self.state = self._episodes.state

    def restart(self, rows: np.ndarray, starts: State) -> None:
        assign(self.starts, rows, starts)
        self._episodes.restart(rows, starts)

    def step(self, actions: Any, idle: np.ndarray) -> Outcome:
        reward, terminated, truncated, solved, valid = self._episodes.step(actions, idle)
        return reward, terminated, truncated, {"is_success": solved, "valid_action": valid}

    def state_info(self) -> Info:
        """The entries of `info` that describe the present state, after a step or a reset."""
        return {"action_mask": self._episodes.mask()}

    def action_masks(self) -> np.ndarray:
        return self._episodes.mask().view(bool)


class OneStepBatch:
    """Episodes of a one-step task."""

    def __init__(self, task: OneStepTask, starts: State, rngs: list[np.random.Generator]) -> None:
        self.task = task
        self.state = self.starts = starts

    def restart(self, rows: np.ndarray, starts: State) -> None:
        if len(rows) == batch_size(self.state):
            self.state = self.starts = starts
        else:
            assign(self.state, rows, starts)

    def step(self, actions: Any, idle: np.ndarray) -> Outcome:
        target = self.task.target(self.state)
        reward = score(actions, target, self.task.scored)
        ended = np.ones(len(reward), bool)
        return reward, ended, ~ended, {"is_success": reward == 1, "target": target}

    def state_info(self) -> Info:
        return {}

    def action_masks(self) -> np.ndarray:
        return one_step_mask(self.task, batch_size(self.state))
