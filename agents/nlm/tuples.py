"""How tuples of objects are numbered.

The tuples of one arity are grouped in *rows*, one for each set of objects. A row has a *cell* for each ordering of its
set, so that "permute, then apply a linear map" is one matrix product within the row. Rows are in colexicographic order:
those that use only the first n objects come first, and so the tables for n objects serve any smaller number too.

A row's *faces* are the rows, one arity down, that lack one of its objects. Consecutive rows mostly differ in their
smallest object alone, and so come in *runs* that share their first face.

A tuple with a repeated object never passes a reduction. Only the arities up to the highest output's have rows for them.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

Ordering = tuple[int, ...]

REPEATED = -1  # the cell's tuple has some object twice
DUPLICATE = -2  # and an earlier cell of its row is the same tuple


class Cells(NamedTuple):
    """The index tables of one arity, cell by cell."""

    objects: np.ndarray  # (cells, arity): the tuple
    faces: np.ndarray  # (cells, arity): the cell, one arity down, of the tuple without its k-th object
    targets: np.ndarray  # (cells,): the face that it is reduced into, or REPEATED or DUPLICATE


@functools.cache
def orderings(arity: int) -> tuple[Ordering, ...]:
    """A row's cells. Cells 2k and 2k + 1 are *twins*: they differ by swapping the set's two smallest objects."""
    if arity < 2:
        return (tuple(range(arity)),)
    firsts = [s for s in itertools.permutations(range(arity)) if s.index(0) < s.index(1)]
    return tuple(twin for s in firsts for twin in (s, tuple(1 - i if i < 2 else i for i in s)))


@functools.cache
def transpositions(arity: int, dropped: int | None = None) -> np.ndarray:
    """(orderings, orderings): under which of a unit's transpositions one cell of a row reads another.

    With `dropped`, the rows are one arity down: the entry is the transposition under which a tuple reads the expansion
    of the second cell, if the first cell is that tuple without its `dropped`-th object.
    """
    index = {axes: i for i, axes in enumerate(itertools.permutations(range(arity)))}
    if dropped is None:
        readers = read = list(orderings(arity))
    else:
        readers = [(*s[:dropped], arity - 1, *s[dropped:]) for s in orderings(arity - 1)]
        read = [(*s, arity - 1) for s in orderings(arity - 1)]
    return np.array([[index[tuple(u.index(i) for i in s)] for u in read] for s in readers])


def count_rows(n: int, arity: int, repeats: bool) -> int:
    return math.comb(n + arity - 1 if repeats and arity else n, arity)


def count_cells(n: int, arity: int, repeats: bool) -> int:
    return count_rows(n, arity, repeats) * math.factorial(arity)


def list_rows(n: int, arity: int, repeats: bool) -> np.ndarray:
    """(rows, arity): each row's objects, in rising order."""
    if arity == 0:
        return np.zeros((1, 0), np.int32)
    starts = np.array([count_rows(largest, arity, repeats) for largest in range(n + 1)])
    largest = np.repeat(np.arange(n, dtype=np.int32), np.diff(starts))
    others = list_rows(n, arity - 1, repeats)[np.arange(len(largest)) - starts[largest]]
    return np.column_stack([others, largest])


def find_rows(rows: np.ndarray, n: int, repeats: bool) -> np.ndarray:
    """The inverse of `list_rows`."""
    found = np.zeros(len(rows), np.int32)
    for k, column in enumerate(rows.T):
        found += np.array([count_rows(largest, k + 1, repeats) for largest in range(n)], np.int32)[column]
    return found


def list_faces(rows: np.ndarray, n: int, repeats_below: bool) -> np.ndarray:
    """(rows, arity): the row, one arity down, of the set without its j-th smallest object."""
    return np.column_stack([find_rows(np.delete(rows, j, axis=1), n, repeats_below) for j in range(rows.shape[1])])


@functools.cache
def face_orderings(arity: int) -> np.ndarray:
    """(orderings, arity): which cell of such a row a tuple becomes without its k-th object."""
    below = orderings(arity - 1)
    return np.array([[below.index(tuple(i - (i > j) for i in s if i != j)) for j in s] for s in orderings(arity)])


def have_repeats(rows: np.ndarray) -> np.ndarray:
    return (rows[:, :-1] == rows[:, 1:]).any(axis=1)


def list_cells(n: int, arity: int, repeats_up_to: int) -> Cells:
    if arity == 0:
        return Cells(np.zeros((1, 0), np.int32), np.zeros((1, 0), np.int32), np.zeros(1, np.int32))
    rows, orders = list_rows(n, arity, arity <= repeats_up_to), np.array(orderings(arity))
    faces = np.take(list_faces(rows, n, arity - 1 <= repeats_up_to) * math.factorial(arity - 1), orders, axis=1)
    faces += face_orderings(arity)

    targets = faces[:, :, -1].copy()
    targets[have_repeats(rows)] = REPEATED
    out_of_turn = np.diff(np.argsort(orders), axis=1) < 0
    targets[(rows[:, :-1] == rows[:, 1:]) @ out_of_turn.T] = DUPLICATE
    return Cells(np.take(rows, orders, axis=1).reshape(-1, arity), faces.reshape(-1, arity), targets.ravel())
