"""Checks of what users pass in. Each returns the clean value or raises an InputError."""

import dataclasses
import math
import reprlib
from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import suggest

show = reprlib.repr  # a wrong value may be huge

Range = tuple[float, float]


def integer(what: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(f"{what} must be an integer from {low} to {high:,}, but it is {not_a_number(value)}.")
    return int(value)


def number(what: str, value: Any, low: float, high: float = math.inf, above: bool = False) -> None:
    """A finite number in [low, high], or in (low, high] if `above`."""
    is_real = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not (is_real and low <= value <= high and value != math.inf) or (above and value == low):
        expected = f"{'above' if above else 'at least'} {low}" + (f" and at most {high}" if high < math.inf else "")
        raise InputError(f"{what} must be a finite number, {expected}; got {not_a_number(value)}.")


def in_ranges(numbers: Any, whole: Range, real: Range, **ranges: Range | None) -> None:
    """A dataclass's fields, by their types. One that `ranges` does not name has the range `whole` or `real`.

    A range of None checks the type alone, for a number whose limits are known to the code that uses it.
    """
    for spec in dataclasses.fields(numbers):
        name, value, kind = spec.name, getattr(numbers, spec.name), cast(type, spec.type)
        limits = ranges.get(name, whole if kind is int else real)
        if limits and kind is int:
            integer(name, value, int(limits[0]), int(limits[1]))
        elif limits and kind is float:
            number(name, value, *limits)
        elif not isinstance(value, int | float if kind is float else kind):
            raise InputError(f"{name} must be of type {kind.__name__}, but it is {show(value)}.")


def not_a_number(value: Any) -> str:
    """What came in a number's place. '3' looks much like 3, so text is called text."""
    return f"the text {show(value)}" if isinstance(value, str) else show(value)


def choice(what: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"There is no {what} {show(value)}. {suggest(str(value), known)}")
    return value


def fields(instance: Any, *names: str) -> list[Any]:
    """The values of an instance that must have exactly these keys."""
    if not isinstance(instance, Mapping) or set(instance) != set(names):
        found = f"has the keys {show(list(instance))}" if isinstance(instance, Mapping) else f"is {show(instance)}"
        raise InputError(f"An instance must be a dict with the keys {list(names)}, but this one {found}.")
    return [instance[name] for name in names]


def items(what: str, value: Any, length: int | None = None) -> list[Any]:
    """A list, tuple or array as a list, with one entry for each of the task's n things if `length` is given."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple | range):
        raise InputError(f"{what} must be a list, but it is {show(value)}.")
    if length is not None and len(value) != length:
        raise InputError(
            f"{what} has {len(value)} entries, but the environment has n={length}. "
            f"Give {length}, or make the environment with n={len(value)}."
        )
    return list(value)


def relation(what: str, tuples: Any, arity: int, objects: int) -> np.ndarray:
    """A predicate's true tuples as a tensor of shape (objects,) * arity."""
    tensor = np.zeros((objects,) * arity, np.int8)
    each_entry, each_object = f"Each entry of {what}", f"With {objects} objects, each one in {what}"
    for entry in items(what, tuples):
        atom = items(each_entry, entry)
        if len(atom) != arity:
            raise InputError(f"{each_entry} must have length {arity}, but one is {show(entry)}.")
        tensor[tuple(integer(each_object, x, 0, objects - 1) for x in atom)] = 1
    return tensor


def objects_named(instance: Any) -> int:
    """How many objects it takes to include the highest number anywhere in nested lists and dicts."""
    highest, pending = -1, [instance]
    while pending:
        value = pending.pop()
        if isinstance(value, Mapping | list):
            pending += value.values() if isinstance(value, Mapping) else value
        elif isinstance(value, int):
            highest = max(highest, value)
    return highest + 1


def irreflexive(what: str, tensor: np.ndarray) -> None:
    if len(loops := np.flatnonzero(tensor.diagonal())):
        raise InputError(f"{what} links {loops[0]} to itself. Remove [{loops[0]}, {loops[0]}].")


def array(value: Any) -> np.ndarray:
    """The value as an array; a ragged one becomes an array that no check of shape or type accepts."""
    try:
        return np.asarray(value)
    except ValueError:
        return np.asarray(None)
