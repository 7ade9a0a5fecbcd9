"""Ordered action rules that agree with the labels."""

import functools
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from agents.extraction import kernels
from agents.extraction.enumeration import Valued
from agents.extraction.features import ActionRule, Rules, simplifications, size_of, with_rule
from agents.extraction.samples import Examples
from agents.extraction.tables import MAX_LITERALS, Table, make_tables

PRICE = 0.002  # of a unit of size, as a share of the states
HOPES = (0.5, 0.8, 0.95)  # the merit expected in the states that a list leaves open; the beam keeps one list for each
FINISHED = 0.002  # the share of open states below which no rule is added


class ListFitter:
    """A list's score is its mean merit in the states, as `kernels.tally_states` has it, less the price of its size."""

    def __init__(self, examples: Examples, arities: Sequence[int], features: Iterable[Valued]) -> None:
        states, words = np.unique(examples.moves.owners, return_inverse=True)
        self.tables: dict[int, Table] = make_tables(examples, arities, words, features)
        self.weights = np.full(len(states), 1 / len(states), np.float32)
        self.max_rules = 2 + 2 * len(self.tables)
        self.outcome, self.conjunctions = functools.cache(self._outcome), functools.cache(self._conjunctions)

    def _outcome(self, rule: ActionRule) -> tuple[np.ndarray, np.ndarray]:
        """In each state, whether the rule fires, and its merit."""
        fires, merit = np.zeros(len(self.weights), bool), np.zeros(len(self.weights), np.float32)
        if table := self.tables.get(rule.schema):
            selected = table.selected(rule)
            count, right = (np.bitwise_count(words.view(np.uint64)) for words in (selected, selected & table.good))
            fires[table.words] = count > 0
            merit[table.words] = np.where(right == count, count > 0, right / np.maximum(count, 1) / 2)
        return fires, merit

    def merits(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """In each state, whether no rule fires, and the merit of the first that does."""
        left, merits = np.ones(len(self.weights), bool), np.zeros(len(self.weights), np.float32)
        for fires, merit in map(self.outcome, rules):
            merits += merit * left
            left &= ~fires
        return left, merits

    def score(self, rules: Rules, hope: float = 0.0) -> float:
        left, merits = self.merits(rules)
        return float(self.weights @ (merits + hope * left)) - PRICE * size_of(rules)

    def fit(self, count: int, known: Sequence[Rules], deadline: float) -> list[Rules]:
        """Good lists, best first: those of a beam search, and those improved from them and from the known ones."""
        beam: list[Rules] = [()]
        found: list[Rules] = []
        for _ in range(self.max_rules):
            longer = [(*rules, rule) for rules in beam for rule in self.next_rules(rules)]
            if not longer or (found and time.process_time() > deadline):
                break
            found += sorted(longer, key=self.score)[-2:]
            best = dict.fromkeys(max(longer, key=functools.partial(self.score, hope=hope)) for hope in HOPES)
            beam = [rules for rules in best if self.weights @ self.merits(rules)[0] > FINISHED]
            found += [rules for rules in best if rules not in beam]
        found = sorted(dict.fromkeys(found), key=self.score, reverse=True)[:count]
        improved = [self.improve(rules) for rules in (*found[:3], *known)]
        return sorted(dict.fromkeys(improved + found), key=self.score, reverse=True)

    def next_rules(self, rules: Rules) -> Iterator[ActionRule]:
        left = self.merits(rules)[0]

        for schema, table in self.tables.items():
            if table.good[own := left[table.words]].any():
                yield from self.conjunctions(schema, own.tobytes())

    def _conjunctions(self, schema: int, left: bytes) -> list[ActionRule]:
        def tally(table: Table, bases: np.ndarray) -> np.ndarray:
            return _tally(table, bases, self.weights[table.words], self.weights[table.words])

        return self.tables[schema].conjunctions(-np.frombuffer(left, bool).astype(np.int64), tally, PRICE / 2)

    def improve(self, rules: Rules) -> Rules:
        """Hill climbing, by dropping, adding or replacing one literal, or dropping or moving one rule."""
        while rules:
            best = max([*rearrangements(rules), *self.replacements(rules, 1)], key=self.score)
            if self.score(best) <= self.score(rules) + 1e-6:
                break
            rules = best
        return rules

    def replacements(self, rules: Rules, count: int) -> Iterator[Rules]:
        """For each literal, the lists with the best others in its place; and likewise for one more in each rule."""
        for place, rule in enumerate(rules):
            bases = [rule.without(k) for k in range(len(rule.literals))] + [rule] * (len(rule.literals) < MAX_LITERALS)
            if (table := self.tables.get(rule.schema)) and table.literals:
                weights = (self.weights * self.merits(rules[:place])[0])[table.words]
                stakes = weights * self.merits(rules[place + 1 :])[1][table.words]  # what the later rules would earn
                selected = np.array([table.selected(base) for base in bases])
                merit, forgone = _tally(table, selected, weights, stakes)
                for base, scores in zip(bases, merit - forgone - PRICE * table.sizes, strict=True):
                    yield from (with_rule(rules, place, new) for new, _ in table.best([base], scores[None], count))


def _tally(table: Table, bases: np.ndarray, weights: np.ndarray, stakes: np.ndarray) -> np.ndarray:
    states = np.flatnonzero(bases.any(axis=0) & (weights > 0))
    others = (array.take(states, axis=-1) for array in (bases, table.good, weights, stakes))
    return kernels.tally_states(table.columns, states, *others)


def rearrangements(rules: Rules) -> Iterator[Rules]:
    """The lists that lack one rule or one literal, or have two neighbouring rules swapped."""
    yield from simplifications(rules)
    for place in range(len(rules) - 1):
        yield (*rules[:place], rules[place + 1], rules[place], *rules[place + 2 :])
