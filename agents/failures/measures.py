"""Numbers that describe a state of any task, each named in the task's own predicates."""

import itertools
from collections.abc import Iterator

import numpy as np

from frgr_gym import ARITY, OneStepTask, SequentialTask, State, Task

MAX_DIAMETER = 16  # a longer one counts as this, since each step costs objects**3

Measures = dict[str, np.ndarray]  # by its name in words, a number or a truth for each state
Named = Iterator[tuple[str, np.ndarray]]


def measure(task: Task, state: State) -> Measures:
    """The names depend on the signature alone. The simplest come first, since ties go to them."""
    atoms: dict[int, Measures] = {arity: {} for arity in ARITY.values()}
    for key, tensor in task.observe(state).items():
        atoms[ARITY[key]] = dict(zip(task.signature.by_arity[ARITY[key]], np.moveaxis(tensor != 0, -1, 0), strict=True))
    unary, binary = atoms[1], atoms[2]
    measures = atoms[0] | {f"the number of {name} atoms": _count(x) for name, x in (unary | binary | atoms[3]).items()}
    if isinstance(task, OneStepTask):
        measures[f"the number of true {task.name} atoms"] = _count(task.target(state)[:, task.scored])
    measures.update(_degrees(unary, binary))
    measures.update(_distances(unary, binary))
    measures.update(_overlaps(unary, binary))
    if isinstance(task, SequentialTask):
        measures["the number of legal actions"] = _count(task.mask(state))
    return measures


def _count(truths: np.ndarray) -> np.ndarray:
    return np.count_nonzero(truths.reshape(len(truths), -1), axis=1)


def _directions(binary: Measures, y: str = "y") -> Named:
    """Each relation and its inverse, as (states, x, y)."""
    for name, pairs in binary.items():
        yield f"{name}(x, {y})", pairs
        yield f"{name}({y}, x)", pairs.swapaxes(1, 2)


def _degrees(unary: Measures, binary: Measures) -> Named:
    for relation, pairs in _directions(binary):
        degrees = pairs.sum(axis=2)
        yield f"the largest number of y that one x has with {relation}", degrees.max(axis=1)
        for name, members in unary.items():
            yield f"the number of (x, y) with {name}(x) and {relation}", (degrees * members).sum(axis=1)


def _distances(unary: Measures, binary: Measures) -> Named:
    """The fewest steps along a relation: from one kind of object to another, and between the farthest two it joins."""
    for relation, pairs in binary.items():
        if len(unary) > 1:
            depths = _depths(np.stack(list(unary.values()), axis=1), pairs, pairs.shape[1])
            for (place, source), (_, target) in itertools.permutations(enumerate(unary), 2):
                nearest = depths[:, place].min(axis=1, where=unary[target], initial=np.inf)
                yield f"the distance from {source} to {target} along {relation}", nearest
        depths = _depths(np.broadcast_to(np.eye(pairs.shape[1], dtype=bool), pairs.shape), pairs, MAX_DIAMETER)
        yield f"the longest distance along {relation}", depths.max(axis=(1, 2), where=np.isfinite(depths), initial=0)


def _depths(sources: np.ndarray, pairs: np.ndarray, most: int) -> np.ndarray:
    """Breadth-first search from each set of (states, sets, objects). An object not reached is infinitely deep."""
    links, depths = pairs.astype(np.float32), np.where(sources, np.float32(0), np.inf)
    for depth in range(1, most + 1):
        sources = (sources.astype(np.float32) @ links > 0) & np.isinf(depths)
        if not sources.any():
            break
        depths[sources] = depth
    return depths


def _overlaps(unary: Measures, binary: Measures) -> Named:
    """How many objects have one or two properties, and how many pairs are in two relations."""
    roles = {role: np.asarray(pairs.any(axis=2)) for role, pairs in _directions(binary, "_")}
    for role, members in roles.items():
        yield f"the number of x with {role}", _count(members)
    properties = {f"{name}(x)": members for name, members in unary.items()} | roles
    for (first, these), (second, those) in itertools.combinations(properties.items(), 2):
        yield f"the number of x with {first} and {second}", _count(these & those)
    directions = [(relation, np.packbits(pairs, axis=2)) for relation, pairs in _directions(binary)]
    for place in range(0, len(directions), 2):
        first, these = directions[place]
        for second, those in directions[place + 1 :]:
            yield f"the number of (x, y) with {first} and {second}", np.bitwise_count(these & those).sum(axis=(1, 2))
