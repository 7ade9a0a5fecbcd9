"""A wrapper is written once, on arrays with or without a batch axis, and serves single and vector environments."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

Info = dict[str, Any]


class Adapter(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Given a vector environment, a subclass's constructor returns a `VectorAdapter` that applies it."""

    def __new__(cls, env: Any = None, *arguments: Any, **named: Any) -> Any:
        if isinstance(env, VectorEnv):
            return VectorAdapter(env, functools.partial(_construct, cls, arguments, named))
        return super().__new__(cls)

    def __init__(self, env: Any, **arguments: Any) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(f"A wrapper takes what gym.make or gym.make_vec returns, but got {checks.show(env)}.")
        RecordConstructorArgs.__init__(self, **arguments)
        gym.Wrapper.__init__(self, env)

    def observation(self, observation: Any, info: Info) -> Any:
        """The wrapped environment's observation as ours. `info` is the one that we return beside it."""
        raise NotImplementedError

    def info(self, info: Info) -> Info:
        return info

    def action(self, action: Any) -> Any:
        """Our action as the wrapped environment's."""
        return action

    def action_masks(self) -> np.ndarray:
        return self.env.get_wrapper_attr("action_masks")()

    def expert_action(self) -> Any:
        return self.env.get_wrapper_attr("expert_action")()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        info = self.info(info)
        return self.observation(observation, info), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(self.action(action))
        info = self.info(info)
        return self.observation(observation, info), reward, terminated, truncated, info


class VectorAdapter(VectorWrapper):
    """Applies an adapter to whole batches, and to the `final_obs` and `final_info` of a same-step autoreset."""

    def __init__(self, env: VectorEnv, make_adapter: Callable[[gym.Env], Adapter]) -> None:
        super().__init__(env)
        self._make_adapter = make_adapter
        self.wrap(env)
        self.single_observation_space = self.adapter.observation_space
        self.single_action_space = self.adapter.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def wrap(self, env: VectorEnv) -> None:
        """Wrap another environment, which must come out with the same spaces."""
        self.env, self.adapter = env, self._make_adapter(_AsSingle(env))

    def __repr__(self) -> str:
        return f"<{type(self.adapter).__name__}, {self.env}>"

    def action_masks(self) -> np.ndarray:
        return self.adapter.action_masks()

    def expert_action(self) -> np.ndarray:
        return self.adapter.expert_action()

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        observations, info = self.env.reset(seed=seed, options=options)
        info = self.adapter.info(info)
        return self.adapter.observation(observations, info), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(self.adapter.action(actions))
        info = self.adapter.info(info)
        if "final_obs" in info:
            final = info["final_info"] = self.adapter.info(info["final_info"])
            for row in info["_final_obs"].nonzero()[0].tolist():
                beside = {"action_mask": final["action_mask"][row]} if "action_mask" in final else {}
                info["final_obs"][row] = self.adapter.observation(info["final_obs"][row], beside)
        return self.adapter.observation(observations, info), rewards, terminated, truncated, info


def layers(envs: VectorEnv) -> Iterator[VectorEnv]:
    """The wrappers, from the outermost, and then the environment."""
    while isinstance(envs, VectorWrapper):
        yield envs
        envs = envs.env
    yield envs


def owner_of(envs: VectorEnv, name: str) -> VectorEnv:
    """The outermost layer that has this attribute, as `get_wrapper_attr` finds it for a single environment."""
    return next((layer for layer in layers(envs) if hasattr(layer, name)), envs.unwrapped)


class _AsSingle(gym.Env[Any, Any]):
    """What an adapter wraps in place of a vector environment: one environment's spaces, and the batch's attributes."""

    def __init__(self, envs: VectorEnv) -> None:
        self._envs, self.num_envs = envs, envs.num_envs
        self.observation_space, self.action_space = envs.single_observation_space, envs.single_action_space

    def get_wrapper_attr(self, name: str) -> Any:
        owner = owner_of(self._envs, name)
        if isinstance(owner, SyncVectorEnv | AsyncVectorEnv) and name in ("action_masks", "expert_action"):
            return lambda: np.array(owner.call(name))
        return getattr(owner, name)


def _construct(cls: type[Adapter], arguments: tuple[Any, ...], named: Info, env: gym.Env) -> Adapter:
    return cls(env, *arguments, **named)
