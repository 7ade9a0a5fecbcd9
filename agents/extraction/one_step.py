"""The search for a one-step task's rules: cover the atoms that the machine predicts, and no others."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agents.extraction import kernels
from agents.extraction.arenas import dense_sample, logits_in_chunks
from agents.extraction.enumeration import MAX_LEVEL, Budget, enumerate_features
from agents.extraction.features import (
    EQUAL,
    ActionRule,
    Feature,
    Literal,
    Rules,
    build,
    parts_of,
    simplifications,
    size_of,
)
from agents.extraction.primitives import primitives_of
from agents.extraction.samples import Examples, Moves, Sample
from agents.extraction.tables import Table, make_tables
from agents.policy import NetworkPolicy
from agents.programs.vocabulary import Vocabulary
from frgr_gym import OneStepTask, State
from frgr_gym.core import dense
from frgr_gym.core.state import batch_size, select

ROUNDS = [Budget(500, 100, 100), Budget(4000, 1000, 2500), Budget(4000, 1000, 2500), Budget(10_000, 5000, 10_000)]
TRIAL_ATOMS = 2**20  # at each size
FIRST_INSTANCES, FAILED_INSTANCES = 128, 64  # at each size: in the first sample, and added in a round
MAX_ATOMS = 2**14  # of those instances
MAX_RULES = 8  # for each schema
PRICE = 0.1  # of a unit of size, in wrong atoms
STRICTNESS = 20  # a later rule can add a missing atom, but cannot take back a wrong one
SHORT = 10  # the size up to which a program that never fails is not worth another round
NOTHING = ActionRule(0, (Literal(build("any", build("diagonal", EQUAL)), (), negated=True),))  # holds of no atom


class Trial:
    """Instances of one size. Of their targets, the search learns only whether a whole answer earns the reward."""

    def __init__(self, task: OneStepTask, machine: NetworkPolicy, vocabulary: Vocabulary, states: State) -> None:
        self.task, self.machine, self.vocabulary, self.states = task, machine, vocabulary, states
        self.sample = self._sample(states)
        self.atoms = dense.action_rows(task.signature, np.flatnonzero(task.scored), task.things)
        self._targets = task.target(states)[:, task.scored] != 0

    def answers(self, rules: Rules) -> np.ndarray:
        """(instances, scored atoms) bool."""
        words = np.zeros((len(self.sample.sizes), len(self.atoms)), np.int64)
        for rule in rules:
            own = np.flatnonzero(self.atoms[:, 0] == rule.schema)
            selected = np.int64(-1)
            for feature, arguments, negated in rule.literals:
                places = self.sample.locate(np.zeros(len(own), int), self.atoms[own][:, [1 + k for k in arguments]])[0]
                selected = selected & (self.sample.values(feature).reshape(len(words), -1)[:, places] ^ -negated)
            words[:, own] |= selected
        bits = np.unpackbits(words[..., None].view(np.uint8), axis=2, bitorder="little").view(bool)
        return bits.transpose(0, 2, 1).reshape(-1, len(self.atoms))[: len(self._targets)]

    def rewarded(self, answers: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return (answers == self._targets[rows]).all(axis=1)

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        return logits_in_chunks(self.machine, self.task, select(self.states, rows))[:, self.task.scored] > 0

    def label(self, rows: np.ndarray, said: np.ndarray, mistaken: np.ndarray, rng: np.random.Generator) -> Examples:
        """Of too many atoms, those come first on which a program was mistaken, and then the rarer answer."""
        urgent = (said != (said.mean() > 0.5)) & (rng.random(said.shape) * said.sum() < MAX_ATOMS // 2)
        urgent |= mistaken & (rng.random(said.shape) * mistaken.sum() < MAX_ATOMS // 4)
        kept = np.sort(np.argsort(rng.random(said.size) - urgent.ravel())[:MAX_ATOMS])
        owners, atoms = np.divmod(kept, len(self.atoms))
        return Examples(self._sample(select(self.states, rows)), Moves(owners, self.atoms[atoms]), said.ravel()[kept])

    def _sample(self, states: State) -> Sample:
        arrays = self.vocabulary.of_tensors(self.task.observe(states), None, self.task.things)
        return dense_sample(self.vocabulary, arrays, self.task.things)


class Verdict(NamedTuple):
    failures: int
    size: int


class Search:
    def __init__(
        self, tasks: Sequence[OneStepTask], machine: NetworkPolicy, vocabulary: Vocabulary, rng: np.random.Generator
    ) -> None:
        self.vocabulary, self.rng = vocabulary, rng
        counts = (min(max(TRIAL_ATOMS // task.things**2, FIRST_INSTANCES), 4096) for task in tasks)
        self.trials = [Trial(t, machine, vocabulary, t.generate(rng, n)) for t, n in zip(tasks, counts, strict=True)]
        first, rows = self.trials[0], np.arange(FIRST_INSTANCES)
        self.competent = first.rewarded(first.predictions(rows), rows).mean() >= 0.5

    def run(self, deadline: float, report: Callable[..., None]) -> Rules:
        arities = [schema.arity for schema in self.vocabulary.signature.schemas]
        parts, best = list(self.lessons(None)), list[Rules]()
        for number, budget in enumerate(ROUNDS, 1):
            report(round=number)
            examples = Examples.join(parts)
            first = [*primitives_of(self.vocabulary), *(parts_of(best[0]) if number > 2 else ())]
            if 0 in arities:  # such a target has no other literals
                budget = budget._replace(nullary_level=MAX_LEVEL)
            features = enumerate_features(examples.sample, first, budget)
            tables = make_tables(examples, arities, np.arange(len(examples.good)) // kernels.GROUP, features)
            rules = tuple(rule for table in tables.values() for rule in cover(table)) or (NOTHING,)
            if not self.competent:
                return rules
            best = [min([self.simplify(rules), *best], key=self.judge)]
            failures, size = self.judge(best[0])
            if (not failures and (size <= SHORT or number > 1)) or time.process_time() > deadline:
                break
            parts += self.lessons(rules)
        return best[0]

    def lessons(self, rules: Rules | None) -> Iterator[Examples]:
        """The machine's answers where these rules fail, or at first anywhere; of those, the ones that are rewarded."""
        for trial in self.trials if self.competent else self.trials[:1]:
            answers = trial.answers(rules or ())
            rows = np.arange(FIRST_INSTANCES)
            if rules is not None:
                rows = self.rng.permutation(np.flatnonzero(~trial.rewarded(answers)))[:FAILED_INSTANCES]
            if len(rows):
                said = trial.predictions(rows)
                if (kept := trial.rewarded(said, rows) | (not self.competent)).any():
                    yield trial.label(rows[kept], said[kept], (said != answers[rows])[kept], self.rng)

    def judge(self, rules: Rules) -> Verdict:
        failures = sum(batch_size(each.states) - each.rewarded(each.answers(rules)).sum() for each in self.trials)
        return Verdict(int(failures), size_of(rules))

    def simplify(self, rules: Rules) -> Rules:
        """Drop rules and literals, and merge rules, as long as no more instances fail."""
        while True:
            verdict, changes = self.judge(rules), itertools.chain(simplifications(rules), mergers(rules))
            if (better := next((new for new in changes if new and self.judge(new) < verdict), None)) is None:
                return rules
            rules = better


