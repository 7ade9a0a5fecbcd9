"""Conversions between the dense form of states (a tensor for each arity, flat actions) and their atom form.

A flat number counts through the symbols' blocks one after another, and through each block of size**arity in C order.
"""

import functools
from collections.abc import Mapping
from itertools import count

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT, AtomBatch
from frgr_gym.core.signature import ARITY, Signature, Symbol
from frgr_gym.support.errors import InputError


def action_rows(signature: Signature, actions: np.ndarray, things: int) -> np.ndarray:
    """(actions,) flat numbers as rows of a schema's place and its objects, like those of `AtomBatch.actions`."""
    return _rows(signature.schemas, actions, things)


def flat_actions(signature: Signature, rows: np.ndarray, things: int) -> np.ndarray:
    """The inverse of `action_rows`."""
    return _numbers(signature.schemas, rows, things)


def named_action(signature: Signature, action: int, things: int) -> tuple[str, list[int]]:
    """One flat action's schema and objects."""
    place, *objects = action_rows(signature, np.array([action]), things)[0].tolist()
    return signature.schemas[place].name, objects[: signature.schemas[place].arity]


def blocks(symbols: tuple[Symbol, ...], flat: np.ndarray, size: int) -> list[np.ndarray]:
    """Views of an array whose last axis is flat: one for each symbol, with an axis for each argument."""
    starts = _layout(symbols, size)[0].tolist()
    parts = zip(symbols, starts, starts[1:], strict=False)
    return [flat[..., start:end].reshape(flat.shape[:-1] + (size,) * symbol.arity) for symbol, start, end in parts]


def count_things(signature: Signature, actions: int) -> int:
    """The number of things that gives this many flat actions."""
    return next(things for things in count(1) if signature.action_count(things) >= actions or things >= actions)


def to_atoms(signature: Signature, observations: Mapping[str, np.ndarray], mask: np.ndarray | None = None) -> AtomBatch:
    """A batch of observations and its (batch, actions) mask, in atom form. Without a mask, every action applies.

    A state's actions are in the order of their flat numbers.
    """
    tensors = {ARITY[key]: array != 0 for key, array in observations.items()}
    batch, highest = len(next(iter(tensors.values()))), max(tensors)
    if highest:
        objects = tensors[highest].shape[1]
    else:
        objects = signature.worlds * count_things(signature, 1 if mask is None else mask.shape[1])
    things = objects // signature.worlds
    channels = {arity: iter(np.moveaxis(tensor, -1, 0)) for arity, tensor in tensors.items()}
    true = np.concatenate([next(channels[p.arity]).reshape(batch, objects**p.arity) for p in signature.predicates], 1)
    applicable = np.ones((batch, signature.action_count(things)), bool) if mask is None else mask != 0
    atoms, actions = _listed(signature.predicates, true, objects), _listed(signature.schemas, applicable, things)
    return AtomBatch(np.full(batch, objects, np.int64), *atoms, *actions)


def to_dense(signature: Signature, batch: AtomBatch) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Observations padded to the largest state, and (states, objects) bool: which objects are present.

    Each world's real objects come first. `flat_actions`, at the padded number of things, numbers the actions to match.
    """
    keys = {arity: key for key, arity in ARITY.items()}
    if wide := [predicate.name for predicate in signature.predicates if predicate.arity not in keys]:
        raise InputError(f"A dense observation has up to {max(keys)} arguments, and {wide[0]} has more. Use atoms.")
    states, objects = len(batch.objects), int(batch.objects.max())
    things, padded = batch.objects // signature.worlds, objects // signature.worlds
    owner, rows = np.arange(states).repeat(np.diff(batch.atom_starts)), batch.atoms
    if signature.worlds > 1 and (things < padded).any():
        world, thing = np.divmod(rows[:, 1:], things[owner, None])
        rows = np.column_stack([rows[:, 0], world * padded + thing])
    flat = np.zeros((states, _layout(signature.predicates, objects)[0][-1]), np.int8)
    flat[owner, _numbers(signature.predicates, rows, objects)] = 1
    parts = blocks(signature.predicates, flat, objects)
    observations = {keys[r]: np.stack([part for part in parts if part.ndim == r + 1], -1) for r in signature.by_arity}
    return observations, np.tile(np.arange(padded) < things[:, None], signature.worlds)


@functools.lru_cache(maxsize=256)
def _layout(symbols: tuple[Symbol, ...], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each block starts, and then the total; and (symbols, highest arity) strides, 0 past a symbol's arity."""
    highest = max(symbol.arity for symbol in symbols)
    strides = [[size ** (s.arity - 1 - k) if k < s.arity else 0 for k in range(highest)] for s in symbols]
    return np.cumsum([0, *(size**symbol.arity for symbol in symbols)]), np.array(strides, np.int64)


def _rows(symbols: tuple[Symbol, ...], numbers: np.ndarray, size: int) -> np.ndarray:
    starts, strides = _layout(symbols, size)
    rows = np.empty((len(numbers), 1 + strides.shape[1]), np.int32)
    rows[:, 0] = places = starts.searchsorted(numbers, "right") - 1
    rest = numbers - starts[places]
    for column, stride in enumerate(strides.T, 1):
        named, rest = np.divmod(rest, np.maximum(stride, 1)[places])
        rows[:, column] = named if stride.all() else np.where(stride[places], named, NO_OBJECT)
    return rows


def _numbers(symbols: tuple[Symbol, ...], rows: np.ndarray, size: int) -> np.ndarray:
    starts, strides = _layout(symbols, size)
    places = rows[:, 0].astype(np.intp)
    return sum((rows[:, k] * stride[places] for k, stride in enumerate(strides.T, 1)), starts[places])


def _listed(symbols: tuple[Symbol, ...], holds: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the true entries of a (states, flat) array, and where each state's rows start."""
    true, width = np.flatnonzero(holds), holds.shape[1]
    starts = true.searchsorted(np.arange(len(holds) + 1) * width)
    if len(true) < width:
        return _rows(symbols, true % width, size), starts
    return _rows(symbols, np.arange(width), size).take(true % width, axis=0), starts  # each row is worked out once
