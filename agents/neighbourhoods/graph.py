"""A database as arrays of entity numbers, indexed for following edges and for extracting subgraphs."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agents.neighbourhoods.schema import MAX_ARITY, Predicate, Schema, pattern_of
from frgr_gym import InputError
from frgr_gym.facts import Fact, Facts

MAX_ENTITIES = 2_000_000  # so that a triple's key fits 64 bits


class Edges(NamedTuple):
    """Each way from one argument of a fact to another, sorted by where it starts and then by its step.

    A *step* is a predicate with the two arguments: `parent` from first to second, say.
    """

    firsts: np.ndarray  # (entities + 1,): where each entity's edges start
    keys: np.ndarray  # start × steps + step
    ends: np.ndarray  # (edges, 2): the entity reached, and a ternary fact's third entity or else the same again
    group_ends: np.ndarray  # the first edge with a later key


class Hops(NamedTuple):
    """The facts of one step."""

    keys: np.ndarray  # sorted: start × entities + end
    rows: np.ndarray  # the start, a ternary fact's third entity, and the end


class TooManyPaths(Exception):
    """Raised before they are allocated."""


class FactsByEntity(NamedTuple):
    """The facts of one arity, each listed under its least connected entity, so that a hub's list is short."""

    firsts: np.ndarray
    tuples: np.ndarray
    channels: np.ndarray


class Graph:
    def __init__(self, schema: Schema, inputs: Facts) -> None:
        self.schema, self.roots = schema, np.arange(len(inputs.entities))
        self.names = inputs.entities + [name for name in schema.constants if name not in inputs.index]
        self.size = len(self.names)
        if self.size > MAX_ENTITIES:
            raise InputError(f"The facts name {self.size:,} entities, and the limit is {MAX_ENTITIES:,}. Split them.")
        self.index = {name: number for number, name in enumerate(self.names)}
        self.constants = np.array([self.index[name] for name in schema.constants], int)

        rows: dict[tuple[str, tuple[int, ...]], list[Fact]] = defaultdict(list)
        for relation in inputs:
            for fact in inputs[relation]:
                rows[relation, pattern_of(fact)].append(fact)
        self._tuples = {p: self._number(rows[p], len(p.pattern))[:, sorted(set(p.pattern))] for p in schema.predicates}
        self.by_arity = {r: [p for p in schema.predicates if p.arity == r] for r in range(1, MAX_ARITY + 1)}

        self.steps = [(p, *ends) for p in schema.predicates for ends in itertools.permutations(range(p.arity), 2)]
        self.edges = self._list_edges()
        self.by_entity = {r: self._index(self.by_arity[r]) for r in range(2, MAX_ARITY + 1) if self.by_arity[r]}

        # What is true of an entity in the whole database, whichever of its neighbours are in a subgraph.
        self.roles = [(p, place) for p in schema.predicates for place in range(p.arity) if schema.roles or p.arity == 1]
        self.properties = np.zeros((self.size, len(self.roles) + len(self.constants)), bool)
        for channel, (predicate, place) in enumerate(self.roles):
            self.properties[self._tuples[predicate][:, place], channel] = True
        self.properties[self.constants, len(self.roles) + np.arange(len(self.constants))] = True
        self.attributes = [k for k, (predicate, _) in enumerate(self.roles) if predicate.arity == 1]
        self.attributes += range(len(self.roles), self.properties.shape[1])
        self._hops: dict[int, Hops] = {}

    def hops(self, step: int) -> Hops:
        if step not in self._hops:
            predicate, start, end = self.steps[step]
            rows = self._tuples[predicate][:, [start, *{*range(predicate.arity)} - {start, end}, end]]
            order = np.argsort(keys := rows[:, 0] * self.size + rows[:, -1], kind="stable")
            self._hops[step] = Hops(keys[order], rows[order])
        return self._hops[step]

    def step_name(self, step: int, first: str, last: str, third: str = "_") -> str:
        """The step as an atom, with these variables."""
        predicate, start, end = self.steps[step]
        return predicate.name("".join({start: first, end: last}.get(k, third) for k in range(predicate.arity)))

    def property_name(self, channel: int, variable: str) -> str:
        if channel >= len(self.roles):
            return f"{variable} = {self.schema.constants[channel - len(self.roles)]}"
        predicate, place = self.roles[channel]
        return predicate.name("_" * place + variable + "_" * (predicate.arity - place - 1))

    def keys(self, facts: Iterable[Fact]) -> np.ndarray:
        """The sorted keys of those target facts whose entities are all here: their flat places in a dense tensor."""
        known = [fact for fact in facts if all(name in self.index for name in fact)]
        return np.sort(np.ravel_multi_index(tuple(self._number(known, self.schema.arity).T), self._shape))

    def tuples(self, keys: np.ndarray) -> np.ndarray:
        return np.column_stack(np.unravel_index(keys, self._shape))

    def facts(self, keys: np.ndarray) -> list[Fact]:
        return [tuple(self.names[number] for number in row) for row in self.tuples(keys).tolist()]

    @property
    def _shape(self) -> tuple[int, ...]:
        return (self.size,) * self.schema.arity

    def _number(self, facts: list[Fact], arity: int) -> np.ndarray:
        return np.array([self.index[name] for fact in facts for name in fact], int).reshape(-1, arity)

    def _list_edges(self) -> Edges:
        parts = [np.zeros((0, 3), int)]
        for step, (predicate, start, end) in enumerate(self.steps):
            rows, third = self._tuples[predicate], 3 - start - end if predicate.arity == 3 else end
            parts.append(np.column_stack([rows[:, start] * len(self.steps) + step, rows[:, [end, third]]]))
        table = np.concatenate(parts)
        order = np.argsort(table[:, 0], kind="stable")
        keys, ends = table[order, 0], np.ascontiguousarray(table[order, 1:])
        firsts = np.searchsorted(keys, np.arange(self.size + 1) * len(self.steps))
        return Edges(firsts, keys, ends, np.searchsorted(keys, keys, "right"))

    def _index(self, predicates: list[Predicate]) -> FactsByEntity:
        tuples = np.concatenate([self._tuples[p] for p in predicates])
        channels = np.repeat(np.arange(len(predicates)), [len(self._tuples[p]) for p in predicates])
        owners = tuples[np.arange(len(tuples)), np.diff(self.edges.firsts)[tuples].argmin(axis=1)]
        order = np.argsort(owners, kind="stable")
        return FactsByEntity(np.searchsorted(owners[order], np.arange(self.size + 1)), tuples[order], channels[order])


def expand_ranges(starts: np.ndarray, stops: np.ndarray, limit: float = math.inf) -> tuple[np.ndarray, np.ndarray]:
    """Every member of some ranges: which range it is in, and its value."""
    counts = stops - starts
    if counts.sum() > limit:
        raise TooManyPaths
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (stops - np.cumsum(counts))[which]


def isin_sorted(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """`np.isin`, in time that hardly grows with the sorted array."""
    return np.searchsorted(ordered, keys, "right") > np.searchsorted(ordered, keys)
