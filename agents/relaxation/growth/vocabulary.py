"""What growth works with: the atoms that may be added to a component, and the examples that it is tried on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from agents.datalog import Atom, Constant, Row, Rule
from agents.datalog.database import Database
from agents.datalog.store import make_store
from agents.relaxation.candidates import Language, variable
from agents.relaxation.problem import Problem

MAX_CONSTANTS = 32  # a type with more values holds entities rather than categories, and rules do not name them
MAX_VARIABLES = 20
EQUALS = "=/"  # x = "red" is matched as an atom of the relation "=/red"


class Literal(NamedTuple):
    relation: str
    variables: tuple[int, ...]


class Refinements(NamedTuple):
    literals: list[Literal]
    types: list[tuple[str, ...]]  # of all the variables, once the literal is added
    detached: list[int]  # how many new variables it links to the head alone
    atoms: np.ndarray  # the literals as `match_atoms` takes them
    old: np.ndarray  # a bit for each variable of the literal that was there before
    new: np.ndarray  # likewise for the others
    bound: np.ndarray  # likewise for those that it gives a value, which an inequality does not


class Sample:
    """Labelled tuples. A set of them is a row of words, with the positive ones in words of their own."""

    def __init__(self, database: Database, positive: Sequence[Row], negative: Sequence[Row]) -> None:
        self.positives, self.negatives = len(positive), len(negative)
        self.split = (len(positive) + 63) // 64
        self.words = self.split + (len(negative) + 63) // 64
        numbers = [*range(len(positive)), *range(64 * self.split, 64 * self.split + len(negative))]
        values = ([database.numbers[name] for name in row] for row in (*positive, *negative))
        self.table = np.array([[number, *row] for number, row in zip(numbers, values, strict=True)], np.int32)
        self.all_positives = np.packbits(np.arange(64 * self.split) < len(positive), bitorder="little").view(np.uint64)

    def positives_in(self, covers: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.bitwise_count(covers[..., : self.split] & among).sum(axis=-1, dtype=int)

    def negatives_in(self, covers: np.ndarray) -> np.ndarray:
        return np.bitwise_count(covers[..., self.split :]).sum(axis=-1, dtype=int)

    def correlation(self, covers: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Between each cover and the labels, with these positives and all the negatives weighing the same."""
        hits = self.positives_in(covers, among) / max(np.bitwise_count(among).sum(), 1)
        false = self.negatives_in(covers) / max(self.negatives, 1)
        return (hits - false) / np.sqrt((hits + false) * (2 - hits - false) + 0.01)


class Vocabulary:
    """The input relations and, with `comparisons`, inequalities and the constants of small types."""

    def __init__(self, problem: Problem, database: Database, target: str, comparisons: bool) -> None:
        self.problem, self.database, self.target, self.comparisons = problem, database, target, comparisons
        self.head_types = problem.columns[target]
        self.language = Language(problem, database.deadline)
        self.relations = [name for name, rows in problem.inputs.items() if rows and problem.columns[name]]
        self.constants = {
            kind: sorted(values)
            for kind, values in problem.domains.items()
            if comparisons and len(values) <= MAX_CONSTANTS
        }
        tables = {name: database.tables[name] for name in self.relations}
        for value in (value for values in self.constants.values() for value in values):
            tables[EQUALS + value] = np.array([[database.numbers[value]]])
        facts = database.gather({name: rows.shape[1] for name, rows in tables.items()} | {"!=": 2}, tables)
        self.store = make_store(facts, room=len(facts), linked=len(facts))
        self.refinements = cache(self.list_refinements)

    @property
    def values(self) -> int:
        return len(self.database.numbers)

    def literals(self, types: tuple[str, ...]) -> Iterator[tuple[Literal, tuple[str, ...]]]:
        """Each with the types of its new variables."""
        for name in self.relations:
            for kinds, variables in self.language.slots(name, list(types)):
                new = {number: kind for number, kind in zip(variables, kinds, strict=True) if number >= len(types)}
                yield Literal(name, variables), tuple(new.values())
        for number, kind in enumerate(types):
            for value in self.constants.get(kind, ()):
                yield Literal(EQUALS + value, (number,)), ()
        for left, right in combinations(range(len(types) * self.comparisons), 2):
            if types[left] == types[right]:
                yield Literal("!=", (left, right)), ()

    def list_refinements(self, types: tuple[str, ...], detached: int) -> Refinements:
        """The first atom of a component has a head variable, and each later one has another variable of it.

        A later atom may also bring in entities from the head alone, if the next one links them to the rest. To compare
        two pieces of one example, that takes far fewer bindings than reaching the second through a common value.
        """
        arity, linked = len(self.head_types), len(types) - detached
        links = range(arity if len(types) > arity else 0, linked)
        literals, after, now_detached = [], [], []
        for literal, new in self.literals(types):
            if len(types + new) > MAX_VARIABLES or self.problem.bias.single_types & set(new) & set(types):
                continue
            is_linked = any(number in links for number in literal.variables)
            if detached:
                allowed = is_linked and any(linked <= number < len(types) for number in literal.variables)
            else:
                has_entity = any(len(self.problem.domains[kind]) > MAX_CONSTANTS for kind in new)
                allowed = is_linked or (has_entity and min(literal.variables) < arity)
            if allowed:
                literals.append(literal)
                after.append(types + new)
                now_detached.append(0 if is_linked else len(new))
        masks = np.array([sum(1 << number for number in set(literal.variables)) for literal in literals], np.int64)
        old, binds = masks & (1 << len(types)) - 1, [literal.relation != "!=" for literal in literals]
        bound = masks * np.array(binds, int)
        return Refinements(literals, after, now_detached, self.encode(literals), old, masks ^ old, bound)

    def encode(self, literals: Sequence[Literal]) -> np.ndarray:
        atoms = np.zeros((len(literals), self.store.rows.shape[1]), np.int32)
        for atom, (name, variables) in zip(atoms, literals, strict=True):
            atom[: 1 + len(variables)] = self.database.relations[name], *(1 + number for number in variables)
        return atoms

    def rule(self, components: Iterable[tuple[Literal, ...]]) -> Rule:
        arity = len(self.head_types)
        fresh, body, unequal, equal = count(arity), [], [], []
        for component in components:
            numbers = defaultdict(fresh.__next__, {number: number for number in range(arity)})
            for name, variables in component:
                terms = tuple(variable(numbers[number]) for number in variables)
                if name == "!=":
                    unequal.append((terms[0], terms[1]))
                elif name.startswith(EQUALS):
                    equal.append((terms[0], Constant(name.removeprefix(EQUALS))))
                else:
                    body.append(Atom(name, terms))
        head = Atom(self.target, tuple(map(variable, range(arity))))
        return Rule(head, tuple(body), tuple(unequal), equal=tuple(equal)).without_equalities()
