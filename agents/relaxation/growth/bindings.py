"""Extending the bindings of a component by one atom.

A table of bindings has a row for each way in which the component holds: the example's number, then each variable's
value. Rows are sorted by example, and the positive examples come first.
"""

import numpy as np

from agents.datalog.join import UNEQUAL
from agents.datalog.store import NONE, Store, bucket, slot
from frgr_gym.support.compiled import inlined, lean_kernel

HUB_SHARE = 16  # one example may fill a sixteenth of a table, so that a hub leaves room for the others


@inlined
def first_match(store: Store, atom: np.ndarray, table: np.ndarray, row: int, key: np.ndarray) -> tuple[int, int]:
    """The first tuple to try, and the column whose index leads to the others, which is 0 if there are no others."""
    cursor, index, fewest, whole = NONE, 0, 1 << 30, True
    for column in range(1, len(key)):
        if atom[column] >= table.shape[1]:
            whole = False
        else:
            key[column] = table[row, atom[column]] if atom[column] else 0
    if atom[0] == UNEQUAL:
        return (0 if key[1] != key[2] else NONE), 0
    if whole:
        return store.slots[slot(store, key)], 0
    for column in range(1, len(key)):
        if 0 < atom[column] < table.shape[1]:
            place = bucket(store, atom[0], key[column])
            if store.newest[column, place, 1] < fewest:
                cursor, index, fewest = store.newest[column, place, 0], column, store.newest[column, place, 1]
    return cursor, index


@lean_kernel
def match_atoms(
    store: Store,
    table: np.ndarray,
    atoms: np.ndarray,
    positives: int,
    key: np.ndarray,
    covers: np.ndarray,
    extended: np.ndarray,
) -> tuple[int, int]:
    """Mark in `covers` the examples in which each atom can join the table. Returns the rows written, and the work.

    An atom is its relation, then each term's column of the table, padded with 0; a column past the table's is a new
    variable. If `extended` has rows, they receive the joined table, as far as they reach, and no example gets more
    than its share. If not, an atom that fails on every positive example is not tried on the negative ones.
    """
    known, written, work = table.shape[1], 0, 0
    for number in range(len(atoms)):
        atom, covered, limit = atoms[number], NONE, 0
        key[0] = atom[0]
        for row in range(len(table)):
            example = table[row, 0]
            if example >= positives and covered == NONE:
                break
            if example == covered and written >= limit:
                continue
            cursor, index = first_match(store, atom, table, row, key)
            work += 1
            while cursor != NONE:
                agrees = index == 0 or store.rows[cursor, 0] == atom[0]
                for column in range(1, len(key) if index else 0):
                    if atom[column] < known:
                        agrees &= store.rows[cursor, column] == key[column]
                    for earlier in range(1, column):
                        if atom[earlier] == atom[column]:
                            agrees &= store.rows[cursor, earlier] == store.rows[cursor, column]
                if agrees:
                    if example != covered:
                        covered, limit = example, written + len(extended) // HUB_SHARE
                    covers[number, example >> 6] |= np.uint64(1) << np.uint64(example & 63)
                    if written == limit:
                        break
                    if written == len(extended):
                        return written, work
                    for column in range(known):
                        extended[written, column] = table[row, column]
                    for column in range(1, len(key)):
                        if atom[column] >= known:
                            extended[written, atom[column]] = store.rows[cursor, column]
                    written += 1
                cursor = store.older[cursor, index] if index else NONE
                work += 1
    return written, work
