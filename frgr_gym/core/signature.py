"""What a network needs to know of a task, none of which depends on the number of objects."""

from dataclasses import dataclass
from typing import NamedTuple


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
