"""A rule-selection problem: the input tuples, the labels, and the rules that may be used."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

from agents.datalog import Facts, Program, Row, Rule, format_fact, format_rule
from agents.training.rule_examples import Examples
from frgr_gym import InputError
from frgr_gym.facts import read_facts
from frgr_gym.facts.values import as_tuples, is_frame

Column = tuple[str, int]


class Bias(NamedTuple):
    """The language bias of the candidates that are enumerated or grown."""

    recursion: bool = True
    comparisons: bool = True  # constants and inequalities; if not, they are tried only when nothing else will do
    max_size: int | None = None
    single_types: frozenset[str] = frozenset()  # a rule has at most one variable of each


@dataclass
class Problem:
    """Find rules that derive, from the inputs, the expected tuples and no negative one.

    Every other tuple of an expected relation is negative, unless `negative` lists that relation's: then the others
    are unknown. Any other derived relation is invented. A relation's tuples may be given as a DataFrame, and
    `inputs` as one DataFrame of triples.
    """

    inputs: Facts
    expected: Facts
    candidates: list[Rule] | None = None  # None: enumerate and grow them
    declared: dict[str, tuple[str, ...]] = field(default_factory=dict)  # column types
    unlabelled: Facts = field(default_factory=dict)  # tuples of the expected relations that may go either way
    negative: Facts = field(default_factory=dict)
    bias: Bias = field(default_factory=Bias)
    parameters: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)  # of `.input` and `.output`
    notes: list[str] = field(default_factory=list)  # for the user, on how the files were read

    def __post_init__(self) -> None:
        self.inputs, self.expected, self.negative = map(as_facts, (self.inputs, self.expected, self.negative))
        for relation, rows in self.negative.items():
            if relation not in self.expected:
                raise InputError(f"{relation} has negative tuples, but is not among the expected relations.")
            if len({len(row) for rows in (rows, self.expected[relation]) for row in islice(rows, 1)}) > 1:
                raise InputError(f"The negative and the expected tuples of {relation} differ in their columns.")
        if negating := next((rule for rule in self.candidates or () if rule.negated), None):
            raise InputError(
                f"Difflog cannot learn with negation, which this candidate has: {format_rule(negating)} "
                f"Give the complement of {negating.negated[0].relation} as an input relation instead."
            )
        self.candidates = self.candidates and [rule.without_equalities() for rule in self.candidates]

    @property
    def allowed(self) -> Facts:
        """The tuples that are not negative, less those that are unknown because `negative` does not list them."""
        return {relation: [*rows, *self.unlabelled.get(relation, ())] for relation, rows in self.expected.items()}

    @cached_property
    def values(self) -> dict[Column, set[str]]:
        labelled = {relation: [*rows, *self.negative.get(relation, ())] for relation, rows in self.expected.items()}
        return {
            (relation, place): set(column)
            for relation, rows in {**self.inputs, **labelled}.items()
            for place, column in enumerate(zip(*rows, strict=True))
        }

    @cached_property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """Each relation's column types: as declared, or else one type for all columns linked by shared values."""
        groups: list[tuple[list[Column], set[str]]] = []
        for column, values in self.values.items():
            linked = [group for group in groups if not values.isdisjoint(group[1])]
            groups = [group for group in groups if values.isdisjoint(group[1])]
            members = [member for group in linked for member in group[0]]
            groups.append(([*members, column], values.union(*(group[1] for group in linked))))
        types: dict[Column, str] = {}
        for number, (members, _) in enumerate(groups):
            declared = (self.declared[relation][place] for relation, place in members if relation in self.declared)
            types |= dict.fromkeys(members, next(declared, f"T{number}"))
        named = (name for name, rows in {**self.inputs, **self.expected}.items() if rows)
        inferred: dict[str, tuple[str, ...]] = defaultdict(tuple, dict.fromkeys(named, ()))
        for column in self.values:
            inferred[column[0]] += (types[column],)
        return {**inferred, **self.declared}

    @cached_property
    def domains(self) -> dict[str, set[str]]:
        """The values of each type."""
        domains: dict[str, set[str]] = defaultdict(set)
        for (relation, place), values in self.values.items():
            domains[self.columns[relation][place]] |= values
        return domains

    @cached_property
    def negative_sets(self) -> dict[str, set[Row]]:
        return {relation: set(rows) for relation, rows in self.negative.items()}

    def count_labels(self, *relations: str) -> int:
        """The expected and the negative tuples of these relations, or of all.

        Without a list of negative tuples, that is every combination of the values of a relation's column types.
        """
        return sum(
            len(self.expected[name]) + len(self.negative[name])
            if name in self.negative
            else math.prod(len(self.domains[kind]) for kind in self.columns[name])
            for name in relations or self.expected
            if name in self.columns
        )

    def label_bits(self, relation: str) -> float:
        """The information in a relation's labels: the logarithm of the ways to choose which are positive."""
        positives = len(self.expected[relation])
        negatives = max(self.count_labels(relation) - positives, 0)
        return (
            math.lgamma(positives + negatives + 1) - math.lgamma(positives + 1) - math.lgamma(negatives + 1)
        ) / math.log(2)

    def contradictions(self) -> list[str]:
        """The tuples that are labelled both ways."""
        both = ((name, rows.intersection(self.expected[name])) for name, rows in self.negative_sets.items())
        return [format_fact(name, row) for name, rows in both for row in sorted(rows)]

    def unknown_constants(self) -> list[str]:
        """The values of expected tuples that no input holds, which are often misspelt."""
        given, wanted = (
            {value for rows in facts.values() for row in rows for value in row}
            for facts in (self.inputs, self.expected)
        )
        return sorted(wanted - given)

    def with_invented(self, number: int) -> Problem:
        """Declare helper relations, with the columns of the first expected one."""
        if not number:
            return self
        if self.candidates is not None:
            raise InputError("--invent is for enumerated candidates. Write the helper's rules in rules.dl instead.")
        kinds = next(self.columns[relation] for relation in self.expected if relation in self.columns)
        unused = (name for name in map("helper{}".format, count(1)) if name not in self.columns)
        declared = self.columns | dict.fromkeys(islice(unused, number), kinds)
        return replace(self, declared=declared)

    def program(self, rules: list[Rule]) -> Program:
        """The rules, with the declarations that make them a file to run."""
        return Program(rules, self.columns, list(self.inputs), list(self.expected), parameters=self.parameters)


def as_facts(relations: Facts) -> Facts:
    if is_frame(relations):
        relations = read_facts(relations)
    return {name: as_tuples(name, rows) if hasattr(rows, "shape") else rows for name, rows in relations.items()}


def from_examples(examples: Examples) -> Problem:
    if not examples.positive:
        raise InputError(f"{examples.target} holds nowhere in these instances. Give more --examples, or a larger n.")
    declared = {relation: ("Object",) * arity for relation, arity in examples.arities.items()}
    unlabelled = {examples.target: examples.unscored} if examples.unscored else {}
    return Problem(examples.facts, {examples.target: examples.positive}, None, declared, unlabelled)
