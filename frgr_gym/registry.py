"""Tasks by id. The table names classes by their paths, so that numba is loaded only when a task is made."""

import importlib
import inspect
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import parse_env_id

from frgr_gym.core import contract
from frgr_gym.core.task import Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import suggest

ENV = "frgr_gym.env:TaskEnv"
VECTOR_ENV = "frgr_gym.vector:TaskVectorEnv"
BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "Sorting": ("sorting:Sorting", {}),
    "Path": ("path:Path", {}),
    "BlocksWorld": ("blocks_world:BlocksWorld", {}),
    "HasFather": ("family:HasFather", {}),
    "HasSister": ("family:HasSister", {}),
    "IsGrandparent": ("family:IsGrandparent", {}),
    "IsUncle": ("family:IsUncle", {}),
    "IsMGUncle": ("family:IsMGUncle", {}),
    "OutDegree": ("graph:OutDegree", {}),
    "1-OutDegree": ("graph:OutDegree", {"k": 1}),
    "2-OutDegree": ("graph:OutDegree", {"k": 2}),
    "Connectivity": ("graph:Connectivity", {}),
    "4-Connectivity": ("graph:Connectivity", {"k": 4}),
    "6-Connectivity": ("graph:Connectivity", {"k": 6, "graphs": "nearest"}),
    "AdjacentToRed": ("graph:AdjacentToRed", {}),
}


def register_task(id: str, task: type[Task] | str, **arguments: Any) -> None:
    """Register a task class, or its "module:Class" path, for `gym.make`, `gym.make_vec` and every learner."""
    if not isinstance(task, str):
        _task_class(task)
    # `contract` does the passive checker's job. That wrapper crashes at the first step after a refused first reset.
    gym.register(id, ENV, vector_entry_point=VECTOR_ENV, disable_env_checker=True, kwargs={"task": task, **arguments})


def task_ids() -> list[str]:
    """The ids of all registered tasks, the user's included."""
    return [id for id, spec in gym.registry.items() if spec.entry_point == ENV]


def resolve_id(name: str) -> str:
    """The id for a short name or an id in any letter case. A "module:" prefix is imported, and kept."""
    module, colon, wanted = str(name).strip().rpartition(":")
    if colon:
        _import(module)
    return module + colon + _registered(wanted)


def make_task(name: str, /, **arguments: Any) -> Task:
    """The task that `gym.make` would play under this name and these arguments."""
    id = resolve_id(name).rpartition(":")[2]
    spec = gym.spec(id)
    if spec.entry_point == ENV:
        arguments = {**spec.kwargs, **arguments}
        arguments.pop("render_mode", None)
        return build_task(arguments.pop("task", None), arguments)
    remedy = "Subclass frgr_gym.SequentialTask or OneStepTask, and register it with frgr_gym.register_task."
    try:
        env = gym.make(id, disable_env_checker=True, **arguments)
    except (TypeError, ImportError, gym.error.Error) as error:
        raise InputError(f"{id} cannot be made as a frgr_gym task ({error}). {remedy}") from None
    task = getattr(env.unwrapped, "task", None)
    env.close()
    if not isinstance(task, Task):
        raise InputError(f"{id} is not a frgr_gym task. {remedy}")
    return task


def build_task(task: Task | type[Task] | str, arguments: dict[str, Any]) -> Task:
    """A checked object of a task class, or of its "module:Class" path. A task that is already made stays as it is."""
    if isinstance(task, Task) and not arguments:
        return task
    cls = _task_class(_load(task) if isinstance(task, str) else task)
    known = _parameters(cls)
    for name in arguments:
        checks.choice(f"{cls.__name__} argument", name, known)
    made = cls(**arguments)
    contract.check_layout(made)
    if not cls.__module__.startswith("frgr_gym.tasks."):  # ours are tested, and a trial would compile their kernels
        contract.check_methods(made)
    return made


def _load(path: str) -> Any:
    module, colon, name = path.partition(":")
    if not colon or not hasattr(found := _import(module), name):
        raise InputError(f"There is no task class {checks.show(path)}. Give its path as module:Class.")
    return getattr(found, name)


def _task_class(task: Any) -> type[Task]:
    if not (isinstance(task, type) and issubclass(task, Task)):
        raise InputError(f"A task must be a subclass of SequentialTask or OneStepTask, but it is {checks.show(task)}.")
    if inspect.isabstract(task):
        raise InputError(f"{task.__name__} must define {', '.join(sorted(task.__abstractmethods__))}.")
    return task


def _parameters(cls: type) -> list[str]:
    """The constructor's argument names, following **arguments up the base classes."""
    names: list[str] = []
    for base in cls.__mro__:
        if "__init__" in vars(base):
            signature = inspect.getfullargspec(vars(base)["__init__"])
            names += signature.args[1:] + signature.kwonlyargs
            if not signature.varkw:
                break
    return list(dict.fromkeys(names))


def _import(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except (ImportError, ValueError, TypeError) as error:
        raise InputError(f"Cannot import {module!r}: {error}. Install it, or put its folder on PYTHONPATH.") from None


def _registered(wanted: str) -> str:
    if wanted in gym.registry:
        return wanted
    ours = task_ids()
    # Tasks come before other environments of the same name, and later versions before earlier ones.
    for id in sorted(gym.registry, key=lambda id: (id not in ours, -(gym.registry[id].version or 0))):
        namespace, name, version = parse_env_id(id)
        if wanted.lower() in map(str.lower, (id, name, f"{name}-v{version}", f"{namespace}/{name}")):
            return id
    names = ours if "/" in wanted else [parse_env_id(id)[1] for id in ours]
    raise InputError(f"There is no task {checks.show(wanted)}. {suggest(wanted, names)}")


for _name, (_path, _arguments) in BUILT_IN.items():
    register_task(f"frgr/{_name}-v0", f"frgr_gym.tasks.{_path}", **_arguments)
gym.register(
    "frgr/PDDL-v0",
    "frgr_gym.pddl.env:PDDLEnv",
    vector_entry_point="frgr_gym.pddl.env:PDDLVectorEnv",
    disable_env_checker=True,
)
