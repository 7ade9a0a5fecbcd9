"""Gymnasium environments whose observations are predicates. Importing this package registers them."""

from frgr_gym.core.atoms import AtomBatch
from frgr_gym.core.episodes import Episodes
from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.planning import PlanningTask
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.signature import ARITY, Signature, Symbol
from frgr_gym.core.state import State
from frgr_gym.core.task import Task, channels
from frgr_gym.registry import make_task, register_task, resolve_id, task_ids
from frgr_gym.support.errors import InputError

__all__ = [
    "ARITY",
    "AtomBatch",
    "Episodes",
    "InputError",
    "OneStepTask",
    "PlanningTask",
    "SequentialTask",
    "Signature",
    "State",
    "Symbol",
    "Task",
    "channels",
    "make_task",
    "register_task",
    "resolve_id",
    "task_ids",
]
