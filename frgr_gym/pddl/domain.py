"""A domain once it is read: its types, predicates and action schemas, with names replaced by numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from frgr_gym.core.signature import Signature, Symbol

Either = tuple[str, ...]  # the types of which an object must have one; nearly always there is just one
Terms = tuple[int, ...]  # a term is a variable's number, or ~ an object's number

EQUALITY = -1  # in the place of a predicate's number


class Literal(NamedTuple):
    predicate: int
    terms: Terms
    negated: bool = False


@dataclass
class Condition:
    """Holds if its variables have values under which all the literals hold, and none of the `excluded` conditions.

    Every formula has this form: (or a b) excludes (and (not a) (not b)), and (forall (?x) a) excludes an ?x without a.
    """

    variables: list[int] = field(default_factory=list)
    literals: list[Literal] = field(default_factory=list)
    excluded: list[Condition] = field(default_factory=list)

    def free_variables(self) -> set[int]:
        used = {term for literal in self.literals for term in literal.terms if term >= 0}
        return used.union(*(inner.free_variables() for inner in self.excluded)) - set(self.variables)

    def predicates(self) -> set[int]:
        return {literal.predicate for literal in self.literals}.union(*(inner.predicates() for inner in self.excluded))


class Effect(NamedTuple):
    """Literals that come to hold, for all values of the condition's variables that satisfy it."""

    condition: Condition
    literals: list[Literal]


class Schema(NamedTuple):
    name: str
    arity: int
    types: list[Either]  # of its variables: the parameters, then the quantified ones
    precondition: Condition
    effects: list[Effect]
    costs: list[float | tuple[str, Terms]]  # the summands: numbers, and functions with their arguments


@dataclass(repr=False, eq=False)
class Domain:
    """What `read_domain` returns. All names are in lower case."""

    name: str
    checksum: int  # of its text
    subtypes: dict[str, set[str]] = field(default_factory=dict)  # each type's, itself included; "object" is first
    constants: dict[str, str] = field(default_factory=dict)  # with their types; they are a problem's first objects
    predicates: dict[str, tuple[Either, ...]] = field(default_factory=dict)
    functions: dict[str, tuple[Either, ...]] = field(default_factory=dict)
    schemas: list[Schema] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Domain {self.name}>"

    def below(self, either: Either) -> set[str]:
        """The types whose objects belong to `either`."""
        if len(either) == 1:
            return self.subtypes[either[0]]
        return set().union(*(self.subtypes[name] for name in either))

    @cached_property
    def atom_width(self) -> int:
        """The length of an atom's row: one more than the highest arity in the signature."""
        return 1 + max([int(len(self.subtypes) > 1 or bool(self.constants)), *map(len, self.predicates.values())])

    @cached_property
    def action_width(self) -> int:
        return 1 + max((schema.arity for schema in self.schemas), default=0)

    @cached_property
    def signature(self) -> Signature:
        """The domain's P predicates; at P + 2i and P + 2i + 1, the goals on predicate i that are met and unmet; then
        the types and the constants. A negative goal is told by its atom, which is false when the goal is met.
        """

        def symbol(name: str, arguments: tuple[Either, ...] | list[Either]) -> Symbol:
            return Symbol(name, tuple(either[0] if len(either) == 1 else "object" for either in arguments))

        own = [symbol(name, arguments) for name, arguments in self.predicates.items()]
        goals = [Symbol(f"goal-{status}:{name}", types) for name, types in own for status in ("met", "unmet")]
        types = list(self.subtypes)[1:]
        unary = [f"type:{name}" if name in self.predicates else name for name in types]
        unary += [f"constant:{name}" for name in self.constants]
        return Signature(
            predicates=(*own, *goals, *(Symbol(name, ("object",)) for name in unary)),
            schemas=tuple(symbol(schema.name, schema.types[: schema.arity]) for schema in self.schemas),
            types=tuple(types),
        )
