"""A set of atoms as one int64 array: a header, a bit set, and a sorted list.

An atom's code is its relation's base plus its objects, packed as digits of `store[DIGIT]` bits. Atoms of arity 0 and 1
have low codes, and are bits. The codes of the others are listed, once for each rotation of their arguments, so that
the atoms with any given object in any given place are a range of the list.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.support.compiled import inlined, kernel

# The header: the set's hash, how many goal literals it does not meet, how many codes it holds, the checksum of its
# problem, the number of objects, the bits in a digit, and where the sorted list starts.
HASH, UNMET, SIZE, CHECKSUM, OBJECTS, DIGIT, LIST, HEADER = range(8)

# The columns of the table of relations. The rotations of a relation follow each other from its base.
BASE, ARITY, ROTATIONS, FLUENT = range(4)

# The columns of the table of goal literals, which is sorted by code. The atom's row starts at GOAL_ATOM.
GOAL_CODE, GOAL_NEGATED, GOAL_ATOM = range(3)


@inlined
def first_from(array: np.ndarray, low: int, code: int) -> int:
    """The first place from `low` on that holds `code` or more."""
    size = len(array) - low
    while size > 0:
        half = size >> 1
        below = array[np.uint64(low + half)] < code
        low = low + size - half if below else low
        size = half
    return low


@inlined
def holds(store: np.ndarray, code: int) -> bool:
    if code >> 6 < store[LIST]:
        return (store[code >> 6] >> (code & 63)) & 1 == 1
    place = first_from(store, store[LIST], code)
    return place < len(store) and store[place] == code


@inlined
def next_bit(store: np.ndarray, code: int, limit: int) -> int:
    """The first code from `code` on whose bit is set; `limit` or more if there is none below it."""
    while code < limit:
        word = store[code >> 6] >> (code & 63)
        if word != 0:
            return code + trailing_zeros(word)  # type: ignore[call-arg]
        code = (code | 63) + 1
    return code


@inlined
def _scrambled(code: int) -> int:
    """The finaliser of SplitMix64."""
    x = np.uint64(code) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    for i in range(count):  # unsigned places spare the test for negative ones, so that the loop is vectorised
        target[np.uint64(at + i)] = source[np.uint64(start + i)]


@kernel
def changed(store: np.ndarray, changes: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """A new store. `changes` is sorted, and holds 2 × code to delete and 2 × code + 1 to add; adding wins."""
    count, length = 0, len(store)
    for i in range(len(changes)):
        code, adds = changes[i] >> 1, changes[i] & 1
        if (i + 1 == len(changes) or changes[i + 1] >> 1 != code) and holds(store, code) != (adds == 1):
            changes[count] = changes[i]
            count += 1
            if code >> 6 >= store[LIST]:
                length += 2 * adds - 1
    new = np.empty(length, np.int64)
    read = written = store[LIST]
    _copy(store, 0, new, 0, read)
    goal_codes = goals[:, GOAL_CODE]
    for i in range(count):
        code, adds = changes[i] >> 1, changes[i] & 1
        new[HASH] ^= _scrambled(code)
        new[SIZE] += 2 * adds - 1
        goal = first_from(goal_codes, 0, code)
        while goal < len(goals) and goal_codes[goal] == code:
            new[UNMET] += 1 if goals[goal, GOAL_NEGATED] == adds else -1
            goal += 1
        if code >> 6 < store[LIST]:
            new[code >> 6] ^= 1 << (code & 63)
            continue
        kept = first_from(store, read, code) - read
        _copy(store, read, new, written, kept)
        read, written = read + kept + 1 - adds, written + kept + adds
        if adds:
            new[written - 1] = code
    _copy(store, read, new, written, len(store) - read)
    return new


@kernel
def additions(rows: np.ndarray, relations: np.ndarray, fluent: int, digit: int) -> np.ndarray:
    """The changes, unsorted, that add those of the atoms that are fluent, or those that are static."""
    count = 0
    for relation in rows[:, 0]:
        count += relations[relation, ROTATIONS] * (relations[relation, FLUENT] == fluent)
    changes = np.empty(count, np.int64)
    count = 0
    for row in range(len(rows)):
        relation = rows[row, 0]
        arity = relations[relation, ARITY]
        for rotation in range(relations[relation, ROTATIONS] * (relations[relation, FLUENT] == fluent)):
            code = rotation
            for place in range(rotation, rotation + arity):
                code = code << digit | rows[row, 1 + (place if place < arity else place - arity)]
            changes[count] = 2 * (relations[relation, BASE] + code) + 1
            count += 1
    return changes


@kernel
def atom_rows(
    store: np.ndarray, relations: np.ndarray, fluent: int, goals: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """The rows `first`, then the store's atoms by predicate and objects, then an atom for each goal literal."""
    width, digit = first.shape[1], store[DIGIT]
    rows = np.empty((len(first) + store[SIZE] + len(goals), width), np.int32)
    _copy(first.reshape(-1), 0, rows.reshape(-1), 0, first.size)
    count = len(first)
    for predicate in range(len(relations)):
        if relations[predicate, FLUENT] != fluent:
            continue
        base, arity = relations[predicate, BASE], relations[predicate, ARITY]
        limit = base + (1 << digit * arity)
        cursor = base if arity < 2 else first_from(store, store[LIST], base)
        while True:
            if arity < 2:
                code = cursor = next_bit(store, cursor, limit)
            else:
                code = store[cursor] if cursor < len(store) else limit
            if code >= limit:
                break
            rows[count, 0] = predicate
            for place in range(1, width):
                known = place <= arity
                rows[count, place] = (code - base) >> digit * (arity - place) & (1 << digit) - 1 if known else NO_OBJECT
            count, cursor = count + 1, cursor + 1
    for goal in range(len(goals)):
        unmet = holds(store, goals[goal, GOAL_CODE]) == (goals[goal, GOAL_NEGATED] == 1)
        rows[count, 0] = len(relations) + 2 * goals[goal, GOAL_ATOM] + unmet
        for place in range(1, width):
            rows[count, place] = goals[goal, GOAL_ATOM + place]
        count += 1
    return rows[:count]
