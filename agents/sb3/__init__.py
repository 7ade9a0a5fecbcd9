"""Stable-Baselines3 with our environments, logic machine, curriculum and FRGR. It needs the extra `sb3`."""

try:
    import sb3_contrib  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("agents.sb3 needs Stable-Baselines3 and sb3-contrib: in the checkout, pip install '.[sb3]'")
    raise

from agents.sb3.lessons import CurriculumCallback
from agents.sb3.models import export_policy, load_model, logic_model
from agents.sb3.policy import LogicPolicy
from agents.sb3.reflection import FRGRCallback
from agents.sb3.vec_env import TaskVecEnv, make_vec_env

__all__ = [
    "CurriculumCallback",
    "FRGRCallback",
    "LogicPolicy",
    "TaskVecEnv",
    "export_policy",
    "load_model",
    "logic_model",
    "make_vec_env",
]
