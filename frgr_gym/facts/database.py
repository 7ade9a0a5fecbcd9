"""Relations over named entities."""

from __future__ import annotations  # or `inspect.signature` would look for DataFrame

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from frgr_gym.facts import headers
from frgr_gym.facts.values import Fact, as_relations
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import suggest

if TYPE_CHECKING:
    from pandas import DataFrame


class Facts(Mapping[str, list[Fact]]):
    """Each relation's distinct tuples of names. All is sorted, so the order of a file's rows changes no result."""

    def __init__(self, relations: Mapping[str, Iterable[Any]] | DataFrame) -> None:
        """From each relation's tuples, or from a DataFrame of triples. Numbers become names, as they do in a file."""
        checked = relations if isinstance(relations, Facts) else self.of_names(as_relations("The DataFrame", relations))
        self._relations: dict[str, list[Fact]] = checked._relations

    @classmethod
    def of_names(cls, relations: Mapping[str, Iterable[Fact]]) -> Self:
        """From tuples that a reader has checked already."""
        facts = cls.__new__(cls)
        facts._relations = {name: sorted(dict.fromkeys(relations[name])) for name in sorted(relations)}
        return facts

    def __getitem__(self, relation: str) -> list[Fact]:
        return self._relations[relation]

    def __iter__(self) -> Iterator[str]:
        return iter(self._relations)

    def __len__(self) -> int:
        return len(self._relations)

    def __repr__(self) -> str:
        return f"<{self.size:,} facts of {len(self):,} relations over {len(self.entities):,} entities>"

    def __or__(self, other: Facts) -> Facts:
        return Facts.of_names({name: chain(self.get(name, ()), other.get(name, ())) for name in {*self, *other}})

    def __sub__(self, other: Facts) -> Facts:
        return Facts.of_names({name: set(facts).difference(other.get(name, ())) for name, facts in self.items()})

    @property
    def size(self) -> int:
        """The number of facts."""
        return sum(map(len, self.values()))

    @cached_property
    def entities(self) -> list[str]:
        """Every name that occurs in a fact, sorted."""
        return sorted(set(chain.from_iterable(chain.from_iterable(self.values()))))

    @cached_property
    def index(self) -> dict[str, int]:
        """Each entity's place in `entities`."""
        return {name: place for place, name in enumerate(self.entities)}

    def arity(self, relation: str) -> int:
        """The relation's number of columns; 0 when it has no facts to tell by."""
        return len(self[relation][0]) if self[relation] else 0

    def array(self, relation: str, index: Mapping[str, int] | None = None) -> np.ndarray:
        """The relation as (facts, arity) entity numbers, by this database's `index` unless another is given."""
        index = self.index if index is None else index
        numbers = np.array([index[name] for fact in self[relation] for name in fact], dtype=np.int64)
        return numbers.reshape(len(self[relation]), self.arity(relation))

    def to_frame(self, relation: str | None = None) -> DataFrame:
        """One relation under the columns arg1, arg2, …; or all of them under head, relation and tail."""
        import pandas as pd

        if relation is None:
            return pd.DataFrame(self.triples(), columns=headers.TRIPLE, dtype=str)
        if relation not in self:
            raise not_found("relation", relation, self)
        return pd.DataFrame(self[relation], columns=headers.numbered(self.arity(relation)), dtype=str)

    def triples(self) -> list[Fact]:
        if others := [name for name in self if self.arity(name) not in (0, 2)]:
            raise InputError(f"Triples cannot hold {others[0]!r}, which is not binary. Keep each relation apart.")
        return [(head, name, tail) for name, facts in self.items() for head, tail in facts]

    def require(self, relation: str) -> list[Fact]:
        """The facts of a relation that the user named, or an error that lists the near matches."""
        if relation not in self:
            raise not_found("relation", relation, self)
        if not self[relation]:
            raise InputError(f"The relation {relation!r} has no facts. Add some, or name another relation.")
        return self[relation]

    def without(self, *relations: str) -> Facts:
        """The other relations. Entities that only the dropped ones mention go with them."""
        for relation in relations:
            if relation not in self:
                raise not_found("relation", relation, self)
        return Facts.of_names({name: facts for name, facts in self.items() if name not in relations})


def not_found(kind: str, name: str, known: Collection[str]) -> InputError:
    """The error for a misspelt relation or entity."""
    return InputError(f"There is no {kind} {name!r}. {suggest(name, known, repr)}")


def split_entities(count: int, seed: int, held_out: float = 0.2) -> tuple[np.ndarray, np.ndarray]:
    """The sorted numbers of the training entities and of the held-out ones; neither is empty."""
    if not 0 < held_out < 1:
        raise InputError(f"The held-out share must lie between 0 and 1, but it is {held_out}.")
    if count < 2:
        raise InputError(f"Holding entities out takes at least 2 of them, but the facts name {count}.")
    order = np.random.default_rng(seed).permutation(count)
    cut = min(max(round(count * held_out), 1), count - 1)
    return np.sort(order[cut:]), np.sort(order[:cut])
