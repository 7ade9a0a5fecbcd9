"""Rules and programs as plain, hashable values."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

WILDCARD = re.compile(r"_(\d+_)?")  # the parser numbers each `_`, so that no two are the same variable


class Constant(NamedTuple):
    value: str


Term = str | Constant  # a bare string is a variable
Pair = tuple[Term, Term]
Row = tuple[str, ...]
Facts = Mapping[str, Collection[Row]]


class Atom(NamedTuple):
    relation: str
    terms: tuple[Term, ...]


def is_wildcard(term: Term) -> bool:
    return isinstance(term, str) and WILDCARD.fullmatch(term) is not None


class Rule(NamedTuple):
    """The head holds wherever every atom of `body` does, no `negated` atom does, and the pairs compare as named."""

    head: Atom
    body: tuple[Atom, ...]
    unequal: tuple[Pair, ...] = ()
    negated: tuple[Atom, ...] = ()
    equal: tuple[Pair, ...] = ()

    @property
    def size(self) -> int:
        return len(self.body) + len(self.unequal) + len(self.negated) + len(self.equal)

    @property
    def atoms(self) -> tuple[Atom, ...]:
        return (self.head, *self.body, *self.negated)

    def unsafe_variables(self) -> list[str]:
        """The variables to which neither a positive atom of the body nor an equality gives a value."""
        bound = {term for atom in self.body for term in atom.terms}
        for pair in self.equal * len(self.equal):
            if any(term in bound or isinstance(term, Constant) for term in pair):
                bound.update(pair)
        needed = sum(self.unequal + self.equal, self.head.terms)
        for atom in self.negated:
            needed += tuple(term for term in atom.terms if not is_wildcard(term))
        return [term for term in needed if term not in bound and isinstance(term, str)]

    def substituted(self, values: Mapping[Term, Term]) -> Rule:
        def of_atoms(atoms: tuple[Atom, ...]) -> tuple[Atom, ...]:
            return tuple(Atom(name, tuple(values.get(term, term) for term in terms)) for name, terms in atoms)

        def of_pairs(pairs: tuple[Pair, ...]) -> tuple[Pair, ...]:
            return tuple((values.get(left, left), values.get(right, right)) for left, right in pairs)

        (head,) = of_atoms((self.head,))
        return Rule(head, of_atoms(self.body), of_pairs(self.unequal), of_atoms(self.negated), of_pairs(self.equal))

    def without_equalities(self) -> Rule:
        """The same rule, with one term of each equality put for the other."""
        rule = self
        while rule.equal:
            (left, right), rule = rule.equal[0], rule._replace(equal=rule.equal[1:])
            if isinstance(left, str) or isinstance(right, str):
                rule = rule.substituted({right: left} if isinstance(right, str) else {left: right})
            elif left != right:  # two constants that differ: the rule never applies
                rule = rule._replace(unequal=(*rule.unequal, (left, left)))
        return rule


@dataclass
class Program:
    """Rules with their declarations. `Program(rules)` is enough: the printer works out the rest."""

    rules: list[Rule]
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the type of each column, by relation
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict, compare=False)  # where a file first names each relation
    parameters: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)  # by "input" or "output", and name
