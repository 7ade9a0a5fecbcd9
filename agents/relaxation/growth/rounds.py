"""Rounds of growth for one expected relation, on a sample of the labels that each round's mistakes are added to."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from agents.datalog import Row, Rule
from agents.datalog.database import Database
from agents.relaxation.growth.components import ComponentSearch
from agents.relaxation.growth.covering import Covering
from agents.relaxation.growth.vocabulary import Sample, Vocabulary
from agents.relaxation.problem import Problem
from agents.relaxation.screening import counterexamples

SAMPLE = 640  # positive tuples at first, and as many negative ones
ADDED = 256  # of each, at most, after a round
FIRST_WORK, MOST_WORK = 1_000_000, 1_000_000_000  # for each level of the search for components
FOCUSES = 3
# An exact program that takes more bits to write than the labels do has memorised them, unless it is very short.
BITS_PER_LITERAL, SHORT_PROGRAM = 3, 32


class Grown(NamedTuple):
    candidates: list[Rule]  # the rules of the two programs below, and the next best
    tolerant: list[Rule]  # what covering chose with errors allowed
    exact: list[Rule]  # and without; empty if it found none


class Grower:
    def __init__(
        self, problem: Problem, database: Database, target: str, max_size: int, rng: np.random.Generator
    ) -> None:
        self.problem, self.database, self.target, self.max_size, self.rng = problem, database, target, max_size, rng
        self.vocabulary = cache(partial(Vocabulary, problem, database, target))
        self.comparisons = problem.bias.comparisons
        self.positive = self.some(problem.expected[target], SAMPLE)
        self.negative = self.some(problem.negative[target] if target in problem.negative else self.draw(), SAMPLE)
        self.most_literals = max(SHORT_PROGRAM, problem.label_bits(target) / BITS_PER_LITERAL)
        self.work = FIRST_WORK
        self.focus: list[np.ndarray] = []
        self.settled = False  # whether the last round's rules were as good on all the labels as on the sample
        self.complete = False  # whether more work would find nothing more

    def with_comparisons(self) -> Grower:
        self.comparisons, self.work = True, FIRST_WORK
        return self

    def some(self, rows: Iterable[Row], most: int) -> list[Row]:
        rows = sorted(set(rows))
        return [rows[place] for place in self.rng.permutation(len(rows))[:most]]

    def draw(self) -> set[Row]:
        """Negative tuples of a closed world: expected ones with a value replaced by another of its type."""
        domains = [sorted(self.problem.domains[kind]) for kind in self.problem.columns[self.target]]
        rows = set()
        for attempt in range(2 * SAMPLE):
            row, column = list(self.positive[attempt % len(self.positive)]), self.rng.integers(len(domains))
            row[column] = domains[column][self.rng.integers(len(domains[column]))]
            rows.add(tuple(row))
        return rows.difference(self.problem.allowed[self.target])

    def grow(self, exact: bool, missing: Sequence[Row]) -> Grown:
        """One round. `missing` has the expected tuples that the best program so far does not derive."""
        unseen = self.some(set(missing).difference(self.positive), ADDED) if self.focus else []
        if unseen and len(self.positive) < 4 * SAMPLE:
            self.positive, self.focus = self.positive + unseen, []
        vocabulary, sample = self.vocabulary(self.comparisons), Sample(self.database, self.positive, self.negative)
        search = ComponentSearch(vocabulary, sample, self.database.deadline)
        components = search.run(self.max_size, self.work, self.focus or [sample.all_positives])
        covering = Covering(components, sample, len(vocabulary.head_types), self.max_size)

        steps, left = covering.run(exact=False, most_literals=math.inf)
        self.focus = [positives for positives in left[:FOCUSES] if positives.any()]
        coverings = [steps]
        if exact:
            steps, left = covering.run(exact=True, most_literals=self.most_literals)
            coverings += [steps] * (not left[-1].any())
        written = [
            [[vocabulary.rule(components.bodies[part] for part in rule.parts) for rule in step] for step in steps]
            for steps in coverings
        ]
        programs = [[step[0] for step in steps] for steps in written]
        candidates = list(dict.fromkeys(rule for steps in written for step in steps for rule in step))

        wrong = counterexamples(self.problem, self.database, programs[-1], ADDED).difference(self.negative)
        self.settled = not wrong or len(self.negative) > 6 * SAMPLE
        self.complete = self.settled and (components.complete or self.work == MOST_WORK)
        if self.settled:
            self.work = min(3 * self.work, MOST_WORK)
        else:
            self.negative += self.some(wrong, ADDED)
        return Grown(candidates, programs[0], programs[1] if programs[1:] else [])
