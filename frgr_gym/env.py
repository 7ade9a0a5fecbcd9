"""The Gymnasium environment over any task."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from frgr_gym.core.task import Instance, Task
from frgr_gym.registry import build_task
from frgr_gym.stepping import spaces
from frgr_gym.stepping.prefetch import Prefetcher, with_targets
from frgr_gym.stepping.single import episode_of

Observation = dict[str, np.ndarray]


class TaskEnv(spaces.TaskAttributes, gym.Env[Observation, Any]):
    """Takes a task object, or a task class with its arguments. Bad input leaves the episode as it was."""

    metadata = spaces.METADATA

    def __init__(self, task: Task | type[Task] | str, render_mode: str | None = None, **arguments: Any) -> None:
        self.task = build_task(task, arguments)
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # Gymnasium's vector environments write to it
        self._screen = next(iter(spaces.screens(self.task, render_mode, 1)), None)
        self.observation_space = spaces.observation_space(self.task)
        self.action_space = spaces.action_space(self.task)
        self._prefetcher: Prefetcher | None = None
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
        if (
            self._prefetcher is None or self._prefetcher.blocks.rng is not rng
        ):  # a new seed drops what was generated ahead
            self._prefetcher = Prefetcher(self.task, rng)
        self._start, self._given, self._running = start or self._prefetcher.take(), given, True
        self._episodes = self._episodes or episode_of(self.task)
        info = self._episodes.begin(self._start)
        if self._screen:
            self._screen.begin(self._start)
            self._show()
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise spaces.NoEpisodeError("No episode is running. Call reset() first, and again after each one ends.")
        reward, terminated, truncated, info = self._episodes.step(action, self._np_random)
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

    def expert_action(self) -> Any:
        """A solver's action in the present state."""
        return self._begun().expert_action()

    @property
    def instance(self) -> Instance:
        """The instance that this episode began with, as `reset` takes it."""
        self._begun()
        return self.task.to_instance(self._start, 0) if self._given is None else _plain(self._given)

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _observe(self) -> Observation:
        observation = self.task.observe(self._episodes.state)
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
