"""Checks of a task class. A mistake in a user's class is reported when the task is made, by the method's name."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from frgr_gym.core import dense
from frgr_gym.core.hidden_state import check_hidden_state
from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.planning import PlanningTask
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.signature import ARITY, OBJECT
from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

MAX_BYTES = 512 * 2**20  # of the observations, or of the masks or targets, of one step
TRIAL_BATCH = 2


def check_layout(task: Task) -> None:
    """The declared predicates and sizes."""
    if not isinstance(task, SequentialTask | OneStepTask):
        raise InputError(f"{task.name} must subclass SequentialTask or OneStepTask, not Task itself.")
    predicates = getattr(task, "predicates", None)
    if not isinstance(predicates, Mapping) or not any(predicates.values()):
        raise InputError(f'{task.name} needs `predicates`, such as {{"binary": ("HasEdge",)}}.')
    for key, names in predicates.items():
        checks.choice("group of predicates", key, ARITY)
        checks.items(f"{task.name}.predicates[{key!r}]", names)
    if task.schemas or isinstance(task, PlanningTask):
        _check_schemas(task)
    else:
        checks.integer(f"{task.name}.action_arity", task.action_arity, 0, max(ARITY.values()))
    check_size(task, 1)


def _check_schemas(task: Task) -> None:
    if isinstance(task, OneStepTask):
        raise InputError(f"{task.name} is a one-step task, which has one target. Give action_arity, not schemas.")
    if not isinstance(task.schemas, Mapping) or not task.schemas:
        raise InputError(f'{task.name}.schemas must give each schema\'s types, such as {{"move": ("room", "room")}}.')
    for name, types in task.schemas.items():
        for kind in checks.items(f"{task.name}.schemas[{name!r}]", types):
            checks.choice("unary predicate for the type", kind, [OBJECT, *task.predicates.get("unary", ())])
        for method in (f"{name}_precondition", f"{name}_effect") if isinstance(task, PlanningTask) else ():
            if not hasattr(task, method):
                raise InputError(f"{task.name} must define {method}(state, rows, *objects).")


def check_size(task: Task, num_envs: int) -> None:
    needed = num_envs * max(task.fact_count, task.action_count)
    if needed > MAX_BYTES:
        raise InputError(
            f"One step of {task.name} with n={task.n} and num_envs={num_envs} would return {needed >> 20:,} MiB, "
            f"and the limit is {MAX_BYTES >> 20} MiB. Use a smaller n or fewer environments."
        )


def check_methods(task: Task) -> None:
    """What the methods return, on a trial batch."""
    state = task.draw(np.random.default_rng(0), TRIAL_BATCH)
    arrays = list(state.values()) if isinstance(state, dict) else []
    if not arrays or not all(isinstance(array, np.ndarray) and array.shape[:1] == (TRIAL_BATCH,) for array in arrays):
        raise InputError(f"{task.name}.draw(rng, count) must return a dict of arrays whose first axis is count.")
    if type(task).observe is OneStepTask.observe and (missing := set(task.shapes) - set(state)):
        raise InputError(f"{task.name}.draw must return the facts under the keys of `predicates`; it lacks {missing}.")
    for name, array in task.empty_state(TRIAL_BATCH).items() if isinstance(task, PlanningTask) else ():
        if name not in state or (state[name].shape, state[name].dtype) != (array.shape, bool):
            raise InputError(f"{task.name}.draw must return booleans for {name!r}. Begin with self.empty_state(count).")
    observation = task.observe(state)
    if not isinstance(observation, dict) or set(observation) != set(task.shapes):
        raise InputError(f"{task.name}.observe must return a dict with the keys {list(task.shapes)}.")
    for key, shape in task.shapes.items():
        _check_array(f"{task.name}.observe(state)[{key!r}]", observation[key], shape, "int8", state)
    if isinstance(task, SequentialTask):
        _check_array(f"{task.name}.mask(state)", task.mask(state), (task.action_count,), "int8", state)
        _check_array(f"{task.name}.solved(state)", task.solved(state), (), "bool", state)
        _check_types(task, state)
        _check_dynamics(task, state)
    elif isinstance(task, OneStepTask):
        _check_array(f"{task.name}.target(state)", task.target(state), (task.action_count,), "int8", state)
        _check_scored(task)
    check_hidden_state(task)


def _check_dynamics(task: SequentialTask, state: State) -> None:
    try:
        inspect.signature(task.move).bind(state, None, None, **({"rng": None} if task.stochastic else {}))
    except TypeError:
        raise InputError(f"{task.name}.move must take (state, rows, actions), and for chance also `rng`.") from None
    if task.stochastic and task.deterministic:
        raise InputError(f"{task.name} is marked deterministic, but its moves take `rng`. Remove one of the two.")
    horizon = checks.array(task.default_horizon(state))
    if horizon.shape not in ((), (TRIAL_BATCH,)) or horizon.dtype.kind not in "iuf" or not (abs(horizon) < 2**63).all():
        raise InputError(f"{task.name}.default_horizon must return a finite number of steps, or one for each row.")


def _check_scored(task: OneStepTask) -> None:
    scored = checks.array(task.scored)
    if scored.shape != (task.action_count,):
        raise InputError(
            f"{task.name}.scored must be flat, of shape {(task.action_count,)}, but its shape is {scored.shape}."
        )
    if scored.dtype.kind not in "biuf" or not np.isin(scored, (0, 1)).all():
        raise InputError(f"{task.name}.scored must hold only 0 and 1, or False and True.")
    if not scored.any():
        raise InputError(f"{task.name}.scored is all false at n={task.n}, so any answer would be right. Mark an atom.")
    if getattr(task.scored, "dtype", None) != np.bool_:
        task.scored = scored != 0


def _check_types(task: SequentialTask, state: State) -> None:
    schemas, names = task.signature.schemas, list(task.predicates.get("unary", ()))
    for schema, block in zip(schemas, dense.blocks(schemas, task.mask(state), task.things), strict=True):
        rows, *objects = block.nonzero()
        for kind, named in zip(schema.types, objects, strict=True):
            if kind != OBJECT and not task.observe(state)["unary"][rows, named, names.index(kind)].all():
                raise InputError(f"{task.name}.mask allows {schema.name} on an object that is no {kind}. Mask it out.")


def _check_array(what: str, array: Any, shape: tuple[int, ...], dtype: str, state: State) -> None:
    if not isinstance(array, np.ndarray) or array.shape != (TRIAL_BATCH, *shape):
        raise InputError(
            f"For a batch of {TRIAL_BATCH}, {what} must be an array of shape {(TRIAL_BATCH, *shape)}, "
            f"but it is {getattr(array, 'shape', checks.show(array))}."
        )
    if array.dtype != dtype:
        raise InputError(f"{what} must be {dtype}, but it is {array.dtype}. Add .astype(np.{dtype}).")
    if ((array != 0) & (array != 1)).any():
        raise InputError(f"{what} must hold only 0 and 1.")
    if any(np.may_share_memory(array, part) for part in state.values()):
        raise InputError(f"{what} shares memory with the state, which later steps change. Return a copy.")
