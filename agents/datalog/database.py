"""The evaluator: facts are numbered once, and any rules can then be run on them."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain, count, pairwise
from typing import Any, NamedTuple

import numpy as np

from agents.datalog import join
from agents.datalog.printer import format_rule
from agents.datalog.rules import Atom, Facts, Row, Rule
from agents.datalog.store import NONE, link, make_store
from agents.datalog.strata import stratify
from frgr_gym import InputError

MAX_TUPLES = 8_000_000  # of two columns; fewer in proportion if they are wider
MAX_DERIVATIONS = 20_000_000  # of two derived premises; likewise


class TooLarge(InputError):
    """Evaluation would pass one of the stated limits."""


class Model(NamedTuple):
    """What rules gave on a database. A tuple's id is its place in `rows`."""

    rows: np.ndarray  # (tuples, 1 + columns): the relation's number, then the constants', padded with zeros
    given: int  # the rows before this one are facts of the database
    derivations: np.ndarray  # (derivations, 2 + premises): rule, conclusion, derived premises, padded with -1
    tally: np.ndarray  # (rules, 2) after one round: each rule's conclusions that are facts already, and its others


class Compiled(NamedTuple):
    """Strata of rules in the form that the join takes."""

    rules: list[Rule]
    starts: list[int]  # where each stratum begins among the rules, and where the last ends
    arities: dict[str, int]  # of the relations that they name
    code: join.Code
    scratch_sizes: tuple[int, int, int]


def evaluate(rules: Sequence[Rule], facts: Facts) -> dict[str, set[Row]]:
    """The least fixed point: every tuple of each relation that is the head of a rule."""
    return Database(facts).evaluate(rules)


