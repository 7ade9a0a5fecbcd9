"""The native vector environment: one batch of a task, stepped at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from frgr_gym.core import contract
from frgr_gym.core.sequential import MAX_HORIZON, SequentialTask
from frgr_gym.core.state import State, join, select
from frgr_gym.core.task import Instance, Task
from frgr_gym.registry import build_task
from frgr_gym.stepping import spaces
from frgr_gym.stepping.batch import Info, OneStepBatch, SequentialBatch
from frgr_gym.stepping.prefetch import VectorPrefetcher
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

MAX_ENVS = 2**16
UNKNOWN_SEED = -1  # Gymnasium's mark for a generator that was assigned
Observation = dict[str, np.ndarray]


class TaskVectorEnv(spaces.TaskAttributes, VectorEnv[Observation, np.ndarray, np.ndarray]):
    """Returns what Gymnasium's SyncVectorEnv of single environments would: environment i has the seed `seed + i`."""

    metadata = spaces.METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: Task | type[Task] | str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, 1, MAX_ENVS)
        self.task = build_task(task, arguments)
        contract.check_size(self.task, self.num_envs)
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = checks.choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode
        if max_episode_steps not in (None, -1):  # to `gym.make`, -1 means no limit too
            max_episode_steps = checks.integer("max_episode_steps", max_episode_steps, 1, MAX_HORIZON)
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps
        self._screens = spaces.screens(self.task, render_mode, self.num_envs)
        self.single_observation_space = spaces.observation_space(self.task)
        self.single_action_space = spaces.action_space(self.task)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.prefetcher = VectorPrefetcher(self.task, self.num_envs)
        self.generators: list[Any] = [None] * self.num_envs  # each environment's `np_random`, from the first reset
        self.seeds = [UNKNOWN_SEED] * self.num_envs  # and its `np_random_seed`
        self._elapsed = np.zeros(self.num_envs, np.int64)  # counted only under `max_episode_steps`
        self._all = np.ones(self.num_envs, bool)
        self._ended = ~self._all  # and not yet reset

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator to seed all the environments from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = spaces.checked_generator(value), UNKNOWN_SEED
        for row, seed in enumerate(value.integers(2**63, size=self.num_envs).tolist()):
            self.seed_one(row, seed)

    def seed_one(self, row: int, seed: int | np.random.Generator) -> None:
        """Give one environment a new seed or generator."""
        self.generators[row] = np.random.default_rng(seed)
        self.seeds[row] = seed if isinstance(seed, int) else UNKNOWN_SEED
        self.prefetcher.seed(row, self.generators[row])

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Options: `instance`, for all, or a list with one or None for each; `reset_mask`, the ones to reset."""
        chosen = spaces.checked_options(options, ["instance", "reset_mask"])
        seeds = self._seeds(seed)
        which = self._reset_mask(chosen["reset_mask"]) if "reset_mask" in chosen else self._all
        rows = which.nonzero()[0]
        given = self._given(chosen["instance"]) if "instance" in chosen else []
        super().reset(seed=seeds[0])
        for row in rows.tolist():
            if (own := seeds[row]) is not None:
                self.seed_one(row, own)
            elif self.generators[row] is None:
                self.seed_one(row, (self.np_random_seed or 0) + row)
        if given:
            starts = join([given[row] or self.prefetcher.take(np.array([row])) for row in rows.tolist()])
        else:
            starts = self.prefetcher.take(rows)
        if self._episodes is None:
            kind: Any = SequentialBatch if isinstance(self.task, SequentialTask) else OneStepBatch
            self._episodes = kind(self.task, starts, self.generators)
        else:
            self._episodes.restart(rows, starts)
        self._ended[rows], self._elapsed[rows] = False, 0
        if self._screens:
            self._begin_scenes(rows)
        return self.task.observe(self.state), _flagged({"is_success": ~self._all, **self._episodes.state_info()}, which)

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        episodes, restarted = self._begun(), self._ended
        rows = restarted.nonzero()[0]
        if len(rows) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise spaces.NoEpisodeError(f"Environment {rows[0]} has ended. Reset it with the option 'reset_mask'.")
        if len(rows) == self.num_envs:  # every other step of a one-step task, and no action counts
            reward, terminated, truncated = np.zeros(self.num_envs), ~self._all, ~self._all
            report = {"is_success": ~self._all}
        else:
            reward, terminated, truncated, report = episodes.step(actions, rows)
            if self.max_episode_steps:  # as Gymnasium's TimeLimit does, even on a step that terminates
                self._elapsed += 1
                truncated = truncated | (self._elapsed >= self.max_episode_steps)
            for array in (reward, terminated, truncated, *report.values()) if len(rows) else ():
                array[rows] = 0
        self._ended = terminated | truncated
        for row, screen in enumerate(self._screens):
            if not restarted[row]:
                valid = report["valid_action"][row] if "valid_action" in report else None
                screen.scene.record(actions[row], valid, report["is_success"][row], self._ended[row])
        info: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            restarted, self._ended = self._ended, ~self._all
            rows = restarted.nonzero()[0]
            info = self._final(report, restarted)
        if len(rows):
            episodes.restart(rows, self.prefetcher.take(rows))
            self._elapsed[rows] = 0
        if self._screens:
            self._begin_scenes(rows)
        info |= _flagged({"is_success": report.pop("is_success"), **episodes.state_info()}, self._all)
        if len(rows) < self.num_envs:
            info |= _flagged(report, ~restarted)
        return self.task.observe(episodes.state), reward, terminated, truncated, info

    def render(self) -> Any:
        """A tuple with a frame for each environment. In "human" mode, the first is shown at each step."""
        if not self._screens:
            return spaces.warn_of_no_mode()
        state, fps = self.state, self.metadata["render_fps"]
        frames = tuple(screen.render(select(state, [row]), fps) for row, screen in enumerate(self._screens))
        return None if self.render_mode == "human" else frames

    def close_extras(self, **_: Any) -> None:
        for screen in self._screens:
            screen.close()

    def expert_action(self) -> np.ndarray:
        """A solver's action for each environment."""
        return self.task.expert(self.state)

    @property
    def instance(self) -> list[Instance]:
        """The instance that each environment's episode began with, as `reset` takes them."""
        return [self.task.to_instance(self._begun().starts, row) for row in range(self.num_envs)]

    def _begin_scenes(self, rows: np.ndarray) -> None:
        """End a reset or a step, in which these environments began an episode."""
        for row in rows[rows < len(self._screens)]:
            self._screens[row].begin(select(self.state, [row]))
        if self.render_mode == "human":
            self.render()

    def _final(self, report: Info, ended: np.ndarray) -> dict[str, Any]:
        """`final_obs` and `final_info`. What the ended episodes report moves there, out of `report`."""
        rows = ended.nonzero()[0]
        observations: list[Observation] = [{} for _ in range(len(rows))]
        for key, arrays in self.task.observe(select(self.state, rows)).items():
            for observation, array in zip(observations, arrays, strict=True):
                observation[key] = array
        final_obs = np.empty(self.num_envs, object)
        final_obs[rows] = observations
        final_info = {**report, **self._begun().state_info()}
        for key, array in report.items():
            report[key] = array.copy()
            report[key][rows] = 0
        return _flagged({"final_obs": final_obs, "final_info": _flagged(final_info, ended)}, ended)

    def _seeds(self, seed: Any) -> list[int | None]:
        if isinstance(seed, list | tuple | range | np.ndarray):
            return [spaces.checked_seed(each) for each in self._one_each("seed", seed)]
        first = spaces.checked_seed(seed)
        return [None if first is None else first + row for row in range(self.num_envs)]

    def _given(self, instances: Any) -> list[State | None]:
        if isinstance(instances, Mapping):
            return [self.task.from_instance(dict(instances))] * self.num_envs
        each = self._one_each("'instance'", instances)
        return [None if instance is None else self.task.from_instance(instance) for instance in each]

    def _reset_mask(self, mask: Any) -> np.ndarray:
        self._begun()
        which = checks.array(mask)
        if which.dtype != bool or which.shape != (self.num_envs,) or not which.any():
            raise InputError(f"'reset_mask' must be {self.num_envs} booleans, not all false: {checks.show(mask)}.")
        return which

    def _one_each(self, what: str, values: Any) -> list[Any]:
        if len(values := checks.items(what, values)) != self.num_envs:
            raise InputError(f"{what} has {len(values)} entries. Give one for each of {self.num_envs} environments.")
        return values


def _flagged(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form: beside each key, `_key` says which environments have it."""
    return info | {"_" + key: present.copy() for key in info}
