"""Tuples of integers in flat arrays, with a hash set over whole tuples and a hash index on every column."""

from typing import NamedTuple

import numpy as np

from frgr_gym.support.compiled import lean_kernel

NONE = -1


class Store(NamedTuple):
    """A tuple's id is its place in `rows`. Column 0 holds its relation, so a relation is just one more index."""

    rows: np.ndarray  # (capacity, width), padded with zeros
    used: np.ndarray  # (1,) rows in use
    slots: np.ndarray  # (2 capacity,) ids, by open addressing
    newest: np.ndarray  # (width, capacity, 2): for a column and bucket, the last id linked and how many are
    older: np.ndarray  # (capacity, width): the id linked before this one in the same bucket


def make_store(rows: np.ndarray, room: int, linked: int) -> Store:
    """A store of these rows, without repeats, with room for more. The first `linked` are in the column indexes."""
    capacity, width = 1 << (len(rows) + room).bit_length(), rows.shape[1]
    store = Store(
        np.empty((capacity, width), np.int32),
        np.zeros(1, np.int64),
        np.full(2 * capacity, NONE, np.int32),
        np.full((width, capacity, 2), NONE, np.int32),
        np.empty((capacity, width), np.int32),
    )
    fill(store, rows, linked)
    return store


@lean_kernel
def bucket(store: Store, relation: int, value: int) -> int:
    return ((relation * 0x2545F491 + value) * 0x1E3779B97F4A7C15 >> 32) & (len(store.rows) - 1)


@lean_kernel
def slot(store: Store, row: np.ndarray) -> int:
    """The place of the row's id in `slots`, or the empty place where it belongs."""
    code = 0
    for column in range(len(row)):
        code = (code + (code >> 29) + row[column]) * 0x1E3779B97F4A7C15
    place = code >> 32
    while True:
        place &= len(store.slots) - 1
        found = store.slots[place]
        if found == NONE:
            return place
        difference = 0
        for column in range(len(row)):
            difference |= store.rows[found, column] ^ row[column]
        if difference == 0:
            return place
        place += 1


@lean_kernel
def add(store: Store, row: np.ndarray) -> int:
    """The row's id, new if need be; NONE if the store is full."""
    place = slot(store, row)
    if store.slots[place] == NONE and store.used[0] < len(store.rows):
        for column in range(len(row)):
            store.rows[store.used[0], column] = row[column]
        store.slots[place] = store.used[0]
        store.used[0] += 1
    return store.slots[place]


@lean_kernel
def link(store: Store, start: int, stop: int) -> None:
    """Enter a range of ids in the column indexes, where joins can find them."""
    for tuple_id in range(start, stop):
        for column in range(store.rows.shape[1]):
            place = bucket(store, store.rows[tuple_id, 0], store.rows[tuple_id, column])
            store.older[tuple_id, column] = store.newest[column, place, 0]
            store.newest[column, place, 0] = tuple_id
            store.newest[column, place, 1] = max(store.newest[column, place, 1], 0) + 1


@lean_kernel
def fill(store: Store, rows: np.ndarray, linked: int) -> None:
    for index in range(len(rows)):
        add(store, rows[index])
    link(store, 0, min(linked, store.used[0]))
