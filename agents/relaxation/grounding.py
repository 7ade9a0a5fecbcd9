"""From candidate rules to flat arrays. What can be derived does not depend on the weights, so this is done once."""

from typing import NamedTuple

import numpy as np

from agents.datalog import Atom, Rule
from agents.datalog.database import Database, head_arities
from agents.relaxation.problem import Problem
from agents.relaxation.screening import assuming, label_name, on_labelled

POSITIVE, FREE, NEGATIVE = 1, 0, -1


class Grounding(NamedTuple):
    """Every way in which a candidate derives a tuple. Input tuples always hold, so they are left out."""

    derivations: np.ndarray  # (derivations, 2 + premises) in the order found: rule, conclusion, premises, -1...
    labels: np.ndarray  # (tuples,)
    by_rule: np.ndarray  # (derivations,) their places, sorted by rule
    starts: np.ndarray  # (rules + 1,) where each rule begins in `by_rule`
    expected: int  # positive tuples, counting those that nothing derives

    @property
    def rules(self) -> int:
        return len(self.starts) - 1

    @property
    def underivable(self) -> int:
        return self.expected - int(np.count_nonzero(self.labels == POSITIVE))


def with_assumed_negatives(grounding: Grounding, count: int, rng: np.random.Generator) -> Grounding:
    """The same grounding, with this many of its unlabelled tuples drawn at random and labelled negative."""
    labels = grounding.labels.copy()
    labels[rng.permutation(np.flatnonzero(labels == FREE))[:count]] = NEGATIVE
    return grounding._replace(labels=labels)


def ground_for_exact(problem: Problem, database: Database, rules: list[Rule]) -> Grounding:
    """Leave out what follows from a negative tuple: a program that derives one is ruled out already.

    The same programs are exact on this grounding as on the whole one, but the others may show fewer errors.
    """
    allowed = {name: rows for name, rows in problem.allowed.items() if name not in problem.negative}
    guards = [[Atom(label_name(name), terms) for name, terms in rule.body if name in allowed] for rule in rules]
    guarded = [Rule(r.head, (*r.body, *more), r.unequal) for r, more in zip(rules, guards, strict=True)]
    with assuming(database, {label_name(name): rows for name, rows in allowed.items()}):
        return ground(problem, database, guarded)


def ground(problem: Problem, database: Database, rules: list[Rule]) -> Grounding:
    model = database.run(on_labelled(problem, rules), ground=True)
    rows = model.rows[model.given :]
    labels = np.full(len(rows), FREE, np.int8)
    for relation, arity in head_arities(rules).items():
        if relation in problem.expected:
            known = dict.fromkeys(problem.unlabelled.get(relation, ()), FREE)
            known |= dict.fromkeys(problem.expected[relation], POSITIVE)
            found = database.decode(rows, relation, arity)
            if (negative := problem.negative_sets.get(relation)) is not None:
                known = {row: FREE for row in found if row not in negative} | known
            labels[rows[:, 0] == database.relations[relation]] = [known.get(row, NEGATIVE) for row in found]

    derivations = model.derivations
    tuples = derivations[:, 1:]
    np.maximum(np.subtract(tuples, model.given, out=tuples), -1, out=tuples)
    by_rule = np.argsort(derivations[:, 0], kind="stable").astype(np.int32)
    starts = np.zeros(len(rules) + 1, np.int64)
    np.cumsum(np.bincount(derivations[:, 0], minlength=len(rules)), out=starts[1:])
    return Grounding(derivations, labels, by_rule, starts, sum(len(set(rows)) for rows in problem.expected.values()))
