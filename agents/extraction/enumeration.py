"""Features, smallest first, without those that equal an earlier one on the sample."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agents.extraction.features import OPERATORS, Feature, build
from agents.extraction.kernels import digest
from agents.extraction.samples import Sample

MAX_LEVEL = 9
MAX_CHAIN = 8
TRIES_PER_FEATURE = 8  # where nearly every new feature equals an old one, the budget is never reached
MAX_KEPT_BYTES = 2**27  # later features are still offered to the rules, but nothing is built on them

Valued = tuple[Feature, np.ndarray]
Recipe = tuple[str, tuple[Valued, ...]]


class Budget(NamedTuple):
    """How many features of each kind to make."""

    unary: int
    binary: int
    chains: int
    nullary_level: int = 3  # up to which a unary feature also gives nullary ones


def enumerate_features(sample: Sample, first: Sequence[Feature], budget: Budget) -> Iterator[Valued]:
    """Features that are built on those of `first`, which all count as size 1.

    A rule can negate a feature and swap its arguments, so only one of each such pair is given.
    """
    bank = Bank(sample, budget.nullary_level)
    for feature in first:
        if bank.is_new(feature.arity, values := sample.values(feature)):
            yield from bank.add(feature, values, 1)
    budgets = {1: budget.unary, 2: budget.binary}
    left = dict(budgets)
    for level in range(2, MAX_LEVEL + 1):
        for arity, recipes in ((2, bank.binary(level)), (1, bank.unary(level))):
            for tries, (operator, parts) in enumerate(recipes):
                if not left[arity] or tries > TRIES_PER_FEATURE * budgets[arity]:
                    left[arity] = 0
                    break
                values = sample.apply(operator, arity, *[values for _, values in parts])
                if bank.is_new(arity, values):
                    left[arity] -= 1
                    yield from bank.add(build(operator, *[feature for feature, _ in parts]), values, level)
    for feature, values in itertools.islice(chains(sample, bank.levels[2, 1]), budget.chains):
        if bank.is_new(2, values):
            yield feature, values


def chains(sample: Sample, steps: Sequence[Valued]) -> Iterator[Valued]:
    """Distinct compositions of the steps, shortest first. They are far larger than the rest can be."""
    seen, layer = {digest(values) for _, values in steps}, list(steps)
    for _ in range(1, MAX_CHAIN):
        shorter, layer = layer, []
        for (chain, before), (step, onward) in itertools.product(shorter, steps):
            if (key := digest(values := sample.apply("compose", 2, before, onward))) not in seen:
                seen.add(key)
                layer.append((build("compose", chain, step), values))
                yield layer[-1]


class Bank:
    """The features so far, by arity and level: a unary one beside its negation, and a binary one beside its inverse."""

    def __init__(self, sample: Sample, nullary_level: int) -> None:
        self.sample, self.nullary_level, self.room = sample, nullary_level, MAX_KEPT_BYTES
        self.levels: dict[tuple[int, int], list[Valued]] = defaultdict(list)
        self.seen = {(r, digest(v)) for r, every in enumerate(sample.everything) for v in (every, every ^ every)}

    def is_new(self, arity: int, values: np.ndarray) -> bool:
        count = len(self.seen)
        self.seen.add((arity, digest(values)))
        return len(self.seen) > count

    def add(self, feature: Feature, values: np.ndarray, level: int) -> Iterator[Valued]:
        """Gives the feature and, for a small unary one, whether anything has it and whether anything lacks it."""
        yield feature, values
        operator = "inverse" if feature.arity == 2 else "not"
        mirrored = self.sample.apply(operator, feature.arity, values)
        both = [(feature, values)] + [(build(operator, feature), mirrored)] * self.is_new(feature.arity, mirrored)
        if feature.arity < 2 or self.room > 0:
            self.levels[feature.arity, level] += both
            self.room -= len(both) * values.nbytes
        if feature.arity == 1 and level <= self.nullary_level:
            for unary, truth in both:
                if self.is_new(0, anything := self.sample.apply("any", 0, truth)):
                    yield build("any", unary), anything

    def singles(self, level: int, operators: Sequence[str]) -> Iterator[Recipe]:
        for operator in operators:
            yield from ((operator, (part,)) for part in self.levels[2, level - OPERATORS[operator][1]])

    def pairs(self, level: int, left: int, right: int, ordered: bool = True) -> Iterator[tuple[Valued, Valued]]:
        """Two features of these arities whose levels sum to one less than `level`, those with a small first first."""
        for low in range(1, level - 1):
            firsts, seconds = self.levels[left, low], self.levels[right, level - 1 - low]
            if ordered or low <= level - 1 - low:
                for place, first in enumerate(firsts):
                    for second in seconds[place + 1 :] if firsts is seconds and not ordered else seconds:
                        yield first, second

    def unary(self, level: int) -> Iterator[Recipe]:
        yield from self.singles(level, ("some", "other", "two", "three", "diagonal"))
        for pair in self.pairs(level, 2, 1):
            yield from (("exists", pair), ("extreme", pair), ("reaches", pair))
        yield from (("and", pair) for pair in self.pairs(level, 1, 1, ordered=False))

    def binary(self, level: int) -> Iterator[Recipe]:
        yield from self.singles(level, ("square", "cover", "closure"))
        if level > 3:  # the longest chains come first in a level that is seldom finished
            yield from (("compose", pair) for pair in self.pairs(level, 2, 2))
        for pair in self.pairs(level, 2, 2, ordered=False):
            yield from (("and", pair), ("or", pair))
            for kept, (feature, values) in (pair, pair[::-1]):
                yield "and", (kept, (build("not", feature), ~values))
        if level <= 3:
            yield from (("compose", pair) for pair in self.pairs(level, 2, 2))
        yield from (("nearer", pair) for pair in self.pairs(level, 2, 1))