def cover(table: Table) -> Iterator[ActionRule]:
    """Rules for one schema, each the best for the true atoms that those before it leave."""

    def tally(table: Table, bases: np.ndarray) -> np.ndarray:
        return kernels.tally_atoms(table.columns, bases, table.good)

    def gain(rule: ActionRule) -> float:
        selected = table.selected(rule) & left
        right, wrong = (int(np.bitwise_count((selected & x).view(np.uint64)).sum()) for x in (table.good, ~table.good))
        return right - STRICTNESS * wrong - PRICE * rule.size

    left = table.legal
    for place in range(MAX_RULES):
        if not (left & table.good).any():
            return
        best = max(table.conjunctions(left, tally, PRICE), key=gain)
        if place and gain(best) <= 0:
            return
        yield best
        left = left & ~(table.selected(best) & table.good)


def mergers(rules: Rules) -> Iterator[Rules]:
    """The lists in which two rules that differ in one part of one feature are one rule, with `or` in that place."""
    for (place, one), (later, other) in itertools.combinations(enumerate(rules), 2):
        ours, theirs = ([x for x in a.literals if x not in b.literals] for a, b in ((one, other), (other, one)))
        if one.schema != other.schema or len(ours) != 1 or len(theirs) != 1 or ours[0][1:] != theirs[0][1:]:
            continue
        merged = ours[0]._replace(feature=_either(ours[0].feature, theirs[0].feature))
        if not merged.negated and (merged.feature.operator != "or" or len(one.literals) > 2):
            rule = one._replace(literals=tuple(merged if x == ours[0] else x for x in one.literals))
            yield (*rules[:place], rule, *rules[place + 1 : later], *rules[later + 1 :])


def _either(one: Feature, other: Feature) -> Feature:
    if one.operator == other.operator in ("compose", "exists", "some", "inverse"):
        pairs = list(zip(one.parts, other.parts, strict=True))
        if sum(a != b for a, b in pairs) == 1:
            return build(one.operator, *(a if a == b else _either(a, b) for a, b in pairs))
    return build("or", *sorted((one, other), key=repr))
