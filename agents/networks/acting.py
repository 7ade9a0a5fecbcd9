"""From a user's observation to logits, and from logits to an action."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.networks.interface import Observations
from frgr_gym import ARITY, InputError, Signature
from frgr_gym.support import checks


class LogitPolicy(ABC):
    """Takes the action that has the highest logit, or predicts the atoms whose logits are positive."""

    signature: Signature
    one_step: bool
    origin: dict[str, Any]

    @abstractmethod
    def logits(self, observations: Observations, allowed: np.ndarray | None = None) -> np.ndarray:
        """(batch, actions), for a batch of observations."""

    def act(self, observation: Observations, mask: np.ndarray | None = None) -> Any:
        """Without a mask, any action that names no thing twice may be chosen."""
        if "domain" in self.origin:
            raise InputError("A policy for PDDL plays whole problems. Use agents.plan, from Python or as a command.")
        observations, batched = self.batch_of(observation)
        if self.one_step:
            predictions = (self.logits(observations) > 0).astype(np.int8)
            return predictions if batched else predictions[0]
        batch, objects = observations[max(observations, key=ARITY.__getitem__)].shape[:2]
        distinct = distinct_actions(self.signature, objects // self.signature.worlds)
        allowed = distinct if mask is None else _numbers("The mask", mask)
        if allowed.shape not in (distinct.shape, shape := (batch, len(distinct))):
            raise InputError(f"The mask must have one entry for each of {len(distinct)} actions; got {allowed.shape}.")
        allowed = np.not_equal(allowed, 0, out=np.empty(shape, bool))
        actions = np.where(allowed, self.logits(observations, allowed), -np.inf).argmax(1)
        return actions if batched else int(actions[0])

    def batch_of(self, observation: Observations) -> tuple[Observations, bool]:
        """The checked arrays with a batch axis, and whether they came with one."""
        keys, worlds = [key for key, r in ARITY.items() if r in self.signature.by_arity], self.signature.worlds
        if not isinstance(observation, Mapping) or observation.keys() != set(keys):
            given = list(observation) if isinstance(observation, Mapping) else type(observation).__name__
            raise InputError(f"This policy takes a dict observation with the keys {keys}; got {given}.")
        arrays = {key: _numbers(f"The observation's {key!r}", x) for key, x in observation.items()}
        batched = all(x.ndim == ARITY[key] + 2 for key, x in arrays.items())
        arrays = arrays if batched else {key: x[None] for key, x in arrays.items()}
        for key, x in arrays.items():
            if x.ndim != ARITY[key] + 2:
                raise InputError(f"The observation's {key!r} must have {ARITY[key] + 1} axes; got {x.shape[1:]}.")
            if ARITY[key] and (not x.shape[1] or x.shape[1] % worlds):
                raise InputError(f"The number of objects must be a positive multiple of {worlds}; got {x.shape[1]}.")
        return arrays, batched


def _numbers(what: str, value: Any) -> np.ndarray:
    array = checks.array(value)
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        raise InputError(f"{what} must be an array of 0s and 1s; got {checks.show(value)}.")
    return array


@functools.lru_cache(maxsize=32)
def distinct_actions(signature: Signature, things: int) -> np.ndarray:
    """The mask of the flat actions that name no thing twice."""
    blocks = (np.indices((things,) * s.arity).reshape(s.arity, things**s.arity) for s in signature.schemas)
    return np.concatenate([np.diff(np.sort(named, axis=0), axis=0).all(axis=0) for named in blocks])
