"""Gymnasium environments whose observations are predicates. Importing this package registers them."""

from frgr_gym.episodes import Episodes
from frgr_gym.errors import InputError
from frgr_gym.one_step import OneStepTask
from frgr_gym.registry import make_task, register_task, resolve_id, task_ids
from frgr_gym.sequential import SequentialTask
from frgr_gym.state import State
from frgr_gym.task import ARITY, Task, channels

__all__ = [
    "ARITY",
    "Episodes",
    "InputError",
    "OneStepTask",
    "SequentialTask",
    "State",
    "Task",
    "channels",
    "make_task",
    "register_task",
    "resolve_id",
    "task_ids",
]
