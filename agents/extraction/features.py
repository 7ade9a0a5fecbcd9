"""The language that programs are searched in: features of a state, literals on an action, and action rules."""

from collections.abc import Iterator
from typing import NamedTuple

ANY_OBJECT = -1

# An operator's arity (None: that of its first part) and what it adds to the sizes of its parts.
# C is a unary feature, and R and S are binary ones.
OPERATORS: dict[str, tuple[int | None, int]] = {
    "not": (None, 0),
    "and": (None, 1),
    "or": (None, 1),
    "any": (0, 1),  # C holds of some object
    "some": (1, 1),  # R(X, Y) for some Y
    "other": (1, 1),  # for some Y other than X
    "two": (1, 2),  # for at least two
    "three": (1, 2),
    "exists": (1, 1),  # R(X, Y) and C(Y) for some Y
    "extreme": (1, 1),  # C(X), and no Y has R(X, Y) and C(Y): an argmin, if R is an order
    "reaches": (1, 1),  # zero or more steps along R lead from X to a C
    "diagonal": (1, 1),
    "inverse": (2, 0),
    "compose": (2, 1),
    "square": (2, 1),
    "cover": (2, 1),  # R, but not in two steps: the successor, if R is an order
    "closure": (2, 1),
    "nearer": (2, 4),  # fewer steps along R lead to a C from X than from Y. It takes four rules
}


class Primitive(NamedTuple):
    """A relation that the task gives, seen from up to two things."""

    relation: str
    columns: tuple[int, ...]  # for each, the feature's argument that stands there, or ANY_OBJECT
    worlds: tuple[int, ...]  # for each, the world whose object of that thing is meant

    @property
    def arity(self) -> int:
        return 1 + max(self.columns, default=ANY_OBJECT)


class Feature(NamedTuple):
    """A nullary, unary or binary relation on the things of any state."""

    operator: str  # "given" for a primitive
    parts: tuple[Feature, ...]
    arity: int
    size: int
    primitive: Primitive | None = None

    def subfeatures(self) -> Iterator[Feature]:
        for part in self.parts:
            yield from part.subfeatures()
        yield self


def given(primitive: Primitive) -> Feature:
    return Feature("given", (), primitive.arity, 1, primitive)


def build(operator: str, *parts: Feature) -> Feature:
    if operator in ("not", "inverse") and parts[0].operator == operator:
        return parts[0].parts[0]
    arity, size = OPERATORS[operator]
    return Feature(operator, parts, parts[0].arity if arity is None else arity, size + sum(p.size for p in parts))


EQUAL = Feature("equal", (), 2, 1)


class Literal(NamedTuple):
    feature: Feature
    arguments: tuple[int, ...]  # which of the action's things it is about
    negated: bool = False


class ActionRule(NamedTuple):
    """Selects the legal actions of a schema, or the atoms of a target, of which every literal holds."""

    schema: int
    literals: tuple[Literal, ...] = ()

    @property
    def size(self) -> int:
        return 1 + sum(literal.feature.size for literal in self.literals)

    def without(self, place: int) -> ActionRule:
        return ActionRule(self.schema, self.literals[:place] + self.literals[place + 1 :])


Rules = tuple[ActionRule, ...]  # in a sequential task, the first that selects any action decides


def size_of(rules: Rules) -> int:
    return sum(rule.size for rule in rules)


def with_rule(rules: Rules, place: int, *replacement: ActionRule) -> Rules:
    return (*rules[:place], *replacement, *rules[place + 1 :])


def simplifications(rules: Rules) -> Iterator[Rules]:
    """The lists that lack one rule, and then those that lack one literal."""
    for place in range(len(rules)):
        yield with_rule(rules, place)
    for place, rule in enumerate(rules):
        for literal in range(len(rule.literals)):
            yield with_rule(rules, place, rule.without(literal))


def parts_of(rules: Rules) -> list[Feature]:
    """Every feature that the rules are made of."""
    literals = (literal for rule in rules for literal in rule.literals)
    return list(dict.fromkeys(part for literal in literals for part in literal.feature.subfeatures()))
