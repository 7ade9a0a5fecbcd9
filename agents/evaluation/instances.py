"""The user's own instance, from a JSON file."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from frgr_gym import InputError, State, Task, make_task
from frgr_gym.support import checks

MAX_BYTES = 32 * 2**20  # three times a complete graph of the largest size


def read_instance(path: Path, env: str, arguments: Mapping[str, Any], n: int | None) -> tuple[Task, State]:
    """The task, at size n or else at the instance's own, and the instance as a batch of one."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        task = make_task(env, **arguments, n=n)
        instance = _parse(content, _keys_of(task))
        if n is None:
            n = max(task.size_of(instance), task.min_n)
            if n > task.max_n:
                raise InputError(
                    f"It needs n = {checks.show(n)}, and the most is {task.max_n:,}. Number things from 0."
                )
        task = make_task(env, **arguments, n=n)
        return task, task.from_instance(instance)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _keys_of(task: Task) -> list[str]:
    """The keys in this task's instances, at either level."""
    example = task.to_instance(task.draw(np.random.default_rng(0), 1))
    return [*example, *(key for value in example.values() if isinstance(value, Mapping) for key in value)]


def _parse(content: bytes, keys: list[str]) -> Any:
    if len(content) > MAX_BYTES:
        raise InputError(f"It is over {MAX_BYTES >> 20} MiB, which is more than any instance needs.")
    try:
        return json.loads(content, object_pairs_hook=functools.partial(_fields, keys), parse_float=_number)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 20].partition("\n")[0]
        cause = f"line {error.lineno}, column {error.colno} has {found!r}" if found else "it ends too soon"
        cause = cause if error.doc.strip() else "it is empty"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except ValueError, RecursionError:
        cause = "a number is too long, or the lists are nested too deeply"
    remedy = "Give one object and nothing else, with double quotes, no comments and no comma before a closing bracket."
    raise InputError(f"It is not JSON: {cause}. {remedy}")


def _fields(keys: list[str], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys may be in any letter case. JSON readers keep the last of two equal ones, which would silently drop facts."""
    fields: dict[str, Any] = {}
    for typed, value in pairs:
        meant = [key for key in keys if key.lower() == typed.strip().lower()]
        key = meant[0] if len(meant) == 1 else typed
        if key in fields:
            raise InputError(f"The key {checks.show(key)} appears twice. Merge the two.")
        fields[key] = value
    return fields


def _number(text: str) -> float:
    """Data frames write 2 as 2.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value
