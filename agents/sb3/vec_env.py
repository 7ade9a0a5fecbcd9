"""Stable-Baselines3's `VecEnv` over the native vector environment."""

import functools
import inspect
import time
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from frgr_gym import InputError, make_task, resolve_id
from frgr_gym.core.state import select
from frgr_gym.stepping.spaces import checked_generator
from frgr_gym.vector import TaskVectorEnv
from frgr_gym.wrappers import MaskInObservation, PadObjects
from frgr_gym.wrappers.adapter import Info, layers, owner_of

METHODS_BY_ROW = ("action_masks", "expert_action", "render")  # they change nothing, and give a row for each environment
BY_ROW = {"instance": "instance", "np_random": "generators", "np_random_seed": "seeds"}  # the batch's lists of these
SINGLE = {"observation_space": "single_observation_space", "action_space": "single_action_space"}


def make_vec_env(
    env: str, num_envs: int = 16, *, pad_to: int | None = None, mask_in_observation: bool = False, **arguments: Any
) -> TaskVecEnv:
    """A task by its name or id. `arguments` go to its constructor, and n is `pad_to` unless it is given."""
    if pad_to is not None:
        arguments.setdefault("n", pad_to)
    # This says what is wrong with a name or an argument.
    make_task(env, **{name: value for name, value in arguments.items() if name != "max_episode_steps"})
    envs = gym.make_vec(resolve_id(env), num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **arguments)
    padded: Any = envs if pad_to is None else PadObjects(envs, pad_to)
    return TaskVecEnv(MaskInObservation(padded) if mask_in_observation else padded)  # type: ignore[arg-type]


class TaskVecEnv(VecEnv):
    """Returns what a `DummyVecEnv` of monitored environments would, from one step of a batch.

    One thing differs: when an episode ends, `info["action_mask"]` belongs to the new observation beside it.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if not (
            isinstance(envs, VectorEnv)
            and isinstance(envs.unwrapped, TaskVectorEnv)
            and envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
        ):
            raise InputError(
                "TaskVecEnv needs a native vector environment that resets in the same step, or it would train on "
                f"the step across a reset: gym.make_vec(id, num_envs, autoreset_mode='SameStep'). Got {envs!r}."
            )
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = {**envs.metadata, **self.metadata}
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self._started = time.time()

    def reset(self) -> Any:
        observations, info = self.envs.reset(seed=self._seeds, options=_batched(self._options))  # type: ignore[arg-type]
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = _split(info, np.arange(self.num_envs))
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[Info]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        final_observations, final_info = info.pop("final_obs", None), info.pop("final_info", None)
        infos = _split(info | {"TimeLimit.truncated": truncated & ~terminated}, slice(None))
        if final_info is not None:
            rows, seconds = dones.nonzero()[0], round(time.time() - self._started, 6)
            final_info.pop("action_mask", None)
            totals = self._returns[rows].round(6).tolist(), self._lengths[rows].tolist()
            for row, final, total, length in zip(rows.tolist(), _split(final_info, rows), *totals, strict=True):
                self.reset_infos[row] = {k: v for k, v in infos[row].items() if k in ("is_success", "action_mask")}
                final["terminal_observation"] = final_observations[row]
                final["episode"] = {"r": total, "l": length, "t": seconds}
                infos[row].update(final)
            self._returns[rows], self._lengths[rows] = 0, 0
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        if self.render_mode != "rgb_array":
            gym.logger.warn(f'Images need render_mode="rgb_array", but it is {self.render_mode!r}.')
            return [None] * self.num_envs
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._rows(indices)
        if attr_name in BY_ROW:
            values = getattr(self.envs.unwrapped, BY_ROW[attr_name])
            return [values[row] for row in rows]
        name = SINGLE.get(attr_name, attr_name)
        value = getattr(owner_of(self.envs, name), name)
        if attr_name == "state":
            return [select(value, [row]) for row in rows]
        if inspect.ismethod(value):
            return [functools.partial(self._call_one, row, attr_name) for row in rows]
        return [value] * len(rows)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name == "np_random":
            for row in self._rows(indices):
                self.envs.unwrapped.seed_one(row, checked_generator(value))  # type: ignore[attr-defined]
        elif self._acts_on_all(f"setting {attr_name}", indices):
            setattr(owner_of(self.envs, attr_name), attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **named: Any) -> list[Any]:
        rows = self._rows(indices)
        if method_name == "step":
            raise InputError("These environments are one batch. Call the VecEnv's own step().")
        if method_name == "reset":
            return [self._reset_one(row, *arguments, **named) for row in rows]
        if method_name == "get_wrapper_attr":
            return self.get_attr(arguments[0], rows)
        if method_name == "set_wrapper_attr":
            self.set_attr(arguments[0], arguments[1], rows)
            return [True] * len(rows)
        method = getattr(owner_of(self.envs, method_name), method_name)
        if method_name in METHODS_BY_ROW:
            results = method(*arguments, **named)
            return [None if results is None else results[row] for row in rows]
        return [method(*arguments, **named)] * len(rows) if self._acts_on_all(f"{method_name}()", rows) else []

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # It counts as monitored, since `info["episode"]` is given.
        kinds = [Monitor, *(type(getattr(layer, "adapter", layer)) for layer in layers(self.envs))]
        kinds += [gym.wrappers.TimeLimit] * bool(self.get_attr("max_episode_steps", 0)[0])
        return [any(issubclass(kind, wrapper_class) for kind in kinds)] * len(self._rows(indices))

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        every = range(self.num_envs)
        return [every[index] for index in self._get_indices(indices)]

    def _acts_on_all(self, what: str, indices: VecEnvIndices) -> bool:
        """False for no environment; some but not all of them are refused."""
        if 0 < len(rows := set(self._rows(indices))) < self.num_envs:
            raise InputError(f"These environments are one batch, so {what} acts on all of them. Leave out `indices`.")
        return bool(rows)

    def _call_one(self, row: int, method_name: str, /, *arguments: Any, **named: Any) -> Any:
        return self.env_method(method_name, *arguments, indices=row, **named)[0]

    def _reset_one(self, row: int, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.get_attr("np_random", row)[0] is None:
            raise InputError("These environments are one batch. Call the VecEnv's own reset() before resetting one.")
        only = np.arange(self.num_envs) == row
        seeds: Any = [seed if chosen else None for chosen in only]
        batched = _batched([options or {} if chosen else {} for chosen in only])
        observations, info = self.envs.reset(seed=seeds, options=batched | {"reset_mask": only})
        self._returns[row] = self._lengths[row] = 0
        return list(iterate(self.envs.observation_space, observations))[row], _split(info, [row])[0]


def _batched(options: list[Info]) -> Info:
    """From a dict for each environment to a list for each option, with None for an environment that lacks it."""
    return {name: [each.get(name) for each in options] for name in set().union(*options)}


def _split(info: Info, rows: Any) -> list[Info]:
    """From Gymnasium's dict of arrays to a dict for each of these rows."""
    infos: list[Info] = [{} for _ in range(len(info["is_success"][rows]))]
    for key, values in info.items():
        if key[0] != "_" and isinstance(values, np.ndarray):
            column = values[rows]
            for each, value in zip(infos, column.tolist() if column.ndim == 1 else column, strict=True):
                each[key] = value
    return infos
