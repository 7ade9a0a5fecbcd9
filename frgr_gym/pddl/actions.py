"""A ground action, and the lazy sequence of those that are applicable in a state."""

import operator
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple, overload

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.pddl.joins import MOST_CELLS, combinations
from frgr_gym.support.checks import integer
from frgr_gym.support.errors import InputError

_CHUNK = 4096  # how many actions an iterator makes at a time


class Names(NamedTuple):
    """What a problem's actions need to know of it."""

    schemas: tuple[str, ...]
    objects: tuple[str, ...]
    width: int  # of an action's row


class Action:
    """A schema with an object for each parameter. `str(action)` is its line in a plan."""

    __slots__ = ("_names", "_row")

    def __init__(self, names: Names, row: np.ndarray) -> None:
        self._names, self._row = names, row  # (1, width) int32

    @property
    def schema(self) -> int:
        """Its place in `signature.schemas`."""
        return self._row.item(0)

    @property
    def objects(self) -> tuple[int, ...]:
        """Their places in `problem.objects`."""
        return tuple([number for number in self._row.tolist()[0][1:] if number != NO_OBJECT])

    def __str__(self) -> str:
        names = self._names
        return f"({' '.join([names.schemas[self.schema], *[names.objects[number] for number in self.objects]])})"

    def __repr__(self) -> str:
        return f"<Action {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Action) and self._row.tobytes() == other._row.tobytes() and self._names == other._names

    def __hash__(self) -> int:
        return hash(self._row.tobytes())


class Actions(Sequence[Action]):
    """Applicable actions, in the order of their schemas.

    The independent pieces of a precondition are solved apart and combined on demand, so the length and any one action
    cost little even where there are millions.
    """

    __slots__ = ("_length", "_names", "_parts", "_table")

    def __init__(self, names: Names, parts: int, table: np.ndarray, length: int) -> None:
        self._names, self._parts, self._table, self._length = names, parts, table, length

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, place: int) -> Action: ...
    @overload
    def __getitem__(self, place: slice) -> list[Action]: ...
    def __getitem__(self, place: Any) -> Action | list[Action]:
        if type(place) is not int or not 0 <= place < self._length:
            if isinstance(place, slice):
                return [self[each] for each in range(self._length)[place]]
            if not -self._length <= operator.index(place) < self._length:
                raise IndexError(f"There is no action {place} among {self._length:,} applicable ones.")
            place = int(place) % self._length
        names = self._names
        return Action(names, combinations(self._table, self._parts, names.width, place, place + 1))

    def __iter__(self) -> Iterator[Action]:
        return chain.from_iterable(map(self._chunk, range(0, self._length, _CHUNK)))

    def _chunk(self, start: int) -> Iterator[Action]:
        rows = combinations(self._table, self._parts, self._names.width, start, min(start + _CHUNK, self._length))
        return map(Action, repeat(self._names, len(rows)), rows[:, None], strict=True)

    def __repr__(self) -> str:
        return f"<Actions {', '.join(map(str, self[:5]))}{', …' * (self._length > 5)}: {self._length:,} in all>"

    def rows(self, most: int | None = None) -> np.ndarray:
        """As the int32 rows of `AtomBatch.actions`: all of them, or up to `most` in runs that are evenly spaced."""
        if most is not None and self._length > most:
            width = self._names.width
            run = min(integer("The number of rows", most, 1, MOST_CELLS // width), _CHUNK)
            starts = [self._length * i // (most // run) for i in range(most // run)]
            return np.concatenate([combinations(self._table, self._parts, width, at, at + run) for at in starts])
        if self._length * self._names.width > MOST_CELLS:
            raise InputError(
                f"{self._length:,} applicable actions are too many for one array. "
                "Index them one at a time, or choose them argument by argument."
            )
        return combinations(self._table, self._parts, self._names.width, 0, self._length)
