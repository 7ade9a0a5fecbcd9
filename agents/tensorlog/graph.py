"""Facts as TensorLog's operators: each relation and its inverse is a sparse matrix over the entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from frgr_gym.facts import Facts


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
    def adjacency(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each entity's edges start, their operators and their targets. Unsigned, so kernels need not wrap."""
        source, operator, target = self.edges
        starts = np.searchsorted(source, np.arange(len(self.entities) + 1))
        return starts.astype(np.uint32), operator.astype(np.uint32), target.astype(np.uint32)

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

    def degree(self, source: np.ndarray, operator: np.ndarray) -> np.ndarray:
        """How many targets each source has under its operator."""
        first = self._key(source, operator, 0)
        return np.searchsorted(self.keys, first + len(self.entities)) - np.searchsorted(self.keys, first)

    def reflexive(self) -> np.ndarray:
        """(operators,): whether any entity is its own target."""
        source, operator, target = self.edges
        return np.isin(np.arange(len(self.operators)), operator[source == target])

    def _key(self, source: np.ndarray, operator: np.ndarray | int, target: np.ndarray | int) -> np.ndarray:
        return (source * len(self.operators) + operator) * len(self.entities) + target
