"""Orders a condition's literals into the steps of a join, by how many atoms each is expected to match."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from frgr_gym.pddl.domain import EQUALITY, Condition, Either, Literal, Schema
from frgr_gym.pddl.index import Index
from frgr_gym.pddl.joins import BASE, CLOSE, FALSE, KNOWN, OPEN, SCAN, TERMS, TRUE

# A literal that shares no variable with the steps so far multiplies their work, and its size in the initial state may
# be far below its size later.
UNCONNECTED = 8

Conjunct = tuple[Literal | Condition, frozenset[int]]  # a literal or an excluded condition, with its free variables


class Query(NamedTuple):
    """The tables that `joins.py` interprets."""

    steps: np.ndarray
    parts: np.ndarray


class Planner:
    """Makes the queries of one problem."""

    def __init__(self, index: Index) -> None:
        self.index, description = index, index.description
        self.schemas = description.domain.schemas
        self.width = TERMS + max(description.domain.atom_width - 1, 2)
        # By relation: how many atoms it has at first, and how many objects each argument can be.
        counts = np.bincount(description.init[:, 0], minlength=len(description.domain.predicates)).tolist()
        self.sizes = {
            number: (max(count, 1), [max(len(description.members(either)), 1) for either in arguments])
            for number, (count, arguments) in enumerate(
                zip(counts, description.domain.predicates.values(), strict=True)
            )
        }
        objects = max(len(description.objects), 1)
        self.sizes[EQUALITY] = (objects, [objects, objects])
        for either, number in index.type_relations.items():
            self.sizes[number] = (len(description.members(either)), [objects])

    def applicable(self, schemas: Iterable[int], known: int = 0, only_static: bool = False) -> Query:
        """A part for each independent piece of each precondition, once the first `known` parameters have values.

        Its MIDDLE column has the schema's arity.
        """
        steps: list[list[int]] = []
        parts = []
        for number in schemas:
            schema = self.schemas[number]
            conjuncts = [each for each in self._precondition(schema) if not only_static or self._is_static(each[0])]
            for piece in _independent(conjuncts, set(range(known))):
                first = len(steps)
                self._order(steps, piece, set(range(known)), schema.types)
                parts.append((number, first, schema.arity, len(steps)))
        return self._query(steps, parts)

    def extensions(self, length: int) -> Query:
        """Likewise, once the first parameters have values. The piece with the next parameter comes last."""
        steps: list[list[int]] = []
        parts = []
        for number, schema in enumerate(self.schemas):
            if schema.arity >= length:
                pieces = _independent(self._precondition(schema), set(range(length)))
                for piece in sorted(pieces, key=lambda piece: any(length in free for _, free in piece)):
                    first = len(steps)
                    middle = self._order(steps, piece, set(range(length)), schema.types, sought=length)
                    parts.append((number, first, middle, len(steps)))
        return self._query(steps, [*parts, (len(self.schemas), 0, 0, 0)])

    def successors(self) -> Query:
        """Each schema's precondition as one part, then a part for each of its effects."""
        steps: list[list[int]] = []
        parts = []
        for number, schema in enumerate(self.schemas):
            first = len(steps)
            self._order(steps, self._precondition(schema), set(range(schema.arity)), schema.types)
            parts.append((number, first, first, len(steps)))
            for condition, literals in schema.effects:
                first, known = len(steps), set(range(schema.arity))
                self._order(steps, self._conjuncts(condition, schema.types), known, schema.types)
                middle = len(steps)
                for literal in literals:
                    rotations = self.index.relations[literal.predicate].rotations
                    steps += [self._step(literal, rotation, known) for rotation in range(rotations)]
                parts.append((number, first, middle, len(steps)))
        return self._query(steps, [*parts, (len(self.schemas), 0, 0, 0)])

    def tests(self, conditions: Sequence[Condition], types: list[Either], known: int) -> Query:
        """A part for each condition, when the first `known` variables have values."""
        steps: list[list[int]] = []
        parts = []
        for condition in conditions:
            first = len(steps)
            self._order(steps, self._conjuncts(condition, types), set(range(known)), types)
            parts.append((0, first, first, len(steps)))
        return self._query(steps, parts)

    def _query(self, steps: list[list[int]], parts: list[tuple[int, int, int, int]]) -> Query:
        padded = [step + [0] * (self.width - len(step)) for step in steps]
        return Query(np.array(padded, np.int64).reshape(-1, self.width), np.array(parts, np.int64).reshape(-1, 4))

    def _is_static(self, conjunct: Literal | Condition) -> bool:
        predicates = {conjunct.predicate} if isinstance(conjunct, Literal) else conjunct.predicates()
        return not any(self.index.relations[predicate].fluent for predicate in predicates)

    def _precondition(self, schema: Schema) -> list[Conjunct]:
        condition = Condition(list(range(schema.arity)), schema.precondition.literals, schema.precondition.excluded)
        return self._conjuncts(condition, schema.types)

    def _conjuncts(self, condition: Condition, types: list[Either]) -> list[Conjunct]:
        """With a literal for each variable's type, so that every variable has one that can give it values."""
        typing = [Literal(self.index.type_relations[types[variable]], (variable,)) for variable in condition.variables]
        literals = dict.fromkeys(typing + condition.literals)
        return [
            *((literal, frozenset(term for term in literal.terms if term >= 0)) for literal in literals),
            *((inner, frozenset(inner.free_variables())) for inner in condition.excluded),
        ]

    def _order(
        self, steps: list[list[int]], pending: list[Conjunct], known: set[int], types: list[Either], sought: int = -1
    ) -> int:
        """Appends the steps. Returns where `sought` has got its value, or -1. Each test comes as early as it can."""
        middle = -1
        while True:
            for conjunct, free in pending:
                if free <= known and isinstance(conjunct, Literal):
                    steps.append(self._step(conjunct, 0, known))
                elif free <= known and isinstance(conjunct, Condition):
                    opening = len(steps)
                    steps.append([OPEN, 0])
                    self._order(steps, self._conjuncts(conjunct, types), set(known), types)
                    steps[opening][BASE] = len(steps)
                    steps.append([CLOSE, opening])
            pending = [(conjunct, free) for conjunct, free in pending if not free <= known]
            if not pending:
                return middle
            options = [
                (self._matches(conjunct, known), place, conjunct)
                for place, (conjunct, _) in enumerate(pending)
                if isinstance(conjunct, Literal) and not conjunct.negated
            ]
            _, place, literal = min(options)
            rotations = range(self.index.relations[literal.predicate].rotations)
            steps.append(max((self._step(literal, rotation, known) for rotation in rotations), key=_known_terms))
            free = pending.pop(place)[1]
            if sought in free and sought not in known:
                middle = len(steps)
            known |= free

    def _matches(self, literal: Literal, known: set[int]) -> float:
        count, choices = self.sizes[literal.predicate]
        given = [size for term, size in zip(literal.terms, choices, strict=True) if term < 0 or term in known]
        matches = float(count if given else count * UNCONNECTED)
        for size in given:
            matches /= size
        return matches

    def _step(self, literal: Literal, rotation: int, known: set[int]) -> list[int]:
        base, arity, _, fluent = self.index.relations[literal.predicate]
        terms = literal.terms[rotation:] + literal.terms[:rotation]
        new = [
            place for place, term in enumerate(terms) if term >= 0 and term not in known and term not in terms[:place]
        ]
        kind = SCAN if new else FALSE if literal.negated else TRUE
        base += rotation << self.index.digit * arity
        return [kind, base, fluent, arity, new[0] if new else arity, sum(1 << place for place in new), *terms]


def _known_terms(step: list[int]) -> int:
    return step[KNOWN]


def _independent(conjuncts: list[Conjunct], known: set[int]) -> list[list[Conjunct]]:
    """The conjuncts in groups that share no unknown variable. Those that have none come first, as one group."""
    tests = [conjunct for conjunct in conjuncts if conjunct[1] <= known]
    groups: list[frozenset[int]] = []
    for _, free in conjuncts:
        if unknown := free - known:
            joined = unknown.union(*(group for group in groups if group & unknown))
            groups = [*(group for group in groups if not group & unknown), joined]
    pieces = [[conjunct for conjunct in conjuncts if conjunct[1] & group] for group in sorted(groups, key=min)]
    return [tests, *pieces] if tests or not pieces else pieces
