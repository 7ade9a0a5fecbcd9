"""A small instance in the spaces of a large one."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from frgr_gym.core import contract, dense
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.signature import ARITY
from frgr_gym.core.task import Task
from frgr_gym.stepping.spaces import action_space, observation_space
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError
from frgr_gym.wrappers.adapter import Adapter, Info

PRESENT = "present"
MOST_SCATTERED = 4096  # for more values, copying each schema's block is faster than scattering them


class Padding:
    """Maps a task's arrays, with or without a batch axis, to those of the same task at a larger n, and back.

    Each world's real objects come first and keep their numbers within it, so the padded task's layout holds.
    """

    def __init__(self, task: Task, n: int, num_envs: int = 1) -> None:
        self.task, self.padded = task, copy.copy(task)
        self.padded.n = checks.integer(f"To pad an environment with n={task.n}, n", n, task.n, task.max_n)
        contract.check_size(self.padded, num_envs)
        small, large = task.things, self.padded.things
        self._present = np.tile(np.arange(large) < small, task.worlds).astype(np.int8)
        every_action = dense.action_rows(task.signature, np.arange(task.action_count), small)
        self.places = dense.flat_actions(task.signature, every_action, large)  # of the task's actions or atoms
        self.sources = np.full(self.padded.action_count, -1)  # the inverse, and -1 where padding is named
        self.sources[self.places] = np.arange(task.action_count)
        self._layouts = {}
        for key, shape in self.padded.shapes.items():
            r, channels = ARITY[key], shape[-1]
            real = (..., *(slice(None), slice(small)) * r, slice(None))
            self._layouts[key] = shape, (*(task.worlds, large) * r, channels), real

    def observation(self, observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        padded, batch = {}, ()
        for key, (shape, by_world, real) in self._layouts.items():
            batch = observation[key].shape[: -len(shape)]
            padded[key] = np.zeros(batch + shape, np.int8)
            corner = padded[key].reshape(batch + by_world)[real]
            corner[...] = observation[key].reshape(corner.shape)
        padded[PRESENT] = np.empty(batch + self._present.shape, np.int8)
        padded[PRESENT][...] = self._present
        return padded

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A mask or a conclusion, with zeros for the actions or atoms that name padding."""
        padded = np.zeros((*values.shape[:-1], len(self.sources)), values.dtype)
        if values.size <= MOST_SCATTERED:
            padded.T[self.places] = values.T
            return padded
        schemas, small = self.task.signature.schemas, self.task.things
        blocks = dense.blocks(schemas, values, small), dense.blocks(schemas, padded, self.padded.things)
        for block, larger in zip(*blocks, strict=True):
            larger[tuple(map(slice, block.shape))] = block
        return padded


class PadObjects(Adapter):
    """Gives an environment the spaces of the same task at size `n`, and the key "present" for the real objects.

    Padding has no true predicate. An action that names it is illegal: masked, and if played a wasted step with
    `valid_action` false. In a one-step task, the atoms that name it are not scored.
    """

    def __init__(self, env: Any, n: int) -> None:
        super().__init__(env, n=n)
        try:
            task = env.get_wrapper_attr("task")
        except AttributeError:
            task = None
        if not isinstance(task, Task) or env.observation_space != observation_space(task):
            raise InputError(
                "PadObjects needs a frgr_gym environment, single or native vector, with its own observations. "
                "Apply it before any wrapper that changes them."
            )
        self.padding = Padding(task, n, getattr(env, "num_envs", 1))
        self._sequential = isinstance(task, SequentialTask)
        padded = self.padding.padded
        parts = observation_space(padded).spaces
        self.observation_space = spaces.Dict({**parts, PRESENT: spaces.MultiBinary(padded.objects)})
        self.action_space = action_space(padded)

    def observation(self, observation: dict[str, np.ndarray], info: Info) -> dict[str, np.ndarray]:
        return self.padding.observation(observation)

    def info(self, info: Info) -> Info:
        return info | {key: self.padding.spread(info[key]) for key in ("action_mask", "target") if key in info}

    def action(self, action: Any) -> Any:
        array, count = checks.array(action), len(self.padding.sources)
        if not self._sequential:
            if array.shape[-1:] != (count,):
                raise InputError(
                    f"The action must have an entry for each of {count} atoms; its shape is {array.shape}."
                )
            return array[..., self.padding.places]
        if array.dtype.kind not in "iu" or not array.size or array.min() < 0 or array.max() >= count:
            raise InputError(f"An action must be an integer from 0 to {count - 1}, but it is {checks.show(action)}.")
        sources = self.padding.sources[array]
        if sources.min() >= 0:
            return sources
        masks = super().action_masks()
        if sources.shape != masks.shape[:-1]:
            raise InputError(f"Expected one action for each environment, but got {checks.show(action)}.")
        if (masks.all(axis=-1) & (sources < 0)).any():
            raise InputError(
                f"An action names padding, and {self.padding.task.name} has no illegal action here to spend the step "
                "on. Choose among the actions in the mask."
            )
        return np.where(sources < 0, masks.argmin(axis=-1), sources)[()]

    def action_masks(self) -> np.ndarray:
        masks = super().action_masks()
        if self._sequential:
            return self.padding.spread(masks)
        may_hold = self.padding.spread(masks[..., 1::2])  # sb3-contrib's form: may it be 0, may it be 1
        return np.stack([np.ones_like(may_hold), may_hold], axis=-1).reshape(*masks.shape[:-1], -1)

    def expert_action(self) -> Any:
        action = super().expert_action()
        return self.padding.places[action] if self._sequential else self.padding.spread(action)
