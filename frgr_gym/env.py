"""The Gymnasium environment over any task."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from frgr_gym.core.state import State
from frgr_gym.core.task import Instance, Task
from frgr_gym.registry import build_task
from frgr_gym.stepping import spaces
from frgr_gym.stepping.prefetch import Supply, with_targets
from frgr_gym.stepping.single import Episode, Question, play_of

Observation = dict[str, np.ndarray]


class TaskEnv(spaces.TaskSurface, gym.Env[Observation, Any]):
    """Plays a task, given as an object or as a class with its arguments. Bad input leaves the episode as it was."""

    metadata = spaces.METADATA

    def __init__(self, task: Task | type[Task] | str, render_mode: str | None = None, **arguments: Any) -> None:
        self.task = build_task(task, arguments)
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # Gymnasium's vector environments write to it
        self._screen = next(iter(spaces.screens(self.task, render_mode, 1)), None)
        self.observation_space = spaces.observation_space(self.task)
        self.action_space = spaces.action_space(self.task)
        self._play = play_of(self.task)
        self._supply: Supply | None = None
        self._start: State = {}
        self._given: Instance | None = None
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode on a fresh instance, or on `options["instance"]`."""
        start = given = None
        if options is not None and spaces.checked_options(options, ["instance"]):
            start = with_targets(self.task, self.task.from_instance(options["instance"]))
            given = _plain(options["instance"])
        if seed is not None:
            super().reset(seed=spaces.checked_seed(seed))
        rng = self.np_random
        if self._supply is None or self._supply.blocks.rng is not rng:  # a new seed drops what was generated ahead
            self._supply = Supply(self.task, rng)
        self._start, self._given, self._running = start or self._supply.take(), given, True
        info = self._play.begin(self._start)
        if self._screen:
            self._screen.begin(self._start)
            self._show()
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise spaces.NoEpisodeError("No episode is running. Call reset() first, and again after each one ends.")
        reward, terminated, truncated, info = self._play.step(action)
        self._running = not (terminated or truncated)
        if self._screen:
            self._screen.scene.record(action, info.get("valid_action"), info["is_success"], not self._running)
            self._show()
        return self._observe(), reward, terminated, truncated, info

    def render(self) -> Any:
        """An image or a text of the episode so far. In "human" mode, `reset` and `step` show it by themselves."""
        if not self._screen:
            return spaces.warn_of_no_mode()
        return self._screen.render(self.state, self.metadata["render_fps"])

    def close(self) -> None:
        if self._screen:
            self._screen.close()

    def action_masks(self) -> np.ndarray:
        """The mask as booleans, for sb3-contrib."""
        return self._begun().action_masks()

    def expert_action(self) -> Any:
        """A solver's action in the present state."""
        return self._begun().expert_action()

    @property
    def state(self) -> State:
        """The present state, as a batch of one for the task's methods. Read it only."""
        return self._begun().state

    @property
    def instance(self) -> Instance:
        """The instance that this episode began with, as `reset` takes it."""
        self._begun()
        return self.task.to_instance(self._start, 0) if self._given is None else _plain(self._given)

    def _begun(self) -> Episode | Question:
        if not self._start:
            raise spaces.NoEpisodeError("No episode has begun. Call reset() first.")
        return self._play

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _observe(self) -> Observation:
        observation = self.task.observe(self._play.state)
        for key, array in observation.items():
            observation[key] = array[0]
        return observation


def _plain(value: Any) -> Any:
    """A JSON-ready copy."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
