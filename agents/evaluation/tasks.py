"""Which task a saved policy is to be run on."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from agents.policy import Policy
from frgr_gym import InputError, OneStepTask, Signature, Task, make_task


def task_for(
    policy: Policy, source: str, env: str | None, arguments: Mapping[str, Any], n: int | None = None
) -> tuple[str, dict[str, Any], Task]:
    """The id, the arguments and the task: those given, or else those that the policy was trained with."""
    if "domain" in policy.origin:
        raise InputError(f"{source} is a policy for PDDL. Give --domain FILE and --problems FOLDER.")
    if "schema" in policy.origin:
        raise InputError(f"{source} learnt from facts, not from a task. Give it some with --facts PATH.")
    arguments = {**policy.origin.get("arguments", {}), **arguments}
    if env is None:
        env = _saved_env(policy, source)
    task = make_task(env, **arguments, n=n)
    ours, theirs = (
        _in_words(policy.signature, policy.one_step),
        _in_words(task.signature, isinstance(task, OneStepTask)),
    )
    if ours != theirs:
        raise InputError(f"This policy {ours}, but {task.name} needs one that {theirs}. Use the task that it learnt.")
    return env, arguments, task


def _in_words(signature: Signature, one_step: bool) -> str:
    """All that a policy and a task must agree on. A lone schema may have any name."""
    schemas = [f"{each.name}/{each.arity}" for each in signature.schemas]
    outputs = ", ".join(schemas) if len(schemas) > 1 else f"at arity {signature.schemas[0].arity}"
    return f"reads {sorted(signature.by_arity.items())} and {'predicts' if one_step else 'acts'} {outputs}"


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
