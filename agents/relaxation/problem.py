"""A rule-selection problem, and the folder that holds one."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from pathlib import Path

from agents.datalog import Constant, Facts, Program, Rule, check_relations, format_rule, read_program
from agents.datalog.instances import Examples
from agents.datalog.parser import MAX_ARITY
from frgr_gym import InputError
from frgr_gym.facts import read_relations

RULES, TAG = "rules.dl", "Rule"
INPUT_SUFFIXES = (".facts", ".csv", ".tsv")
Column = tuple[str, int]


@dataclass
class Problem:
    """Find rules that derive, from the inputs, exactly the expected tuples. Any other derived relation is invented."""

    inputs: Facts
    expected: Facts
    candidates: list[Rule] | None = None  # None: enumerate them
    declared: dict[str, tuple[str, ...]] = field(default_factory=dict)  # column types
    unlabelled: Facts = field(default_factory=dict)  # tuples of the expected relations that may go either way

    def __post_init__(self) -> None:
        if negating := next((rule for rule in self.candidates or () if rule.negated), None):
            raise InputError(
                f"Difflog cannot learn with negation, which this candidate has: {format_rule(negating)} "
                f"Give the complement of {negating.negated[0].relation} as an input relation instead."
            )
        self.candidates = self.candidates and [rule.without_equalities() for rule in self.candidates]

    @property
    def allowed(self) -> Facts:
        """The tuples that are not negative."""
        return {relation: [*rows, *self.unlabelled.get(relation, ())] for relation, rows in self.expected.items()}

    @cached_property
    def values(self) -> dict[Column, set[str]]:
        return {
            (relation, place): set(column)
            for relation, rows in {**self.inputs, **self.expected}.items()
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
        inferred: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for column in self.values:
            inferred[column[0]] += (types[column],)
        return {**inferred, **self.declared}

    def count_labels(self, *relations: str) -> int:
        """The expected tuples and the negative ones: every combination of the values of a relation's column types."""
        domains: dict[str, set[str]] = defaultdict(set)
        for (relation, place), values in self.values.items():
            domains[self.columns[relation][place]] |= values
        typed = (self.columns[relation] for relation in relations or self.expected if relation in self.columns)
        return sum(math.prod(len(domains[kind]) for kind in kinds) for kinds in typed)

    def strangers(self) -> list[str]:
        """The values of expected tuples that no input holds, which are often misspelt."""
        given, wanted = (
            {value for rows in facts.values() for row in rows for value in row}
            for facts in (self.inputs, self.expected)
        )
        return sorted(wanted - given)

    def with_invented(self, number: int) -> "Problem":
        """Declare helper relations, with the columns of the first expected one."""
        if not number:
            return self
        if self.candidates is not None:
            raise InputError(f"--invent is for enumerated candidates. Write the helper's rules in {RULES} instead.")
        kinds = next(self.columns[relation] for relation in self.expected if relation in self.columns)
        unused = (name for name in map("helper{}".format, count(1)) if name not in self.columns)
        return replace(self, declared=self.columns | dict.fromkeys(islice(unused, number), kinds))

    def program(self, rules: list[Rule]) -> Program:
        """The rules, with the declarations that make them a file to run."""
        return Program(rules, self.columns, list(self.inputs), list(self.expected))


def from_examples(examples: Examples) -> Problem:
    if not examples.positive:
        raise InputError(f"{examples.target} holds nowhere in these instances. Give more --examples, or a larger n.")
    declared = {relation: ("Object",) * arity for relation, arity in examples.arities.items()}
    unlabelled = {examples.target: examples.unscored} if examples.unscored else {}
    return Problem(examples.facts, {examples.target: examples.positive}, None, declared, unlabelled)


def read_problem(folder: Path) -> Problem:
    """Read `<Relation>.facts`, `<Relation>.expected` and, if it is there, rules.dl."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of <Relation>.facts and <Relation>.expected files.")
    inputs, expected = read_relations(folder, INPUT_SUFFIXES), read_relations(folder, (".expected",))
    if not any(expected.values()):
        raise InputError(f"{folder} has no expected tuples. List those to derive in a <Relation>.expected file.")
    if not any(inputs.values()):
        raise InputError(f"{folder} has no input tuples. List those to derive from in a <Relation>.facts file.")
    if both := sorted(inputs.keys() & expected.keys()):
        raise InputError(f"{folder} gives {both[0]} both as an input and as expected. Remove or rename one file.")
    arities = {relation: len(rows[0]) for relation, rows in (inputs | expected).items() if rows}
    if (arity := arities[widest := max(arities, key=arities.__getitem__)]) > MAX_ARITY:
        raise InputError(f"{widest} in {folder} has {arity} columns and the limit is {MAX_ARITY}. Split it.")
    files = [file for file in folder.iterdir() if file.name.lower() == RULES]
    if not files:
        return Problem(inputs, expected)
    if len(files) > 1:
        raise InputError(f"Both {files[0]} and {files[1]} hold candidate rules. Merge them, or remove one.")

    program = read_program(files[0])
    candidates = list(dict.fromkeys(map(without_tag, program.rules)))
    declared = {relation: kinds for relation, kinds in program.columns.items() if relation != TAG}
    given = dict.fromkeys(inputs | expected) | arities
    check_relations(Program(candidates, declared, program.inputs, lines=program.lines), files[0], given)
    return Problem(inputs, expected, candidates or None, declared)


def without_tag(rule: Rule) -> Rule:
    """Benchmarks switch candidate k on with an atom `Rule(k)`; here every rule is a candidate."""
    body = [atom for atom in rule.body if atom.relation != TAG or list(map(type, atom.terms)) != [Constant]]
    return Rule(rule.head, tuple(body), *rule[2:])
