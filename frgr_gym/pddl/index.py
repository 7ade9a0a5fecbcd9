"""Gives a problem's atoms their codes, and stores the static ones and the initial state."""

from typing import NamedTuple

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.pddl.description import Description
from frgr_gym.pddl.domain import EQUALITY, Either
from frgr_gym.pddl.store import CHECKSUM, DIGIT, GOAL_ATOM, HEADER, LIST, OBJECTS, UNMET, additions, atom_rows, changed
from frgr_gym.support.errors import InputError

MOST_CODES = 1 << 62
MOST_BITS = 1 << 30  # in a store's bit set


class Relation(NamedTuple):
    """A row of the store's table of relations."""

    base: int
    arity: int
    rotations: int
    fluent: bool


class Index:
    """The relations are the domain's predicates, then the types of the variables, and last of all equality."""

    def __init__(self, description: Description) -> None:
        self.description, domain = description, description.domain
        self.digit = max(len(description.objects) - 1, 1).bit_length()
        types = [either for schema in domain.schemas for either in schema.types] + description.goal_types
        self.type_relations: dict[Either, int] = {
            either: number for number, either in enumerate(dict.fromkeys(types), len(domain.predicates))
        }
        self.relations, list_starts = self._lay_out()
        table = np.array(self.relations, np.int64)
        self.predicates = table[: len(domain.predicates)]
        self.goals = self._goals()
        self.no_goals = self.goals[:0]
        members = {number: description.members(either) for either, number in self.type_relations.items()}
        members[EQUALITY] = np.arange(len(description.objects))
        built_in = _unary_rows(members, 3)
        built_in[:, 2] = built_in[:, 1]
        stores = []
        for fluent, goals in enumerate((self.no_goals, self.goals)):
            empty = np.zeros(list_starts[fluent], np.int64)
            empty[CHECKSUM], empty[OBJECTS] = description.checksum, len(description.objects)
            empty[DIGIT], empty[LIST], empty[UNMET] = self.digit, len(empty), len(goals) - goals[:, 1].sum()
            changes = np.concatenate(
                [additions(rows, table, fluent, self.digit) for rows in (description.init, built_in)]
            )
            changes.sort()
            stores.append(changed(empty, changes, goals))
        self.static, self.initial = stores

    def _lay_out(self) -> tuple[list[Relation], list[int]]:
        """The relations, and where the sorted list starts in the static store and in a state."""
        description, domain = self.description, self.description.domain
        effects = [effect for schema in domain.schemas for effect in schema.effects]
        conditions = [schema.precondition for schema in domain.schemas] + [effect.condition for effect in effects]
        searched = description.goal.predicates() if description.goal.excluded else set()
        searched.update(*(condition.predicates() for condition in conditions))
        # A goal's predicates count as fluent, so that a state alone says which goals are met.
        fluents = {literal.predicate for effect in effects for literal in effect.literals}
        fluents |= {literal.predicate for literal in description.goal.literals}
        arities = [*map(len, domain.predicates.values()), *[1] * len(self.type_relations), 2]
        relations: dict[int, Relation] = {}
        free = [64 * HEADER] * 2
        for listed in (False, True):
            list_starts = [-(-code // 64) for code in free]
            free = [64 * start for start in list_starts]
            for number, arity in enumerate(arities):
                if (arity > 1) == listed:
                    fluent = number in fluents
                    rotations = arity if listed and (number in searched or number == len(arities) - 1) else 1
                    relations[number] = Relation(free[fluent], arity, rotations, fluent)
                    free[fluent] += rotations << self.digit * arity
            if max(free) > (MOST_CODES if listed else MOST_BITS):
                raise InputError(
                    f"{description.file} is too large: with {len(description.objects):,} objects and up to "
                    f"{max(arities)} arguments to a predicate, its possible atoms cannot be numbered. Use fewer."
                )
        return [relations[number] for number in range(len(arities))], list_starts

    def _goals(self) -> np.ndarray:
        width, rows = self.description.domain.atom_width, set()
        for predicate, terms, negated in self.description.goal.literals:
            code = 0
            for term in terms:
                code = code << self.digit | ~term
            atom = (predicate, *[~term for term in terms], *[NO_OBJECT] * (width - 1 - len(terms)))
            rows.add((self.relations[predicate].base + code, negated, *atom))
        return np.array(sorted(rows), np.int64).reshape(-1, GOAL_ATOM + width)

    def static_atoms(self) -> np.ndarray:
        """The atoms that no action changes, with those of the types and the constants."""
        domain = self.description.domain
        members = [self.description.members((name,)) for name in list(domain.subtypes)[1:]]
        members += list(np.arange(len(domain.constants))[:, None])
        unary = _unary_rows(dict(enumerate(members, 3 * len(domain.predicates))), domain.atom_width)
        return atom_rows(self.static, self.predicates, 0, self.no_goals, unary).copy()


def _unary_rows(members: dict[int, np.ndarray], width: int) -> np.ndarray:
    rows = np.full((sum(map(len, members.values())), width), NO_OBJECT, np.int32)
    start = 0
    for relation, objects in members.items():
        rows[start : start + len(objects), 0], rows[start : start + len(objects), 1] = relation, objects
        start += len(objects)
    return rows
