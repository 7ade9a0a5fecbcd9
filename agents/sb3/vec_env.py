"""Stable-Baselines3's `VecEnv` over the native vector environment."""

import time
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from frgr_gym import InputError, make_task, resolve_id
from frgr_gym.vector import TaskVectorEnv
from frgr_gym.wrappers import MaskInObservation, PadObjects
from frgr_gym.wrappers.adapter import Info, vector_attribute

ONE_EACH = ("action_masks", "expert_action", "instance")  # what the batch answers with a row for each environment


def make_vec_env(
    env: str, num_envs: int = 16, *, pad_to: int | None = None, mask_in_observation: bool = False, **arguments: Any
) -> "TaskVecEnv":
    """A task by its name or id. `arguments` go to its constructor, and n is `pad_to` unless it is given."""
    if pad_to is not None:
        arguments.setdefault("n", pad_to)
    make_task(env, **arguments)  # says what is wrong with a name or an argument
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
        observations, info = self.envs.reset(seed=self._seeds, options=self._batched_options())  # type: ignore[arg-type]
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
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = vector_attribute(self.envs, attr_name)
        return self._share(value, attr_name in ONE_EACH and not callable(value), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError("These environments are one batch, so an attribute is set for all. Leave out `indices`.")
        setattr(self.envs.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **named: Any) -> list[Any]:
        if method_name in ("reset", "step"):
            raise InputError(f"These environments are one batch. Call the VecEnv's own {method_name}().")
        result = vector_attribute(self.envs, method_name)(*arguments, **named)
        return self._share(result, method_name in (*ONE_EACH, "render") and result is not None, indices)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return self._share(wrapper_class is Monitor, False, indices)  # since `info["episode"]` is given

    def _share(self, value: Any, by_row: bool, indices: VecEnvIndices) -> list[Any]:
        return [value[row] if by_row else value for row in self._get_indices(indices)]

    def _batched_options(self) -> Info:
        if any(options.keys() != self._options[0].keys() for options in self._options):
            raise InputError("These environments are one batch. Give an option to all of them, or to none.")
        return {name: [options[name] for options in self._options] for name in self._options[0]}


def _split(info: Info, rows: Any) -> list[Info]:
    """From Gymnasium's dict of arrays to a dict for each of these rows."""
    infos: list[Info] = [{} for _ in range(len(info["is_success"][rows]))]
    for key, values in info.items():
        if key[0] != "_" and isinstance(values, np.ndarray):
            column = values[rows]
            for each, value in zip(infos, column.tolist() if column.ndim == 1 else column, strict=True):
                each[key] = value
    return infos
