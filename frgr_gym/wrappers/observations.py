"""Wrappers that change only the form of the observation."""

import math
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from frgr_gym.support import checks
from frgr_gym.support.errors import InputError
from frgr_gym.wrappers.adapter import Adapter, Info


class FloatObservation(Adapter):
    """Every array of the observation as a float32 `Box` of the same shape."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.observation_space = _float_space(env.observation_space)

    def observation(self, observation: Any, info: Info) -> Any:
        if isinstance(observation, dict):
            return {key: self.observation(part, info) for key, part in observation.items()}
        return observation.astype(np.float32)


class FlatObservation(Adapter):
    """The observation as one flat float32 `Box`, in the order of Gymnasium's `flatten`."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._parts = _float_space(env.observation_space)
        self.observation_space = spaces.Box(0, 1, (spaces.flatdim(self._parts),), np.float32)

    def observation(self, observation: Any, info: Info) -> np.ndarray:
        return np.concatenate(_flat_parts(self._parts, observation), axis=-1, dtype=np.float32)


class MaskInObservation(Adapter):
    """A sequential task's mask, as booleans, under `mask_key` of a `Dict` observation.

    The rest goes under `observation_key`. By default a `Dict` keeps its keys beside the mask, and a `Box` becomes
    "observation".
    """

    def __init__(self, env: Any, mask_key: str = "action_mask", observation_key: str | None = None) -> None:
        super().__init__(env, mask_key=mask_key, observation_key=observation_key)
        if not isinstance(env.action_space, spaces.Discrete):
            raise InputError("Only a sequential task, whose actions are Discrete, has a mask. Leave out this wrapper.")
        if observation_key is None and not isinstance(env.observation_space, spaces.Dict):
            observation_key = "observation"
        if not isinstance(mask_key, str) or not isinstance(observation_key, str | None):
            raise InputError(f"The keys must be strings, but they are {checks.show((mask_key, observation_key))}.")
        self._mask_key, self._observation_key = mask_key, observation_key
        rest = self._rest(env.observation_space)
        if mask_key in rest.keys():  # noqa: SIM118  (`in` asks a space whether it holds a sample)
            raise InputError(f"The observation has the key {mask_key!r} already. Choose another mask_key.")
        mask = spaces.Box(0, 1, (int(env.action_space.n),), np.bool_)  # type: ignore[arg-type]
        self.observation_space = spaces.Dict({**rest, mask_key: mask})

    def observation(self, observation: Any, info: Info) -> dict[str, Any]:
        if "action_mask" not in info:
            raise InputError("MaskInObservation needs info['action_mask'], which this environment does not give.")
        return {**self._rest(observation), self._mask_key: info["action_mask"].astype(bool)}

    def _rest(self, observation: Any) -> Any:
        return observation if self._observation_key is None else {self._observation_key: observation}


def _float_space(space: Space[Any]) -> Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _float_space(part)) for key, part in space.items()])
    if isinstance(space, spaces.MultiBinary) or (
        isinstance(space, spaces.Box) and space.low.min() >= 0 and space.high.max() <= 1
    ):
        return spaces.Box(0, 1, space.shape, np.float32)
    raise InputError(f"Expected predicates, whose values lie from 0 to 1, but the observation holds {space}.")


def _flat_parts(space: Any, observation: Any) -> list[np.ndarray]:
    if isinstance(observation, dict):
        return [flat for key, part in space.spaces.items() for flat in _flat_parts(part, observation[key])]
    return [observation.reshape(*observation.shape[: observation.ndim - len(space.shape)], math.prod(space.shape))]
