"""Rules and programs as plain, hashable values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Constant(NamedTuple):
    value: str


Term = str | Constant  # a bare string is a variable
Row = tuple[str, ...]
Facts = Mapping[str, Collection[Row]]


class Atom(NamedTuple):
    relation: str
    terms: tuple[Term, ...]


class Rule(NamedTuple):
    """The head holds wherever every atom of the body does and the two terms of each `unequal` pair differ."""

    head: Atom
    body: tuple[Atom, ...]
    unequal: tuple[tuple[Term, Term], ...] = ()

    @property
    def size(self) -> int:
        return len(self.body) + len(self.unequal)

    def unsafe_variables(self) -> list[str]:
        """The variables to which no atom of the body gives a value."""
        bound = {term for atom in self.body for term in atom.terms}
        needed = sum(self.unequal, self.head.terms)
        return [term for term in needed if term not in bound and isinstance(term, str)]


@dataclass
class Program:
    """Rules with their declarations. `Program(rules)` is enough: the printer works out the rest."""

    rules: list[Rule]
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the type of each column, by relation
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict, compare=False)  # where a file first names each relation
