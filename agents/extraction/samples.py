"""A sample of states in which any feature can be worked out, 64 states to a machine word."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from agents.extraction import kernels
from agents.extraction.features import EQUAL, Feature, Literal, Primitive, Rules
from agents.extraction.kernels import GROUP


class Moves(NamedTuple):
    """Some actions or target atoms of some states, in the order of the states."""

    owners: np.ndarray  # (moves,) the state of each
    rows: np.ndarray  # (moves, 1 + highest arity), as in `AtomBatch.actions`

    def select(self, which: Any) -> Moves:
        return Moves(self.owners[which], self.rows[which])

    def among(self, others: Moves) -> np.ndarray:
        """(moves,) bool: which of these are also in `others`."""
        both = np.concatenate([np.column_stack(self), np.column_stack(others)])
        keys = both.view(f"V{both.strides[0]}")[:, 0]
        return np.isin(keys[: len(self.owners)], keys[len(self.owners) :])


class Sample:
    """`read` gives a primitive's values, in the form that `kernels` describes."""

    def __init__(self, things: np.ndarray, read: Callable[[Primitive], np.ndarray]) -> None:
        self.things = np.zeros(-(-len(things) // GROUP) * GROUP, np.int64)  # of each state; 0 for padding
        self.things[: len(things)] = things
        self.read = read
        self.sizes = self.things.reshape(-1, GROUP).max(axis=1)
        self.starts = [np.concatenate([[0], np.cumsum(self.sizes**arity)]) for arity in range(3)]
        self.known: dict[Feature, np.ndarray] = {}

    @classmethod
    def join(cls, samples: Sequence[Sample]) -> Sample:
        """Each keeps its padding, so its states begin after the `len(things)` of those before it."""
        things = np.concatenate([sample.things for sample in samples])
        return cls(things, lambda primitive: np.concatenate([sample.read(primitive) for sample in samples]))

    @cached_property
    def everything(self) -> list[np.ndarray]:
        """By arity, the values of the feature that holds of all things."""
        largest = np.arange(self.sizes.max())
        present = kernels.pack(largest < self.things[:, None]).reshape(-1, len(largest))
        unary = present[largest < self.sizes[:, None]]
        return [present[:, 0].copy(), unary, kernels.product(unary, unary, self.sizes)]

    @cached_property
    def diagonal(self) -> np.ndarray:
        groups = zip(self.starts[2], self.sizes, strict=False)
        return np.concatenate([start + np.arange(m) * (m + 1) for start, m in groups])

    def values(self, feature: Feature) -> np.ndarray:
        if (values := self.known.get(feature)) is None:
            if feature.primitive is not None:
                values = self.read(feature.primitive)
            elif feature == EQUAL:
                values = np.zeros_like(self.everything[2])
                values[self.diagonal] = self.everything[1]
            else:
                values = self.apply(feature.operator, feature.arity, *map(self.values, feature.parts))
            self.known[feature] = values
        return values

    def apply(self, operator: str, arity: int, first: np.ndarray, second: Any = None) -> np.ndarray:
        """The values of a feature, from those of its parts."""
        sizes = self.sizes
        match operator:
            case "exists":
                return kernels.at_least(1, first, second, sizes)
            case "extreme":
                return second & ~kernels.at_least(1, first, second, sizes)
            case "and":
                return first & second
            case "or":
                return first | second
            case "compose":
                return kernels.compose(first, second, sizes)
            case "not":
                return first ^ self.everything[arity]
            case "inverse":
                return kernels.transpose(first, sizes)
            case "some" | "two" | "three":
                count = 1 + ("some", "two", "three").index(operator)
                return kernels.at_least(count, first, self.everything[1], sizes)
            case "other":
                return kernels.at_least(1, first & ~self.values(EQUAL), self.everything[1], sizes)
            case "reaches":
                return self.stages(first, second)[-1]
            case "nearer":
                stages = self.stages(first, second)
                return np.bitwise_or.reduce([kernels.product(s, s ^ self.everything[1], sizes) for s in stages])
            case "square":
                return kernels.compose(first, first, sizes)
            case "cover":
                return first & ~kernels.compose(first, first, sizes)
            case "closure":
                while (longer := first | kernels.compose(first, first, sizes)).tobytes() != first.tobytes():
                    first = longer
                return first
            case "diagonal":
                return first[self.diagonal]
            case "any":
                return np.bitwise_or.reduceat(first, self.starts[1][:-1])
        raise ValueError(operator)

    def stages(self, relation: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """The things within 0, 1, 2, … steps of the targets, until no more are reached."""
        stages = [targets]
        while (wider := targets | kernels.at_least(1, relation, targets, self.sizes)).tobytes() != targets.tobytes():
            stages.append(targets := wider)
        return stages

    def locate(self, owners: np.ndarray, things: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The word and the bit at which a feature's values say whether it holds of (tuples, arity) things."""
        group, place = owners // GROUP, 0
        for column in things.T:
            place = place * self.sizes[group] + column
        return self.starts[things.shape[1]][group] + place, owners % GROUP

    def holds(self, literal: Literal, moves: Moves) -> np.ndarray:
        places, shifts = self.locate(moves.owners, moves.rows[:, [1 + k for k in literal.arguments]])
        return self.values(literal.feature)[places] >> shifts & 1 != literal.negated

    def allowed(self, rules: Rules, moves: Moves) -> Moves:
        """In each state, the moves that are selected by the first rule to select any."""
        allowed, undecided = np.zeros(len(moves.owners), bool), np.ones(len(self.things), bool)
        for rule in rules:
            selected = np.flatnonzero((moves.rows[:, 0] == rule.schema) & undecided[moves.owners])
            for literal in sorted(rule.literals, key=lambda literal: literal.feature.arity):
                if len(selected):
                    selected = selected[self.holds(literal, moves.select(selected))]
            allowed[selected], undecided[moves.owners[selected]] = True, False
        return moves.select(allowed)


class Examples(NamedTuple):
    """Labelled moves."""

    sample: Sample
    moves: Moves
    good: np.ndarray  # (moves,) bool

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Examples:
        firsts = np.cumsum([0, *(len(part.sample.things) for part in parts)])
        owners = np.concatenate([part.moves.owners + first for part, first in zip(parts, firsts, strict=False)])
        moves = Moves(owners, np.concatenate([part.moves.rows for part in parts]))
        return cls(Sample.join([part.sample for part in parts]), moves, np.concatenate([part.good for part in parts]))
