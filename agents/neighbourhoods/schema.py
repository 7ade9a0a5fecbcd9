"""A machine's input and target predicates, in a form that carries over from one database to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from frgr_gym import InputError
from frgr_gym.facts import Fact, Facts

MAX_ARITY, MAX_RELATIONS = 3, 512
MAX_VALUES, MAX_CONSTANTS = 16, 32  # in one column, and in all
FACTS_A_VALUE = {True: 2, False: 10}  # that make a column categorical, by whether each entity has just one value


class Predicate(NamedTuple):
    """A relation's facts that repeat names in one way: (0, 0) is `likes(X, X)`.

    A machine's quantifiers skip tuples that repeat an object, so it is shown those as predicates of lower arity.
    """

    relation: str
    pattern: tuple[int, ...]

    @property
    def arity(self) -> int:
        return len(set(self.pattern))

    def name(self, variables: str) -> str:
        """With one letter for each of its distinct arguments."""
        letters = dict(zip(sorted(set(self.pattern)), variables, strict=True))
        return f"{self.relation}({', '.join(letters[first] for first in self.pattern)})"


def pattern_of(fact: Fact) -> tuple[int, ...]:
    """For each argument, where its name first occurs."""
    return tuple(map(fact.index, fact))


@dataclass(frozen=True)
class Schema:
    target: str
    arity: int
    predicates: list[Predicate]
    constants: list[str]  # values such as `female`, which the machine knows by name
    classes: list[str]  # those of them that only the target has
    roles: bool  # whether it is told in which places of which relations each entity occurs

    @classmethod
    def of(cls, inputs: Facts, target: str, labels: list[Fact], roles: bool) -> Self:
        if len(inputs) > MAX_RELATIONS:
            raise InputError(f"There are {len(inputs):,} relations, and the limit is {MAX_RELATIONS}. Keep fewer.")
        predicates = [
            Predicate(name, pattern) for name in inputs for pattern in sorted(set(map(pattern_of, inputs[name])))
        ]
        constants = _constants(inputs, labels)
        classes = [name for name in constants if name not in inputs.index]
        return cls(target, len(labels[0]), predicates, constants, classes, roles)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        predicates = [Predicate(relation, tuple(pattern)) for relation, pattern in saved["predicates"]]
        return cls(**{**saved, "predicates": predicates})

    @property
    def relations(self) -> dict[str, int]:
        """Each input relation's number of columns."""
        return {relation: len(pattern) for relation, pattern in self.predicates}


def _constants(inputs: Facts, labels: list[Fact]) -> list[str]:
    """The values of categorical columns: few names, much used, of which nothing else is said."""
    subjects = {fact[0] for facts in inputs.values() for fact in facts}
    classes = [values for values in _categories(labels) if values.isdisjoint(inputs.index)]
    attributes = [values for facts in inputs.values() for values in _categories(facts) if values.isdisjoint(subjects)]
    constants: set[str] = set()
    for values in [*classes, *sorted(attributes, key=len)]:
        if len(constants | values) <= MAX_CONSTANTS:
            constants |= values
    return sorted(constants)


def _categories(facts: list[Fact]) -> list[set[str]]:
    columns = [{fact[k] for fact in facts} for k in range(len(facts[0]) if facts else 0)]
    return [
        values
        for values in columns[1:]
        if len(values) <= MAX_VALUES and len(facts) >= FACTS_A_VALUE[len(columns[0]) == len(facts)] * len(values)
    ]
