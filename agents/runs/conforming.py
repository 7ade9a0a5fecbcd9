"""Options that were given in Python, as the command line would have given them."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from frgr_gym import InputError
from frgr_gym.support import checks

WORDS = tuple[str, ...]
EXPECTED = {
    bool: "True or False", int: "a whole number", float: "a number", str: "text", Path: "a path", WORDS: "a list",
}  # fmt: skip


def conform(config: Any) -> None:
    """Give each option of a dataclass its declared type, or refuse it."""
    config_type: Any = type(config)
    for name, kinds in _kinds(config_type):
        value = getattr(config, name)
        if kinds[0] in EXPECTED and not (value is None and NoneType in kinds):
            converted = _as(kinds[0], value.item() if isinstance(value, np.generic) else value)
            if converted is None:
                raise InputError(f"{name} must be {EXPECTED[kinds[0]]}, but it is {checks.not_a_number(value)}.")
            setattr(config, name, converted)


@functools.cache
def _kinds(config_type: Any) -> list[tuple[str, tuple[Any, ...]]]:
    hints = get_type_hints(config_type)
    return [
        (spec.name, get_args(hint) if get_origin(hint := hints[spec.name]) is Union else (hint,))
        for spec in dataclasses.fields(config_type)
    ]


def _as(kind: Any, value: Any) -> Any:
    """The value as that kind, or None."""
    if kind is bool:
        return bool(value) if isinstance(value, int) and value in (0, 1) else None
    if kind in (int, float):
        return value if isinstance(value, int | kind) and not isinstance(value, bool) else None
    if kind is Path:
        return Path(value) if isinstance(value, str | os.PathLike) else None
    if kind is str:  # a path or a torch device stands for its name
        return None if value is None else str(value)
    if isinstance(value, Mapping):
        return tuple(f"{key}={item!r}" for key, item in value.items())
    if isinstance(value, str):
        return (value,)
    return tuple(map(str, value)) if isinstance(value, Iterable) else None
