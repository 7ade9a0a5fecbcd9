"""Facts as TensorLog's operators: each relation and its inverse is a sparse matrix over the entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from frgr_gym.facts import Fact, Facts

# Numbers of edges in classes of half an octave, and the least number in each class.
CLASS_SIZES = np.unique(np.ceil(np.sqrt(2 ** np.arange(25)))).astype(np.int64)
SIZE_CLASS = (np.searchsorted(CLASS_SIZES, np.arange(CLASS_SIZES[-1] + 1), "right") - 1).clip(0).astype(np.uint8)


class Operator(NamedTuple):
    """A binary relation leads from head to tail, or back; a unary one keeps the entities that it holds of."""

    relation: str
    arity: int
    inverse: bool = False
    guard: bool = False  # a binary relation used as a unary one: keep the entities from which it leads anywhere

    @property
    def moves(self) -> bool:
        return self.arity == 2 and not self.guard


def operators_of(facts: Facts, guards: bool = False) -> list[Operator]:
    """Binary relations come first, in pairs, so that operator `k ^ 1` is the inverse of operator k."""
    binary = [Operator(name, 2, inverse) for name in facts if facts.arity(name) == 2 for inverse in (False, True)]
    unary = [Operator(name, 1) for name in facts if facts.arity(name) == 1]
    return binary + unary + [operator._replace(guard=True) for operator in binary if guards]


class Adjacency(NamedTuple):
    """The edges in fans: those that leave one entity under one operator. Unsigned, so kernels need not wrap."""

    fans: np.ndarray  # (entities + 1,) where each entity's fans start
    starts: np.ndarray  # (fans + 1,) where each fan's edges start
    kinds: np.ndarray  # (fans,) their operators
    targets: np.ndarray  # (edges,)


class Incoming(NamedTuple):
    """The edges by their target, for following a proof backwards."""

    starts: np.ndarray  # (entities + 1,) where each entity's edges start
    edges: np.ndarray  # (edges,) their places in the graph
    sources: np.ndarray
    kinds: np.ndarray
    classes: np.ndarray  # the size class of each one's fan


@dataclass(frozen=True)
class Graph:
    """All the operators' non-zero entries, as edges sorted by source, operator and target."""

    entities: Sequence[str]
    operators: Sequence[Operator]
    keys: np.ndarray  # (edges,) each edge as one number

    @classmethod
    def of(cls, facts: Facts, entities: Sequence[str], operators: Sequence[Operator]) -> Self:
        index = {name: place for place, name in enumerate(entities)}
        empty = cls(entities, operators, np.zeros(0, np.int64))
        arrays = {name: facts.array(name, index) for name in facts if facts[name]}
        keys = [empty.keys]
        for number, (relation, _, inverse, guard) in enumerate(operators):
            if relation in arrays:
                pairs = arrays[relation][:, ::-1] if inverse else arrays[relation]
                keys.append(empty._key(pairs[:, 0], number, pairs[:, 0 if guard else -1]))
        return cls(entities, operators, np.unique(np.concatenate(keys)))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def edges(self) -> np.ndarray:
        """(3, edges): source, operator, target."""
        return np.array(np.unravel_index(self.keys, (len(self.entities), len(self.operators), len(self.entities))))

    @cached_property
    def adjacency(self) -> Adjacency:
        source, operator, target = self.edges
        starts = np.flatnonzero(np.diff(self.keys // len(self.entities), prepend=-1))
        fans = np.searchsorted(source[starts], np.arange(len(self.entities) + 1))
        parts = (fans, np.append(starts, len(self)), operator[starts], target)
        return Adjacency(*(part.astype(np.uint32) for part in parts))

    @cached_property
    def incoming(self) -> Incoming:
        source, operator, target = self.edges
        order, sizes = np.argsort(target, kind="stable"), np.diff(self.adjacency.starts)
        starts = np.searchsorted(target[order], np.arange(len(self.entities) + 1))
        classes = SIZE_CLASS.take(sizes, mode="clip").repeat(sizes)
        return Incoming(starts, order, source[order], operator[order], classes[order])

    def find(self, source: np.ndarray, operator: np.ndarray | int, target: np.ndarray) -> np.ndarray:
        """Each edge's place, or -1 where there is none."""
        keys = self._key(source, operator, target)
        if not len(self):
            return np.full(keys.shape, -1)
        places = np.searchsorted(self.keys, keys).clip(max=len(self) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def both_ways(self, source: np.ndarray, operator: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(facts, 2): the places of a binary fact's edge and of its inverse."""
        return np.stack([self.find(source, operator, target), self.find(target, operator ^ 1, source)], axis=1)

    def span(self, source: np.ndarray | int, operator: np.ndarray | int) -> np.ndarray:
        """(..., 2): where the edges from each source under its operator start, and where they end."""
        return np.searchsorted(self.keys, np.add.outer(self._key(source, operator, 0), (0, len(self.entities))))

    def targets(self, source: int, operator: int) -> np.ndarray:
        return self.edges[2, slice(*self.span(source, operator))]

    def fact(self, edge: int) -> tuple[str, Fact]:
        """The relation and the names of the fact behind an edge. For a guard, it is the first that passes it."""
        source, kind, target = self.edges[:, edge].tolist()
        operator = self.operators[kind]
        if operator.guard:
            target = self.targets(source, self.operators.index(operator._replace(guard=False)))[0]
        names = (self.entities[source], self.entities[target])[: operator.arity]
        return operator.relation, names[::-1] if operator.inverse else names

    def reflexive(self) -> np.ndarray:
        """(operators,): whether any entity is its own target."""
        source, operator, target = self.edges
        return np.isin(np.arange(len(self.operators)), operator[source == target])

    def _key(self, source: np.ndarray | int, operator: np.ndarray | int, target: np.ndarray | int) -> np.ndarray:
        return (np.asarray(source) * len(self.operators) + operator) * len(self.entities) + target