class Database:
    """Facts to run rules on. A run changes nothing here, and costs only as much as the relations that it names."""

    def __init__(self, facts: Facts, deadline: float = math.inf) -> None:
        self.deadline = deadline  # on time.monotonic(); a run that passes it raises TimeoutError
        self.numbers: dict[str, int] = defaultdict(count().__next__)
        self.relations: dict[str, int] = defaultdict(count(1).__next__, {"!=": join.UNEQUAL})
        self.tables: dict[str, np.ndarray] = {}
        self.constants: list[str] = []
        for relation, rows in facts.items():
            self.put(relation, rows)

    def put(self, relation: str, rows: Iterable[Row]) -> None:
        """Set a relation's facts."""
        self.tables.pop(relation, None)
        # A set's order changes from one process to the next, and the ids must not.
        if rows := sorted(rows) if isinstance(rows, set | frozenset) else list(rows):
            values = np.fromiter(map(self.numbers.__getitem__, chain.from_iterable(rows)), np.int32)
            self.tables[relation] = values.reshape(len(rows), len(rows[0]))

    def evaluate(self, rules: Sequence[Rule]) -> dict[str, set[Row]]:
        """The least fixed point: every tuple of each relation that is the head of a rule."""
        strata = stratify(rules) if any(rule.negated or rule.equal for rule in rules) else [rules]
        rows = self.saturate(self.compile(strata), self.tables).rows
        return {name: set(self.decode(rows, name, arity)) for name, arity in head_arities(rules).items()}

    def consequences(self, rules: Sequence[Rule]) -> set[Row]:
        """The head tuples that rules for one relation give when applied once to the facts, with no recursion."""
        unnamed = [rule._replace(head=Atom("", rule.head.terms)) for rule in rules]
        return self.evaluate(unnamed).get("", set())

    def tally(self, rules: Sequence[Rule], tolerance: Sequence[int] | None = None) -> np.ndarray:
        """(rules, 2): how many of each rule's direct consequences are facts of its head's relation, and how many not.

        Counting stops for a rule once the second number passes its tolerance.
        """
        return self.run(rules, recursive=False, tolerance=tolerance).tally

    def select(self, rows: np.ndarray, relation: str, arity: int) -> np.ndarray:
        """One relation's rows of a model, as (tuples, arity) numbers."""
        return rows[rows[:, 0] == self.relations[relation], 1 : 1 + arity]

    def decode(self, rows: np.ndarray, relation: str, arity: int) -> list[Row]:
        """One relation's rows of a model, as tuples of names."""
        if len(self.constants) < len(self.numbers):
            self.constants = list(self.numbers)
        columns = self.select(rows, relation, arity).T
        if not arity:
            return [()] * columns.shape[1]
        return list(zip(*(map(self.constants.__getitem__, column) for column in columns.tolist()), strict=True))

    def run(self, rules: Sequence[Rule], **options: Any) -> Model:
        """Evaluate rules that have no equality and negate no derived relation, with the options of `saturate`."""
        return self.saturate(self.compile([rules]), self.tables, **options)

    def saturate(
        self,
        compiled: Compiled,
        tables: Mapping[str, np.ndarray],
        *,
        recursive: bool = True,
        ground: bool = False,
        tolerance: Sequence[int] | None = None,
    ) -> Model:
        """Semi-naive evaluation. With `ground`, also list every way in which a rule derives a tuple."""
        rules, facts = compiled.rules, self.gather(compiled.arities, tables)
        scratch = join.make_scratch(*compiled.scratch_sizes)
        store = make_store(facts, room=max(len(facts) // 2, 700), linked=len(facts))
        heads = head_arities(rules) if ground else {}
        premises = max((sum(atom.relation in heads for atom in rule.body) for rule in rules), default=0) if heads else 0
        provenance = join.Provenance(
            np.empty((1 << 14 if ground else 0, 2 + premises), np.int32),
            np.zeros(2, np.int64),
            np.full(len(store.rows), NONE, np.int32),
            np.zeros((len(rules), 2), np.int64),
            np.full(len(rules), 1 << 62) if tolerance is None else np.array(tolerance, np.int64),
        )
        given = known = int(store.used[0])
        if not given:  # the join tells the first round from the others by there being no old tuple
            store, given, known = make_store(np.full((1, facts.shape[1]), 1 << 30, np.int32), 700, 1), 1, 1
        for start, stop in pairwise(compiled.starts):
            code = compiled.code._replace(spans=compiled.code.spans[:stop])
            old, rule = 0, start
            while old < known:
                status, rule = join.fire(store, code, scratch, provenance, rule, given, old, known)
                if time.monotonic() > self.deadline:
                    raise TimeoutError
                if status != join.DONE:
                    check_limits(status, store.rows, provenance.derivations, rules[rule])
                    if status == join.NO_ROOM_FOR_TUPLES:
                        store = make_store(store.rows, room=len(store.rows) * (len(store.rows) < 1 << 20), linked=known)
                    else:
                        provenance = provenance._replace(derivations=enlarged(provenance.derivations))
                    provenance = provenance._replace(last_rule=np.full(len(store.rows), NONE, np.int32))
                    provenance.tally[rule] = 0
                elif rule == stop:
                    old, known, rule = known, int(store.used[0]), start
                    if not recursive:
                        break
                    link(store, old, known)
        return Model(store.rows[:known], given, provenance.derivations[: provenance.used[0]], provenance.tally)

    def compile(self, strata: Sequence[Sequence[Rule]]) -> Compiled:
        rules = list(chain.from_iterable(strata))
        places: dict[Atom, int] = defaultdict(count().__next__)  # rules share most atoms, so each is encoded once
        literals: list[int] = []
        spans = []
        for head, body, unequal, negated, _ in rules:
            start = len(literals)
            literals += map(places.__getitem__, (head, *body, *negated))
            if unequal:
                literals += (places[Atom("!=", pair)] for pair in unequal)
            spans.append((start, start + 1 + len(body), len(literals)))

        variables: dict[str, int] = defaultdict(count().__next__)
        arities = {relation: len(terms) for relation, terms in places}
        width = 1 + max(arities.values(), default=0)
        encoded = [
            [len(terms), self.relations[relation]]
            + [~variables[term] if isinstance(term, str) else self.numbers[term.value] for term in terms]
            + [0] * (width - 1 - len(terms))
            for relation, terms in places
        ]
        table = np.array(encoded, np.int32).reshape(-1, width + 1)[literals]
        code = join.Code(
            table[:, 1:].copy(),
            table[:, 0].copy(),
            np.array(spans, np.int32).reshape(-1, 3),
            np.zeros(len(self.relations), np.bool_),
        )
        code.derived[code.atoms[code.spans[:, 0], 0]] = True
        depth = int((code.spans[:, 1] - code.spans[:, 0]).max(initial=1))
        return Compiled(rules, [0, *accumulate(map(len, strata))], arities, code, (len(variables), width, depth))

    def gather(self, arities: Mapping[str, int], tables: Mapping[str, np.ndarray]) -> np.ndarray:
        """The facts of these relations, as rows for the store."""
        width = 1 + max(arities.values(), default=0)
        named = {relation: tables[relation] for relation in arities if relation in tables}
        facts = np.zeros((sum(map(len, named.values())), width), np.int32)
        start = 0
        for relation, rows in named.items():
            if rows.shape[1] != arities[relation]:
                raise InputError(
                    f"arity mismatch: {relation} has {rows.shape[1]} columns in the facts "
                    f"and {arities[relation]} in the rules"
                )
            facts[start : start + len(rows), 0] = self.relations[relation]
            facts[start : start + len(rows), 1 : 1 + rows.shape[1]] = rows
            start += len(rows)
        return facts


def head_arities(rules: Sequence[Rule]) -> dict[str, int]:
    return {rule.head.relation: len(rule.head.terms) for rule in rules}


def enlarged(derivations: np.ndarray) -> np.ndarray:
    width = derivations.shape[1]
    larger = np.empty((min(8 * len(derivations), most_derivations(width)), width), np.int32)
    larger[: len(derivations)] = derivations
    return larger


def most_derivations(width: int) -> int:
    return MAX_DERIVATIONS * 4 // max(width, 4)


def check_limits(status: int, rows: np.ndarray, derivations: np.ndarray, rule: Rule) -> None:
    if status == join.TOO_LONG:
        raise too_long(rule)
    if status == join.NO_ROOM_FOR_TUPLES and rows.size >= 3 * MAX_TUPLES:
        raise too_large(f"there are more than {len(rows):,} tuples", rule)
    if status == join.NO_ROOM_FOR_DERIVATIONS and len(derivations) >= most_derivations(derivations.shape[1]):
        raise too_large(f"the grounding has more than {len(derivations):,} derivations", rule)


def too_long(rule: Rule) -> TooLarge:
    return too_large(f"one join tries more than {join.MAX_PROBES:,} tuples", rule)


def too_large(excess: str, rule: Rule) -> TooLarge:
    return TooLarge(f"{excess}, which is the limit, at the rule {format_rule(rule)} Use fewer facts or fewer rules.")
