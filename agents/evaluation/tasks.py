"""Which task a saved policy is to be run on."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from agents.policy import Policy
from frgr_gym import InputError, OneStepTask, Task, make_task


def task_for(
    policy: Policy, source: str, env: str | None, arguments: Mapping[str, Any], n: int | None = None
) -> tuple[str, dict[str, Any], Task]:
    """The id, the arguments and the task: those given, or else those that the policy was trained with."""
    if "n" in arguments:
        raise InputError("Give the size as --n, not through --env-arg.")
    if "schema" in policy.origin:
        raise InputError(f"{source} learnt from facts, not from a task. Give it some with --facts PATH.")
    arguments = {**policy.origin.get("arguments", {}), **arguments}
    if env is None:
        env = _saved_env(policy, source)
    task, design = make_task(env, **arguments, n=n), policy.design
    given = {key: list(task.predicates[key]) for key in task.shapes}, task.action_arity, isinstance(task, OneStepTask)
    if given != (design.predicates, design.action_arity, design.one_step):
        raise InputError(
            f"This policy reads {design.predicates} and acts at arity {design.action_arity}, but {task.name} has "
            f"{given[0]} and arity {given[1]}. Use the task and arguments that it was trained with."
        )
    return env, arguments, task


def _saved_env(policy: Policy, source: str) -> str:
    """A file's word alone does not get a module imported: only the user's own task module is."""
    env = str(policy.origin.get("env"))
    module, _, id = env.rpartition(":")
    if "task" in policy.origin.get("arguments", {}):
        raise InputError(f"{source} names a class to import among its arguments. Train it from a registered id.")
    if id in gym.registry:
        return id
    if module and not _is_task_module(module, Path(source)):
        raise InputError(
            f"{source} was trained on {env}. If you trust that module, put it on PYTHONPATH and add --env {env}"
        )
    return env


def _is_task_module(module: str, run: Path) -> bool:
    """Whether it is on Python's path, outside the run, and written against frgr_gym. Nothing is imported to tell."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top) if all(map(str.isidentifier, [top, *rest])) else None
    if spec is None:
        return False
    files = [Path(folder, *rest).with_suffix(".py") for folder in spec.submodule_search_locations or () if rest]
    return any(
        file.is_file() and not file.resolve().is_relative_to(run.resolve()) and b"frgr_gym" in file.read_bytes()
        for file in files or [Path(spec.origin or "")]
    )
