"""What a network needs to know of a task, none of which depends on the number of objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

ARITY = {"nullary": 0, "unary": 1, "binary": 2, "ternary": 3}  # the keys of a dense observation
OBJECT = "object"  # the type that every object has


class Symbol(NamedTuple):
    """A predicate or an action schema, with the type of each argument."""

    name: str
    types: tuple[str, ...] = ()

    @property
    def arity(self) -> int:
        return len(self.types)


@dataclass(frozen=True)
class Signature:
    """A task's vocabulary. Every type but "object" is also one of the unary predicates, so atoms say all of a state."""

    predicates: tuple[Symbol, ...]
    schemas: tuple[Symbol, ...]  # of the actions or, in a one-step task, of the target's atoms
    types: tuple[str, ...] = ()
    worlds: int = 1  # actions name m things, and atoms show thing i as the objects i, m + i, …

    @classmethod
    def of(cls, predicates: Mapping[str, Sequence[str]], schemas: Mapping[str, Sequence[str]], worlds: int = 1) -> Self:
        """From the channel names by the keys of ARITY, and each schema's argument types."""
        untyped = tuple(Symbol(name, (OBJECT,) * ARITY[key]) for key, names in predicates.items() for name in names)
        types = dict.fromkeys(kind for kinds in schemas.values() for kind in kinds if kind != OBJECT)
        return cls(untyped, tuple(Symbol(name, tuple(kinds)) for name, kinds in schemas.items()), tuple(types), worlds)

    @cached_property
    def by_arity(self) -> dict[int, tuple[str, ...]]:
        """The predicates' names, in the order of a dense tensor's channels. An arity that has none is absent."""
        arities = dict.fromkeys(predicate.arity for predicate in self.predicates)
        return {r: tuple(predicate.name for predicate in self.predicates if predicate.arity == r) for r in arities}

    def action_count(self, things: int) -> int:
        """The number of flat actions: a block of things**arity for each schema, one after another."""
        return sum(things**schema.arity for schema in self.schemas)

    def to_json(self) -> dict[str, Any]:
        predicates, schemas = (
            [[name, list(types)] for name, types in part] for part in (self.predicates, self.schemas)
        )
        return {"predicates": predicates, "schemas": schemas, "types": list(self.types), "worlds": self.worlds}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        predicates, schemas = (
            tuple(Symbol(name, tuple(types)) for name, types in data[part]) for part in ("predicates", "schemas")
        )
        return cls(predicates, schemas, tuple(data["types"]), data["worlds"])
