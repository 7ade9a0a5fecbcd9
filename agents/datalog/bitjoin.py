"""The join on bit matrices, for relations of at most two columns over a few thousand objects.

It binds one variable at a time. The values left for a variable are the intersection of one matrix row for each
literal, so they are found 64 at a time, and those of the last variable are never listed.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from agents.datalog.join import MAX_PROBES
from agents.datalog.store import NONE
from frgr_gym.support.compiled import inlined, kernel_with, lean_kernel

trailing_zeros: Any = numbers.trailing_zeros

# Relation r has the matrices from MATRICES * r on: its tuples, those transposed, last round's, and this round's.
MATRICES = 4
TUPLES, TRANSPOSED, DELTA, NEXT = range(MATRICES)
IDENTITY = 0  # the number of the relation that '=' and '!=' read
# The columns of `relations`: its arity; whether TRANSPOSED is kept; its stratum if that is recursive, or else NONE.
ARITY, BOTH_WAYS, CYCLE = range(3)


@inlined
def put(bits: np.ndarray, matrix: int, row: int, column: int) -> None:
    bits[matrix, row, column >> 6] |= 1 << (column & 63)


@inlined
def value_of(values: np.ndarray, term: int) -> int:
    """A term is the depth at which a variable is bound, or ~c for the object c."""
    return ~term if term < 0 else values[term]


@lean_kernel
def load(bits: np.ndarray, relation: int, both_ways: bool, tuples: np.ndarray) -> bool:
    """Enter (tuples, arity) indices. Returns whether they are all in range."""
    arity, objects, matrix = tuples.shape[1], bits.shape[1], MATRICES * relation
    for index in range(len(tuples)):
        row = np.int64(tuples[index, 0]) if arity == 2 else 0
        column = np.int64(tuples[index, arity - 1]) if arity else 0
        if not (0 <= row < objects and 0 <= column < objects):
            return False
        put(bits, matrix, row, column)
        if both_ways:
            put(bits, matrix + TRANSPOSED, column, row)
    return True


@lean_kernel
def transpose(bits: np.ndarray, matrix: int) -> None:
    """Fill a relation's TRANSPOSED matrix from its tuples."""
    for row in range(bits.shape[1]):
        for place in range(bits.shape[2]):
            word = bits[matrix, row, place]
            while word:
                bit = trailing_zeros(word)
                word ^= 1 << bit
                put(bits, matrix + TRANSPOSED, 64 * place + bit, row)


@kernel_with(nogil=True)
def unload(bits: np.ndarray, relation: int, arity: int) -> np.ndarray:
    """The relation as (tuples, arity) indices, in order."""
    matrix, count = bits[MATRICES * relation, : bits.shape[1] if arity == 2 else 1], 0
    for word in matrix.flat:
        while word:
            word ^= 1 << trailing_zeros(word)
            count += 1
    tuples, count = np.empty((count, arity), np.int32), 0
    for row in range(len(matrix)):
        for place in range(matrix.shape[1]):
            word = matrix[row, place]
            while word and arity:
                bit = trailing_zeros(word)
                word ^= 1 << bit
                tuples[count, 0] = row
                tuples[count, arity - 1] = 64 * place + bit
                count += 1
    return tuples


@inlined
def conclude(bits: np.ndarray, relations: np.ndarray, matrix: int, row: int, place: int, word: int) -> None:
    """Enter the new tuples of one word of a row, in every matrix of the relation that must have them."""
    bits[matrix, row, place] |= word
    relation, transposed = matrix // MATRICES, matrix % MATRICES
    both_ways, recursive = relations[relation, BOTH_WAYS], relations[relation, CYCLE] != NONE
    while word and (both_ways or recursive):
        bit = trailing_zeros(word)
        word ^= 1 << bit
        column = 64 * place + bit
        if both_ways:
            put(bits, matrix ^ TRANSPOSED, column, row)
        if recursive:
            put(bits, MATRICES * relation + NEXT, column if transposed else row, row if transposed else column)


@inlined
def unite(bits: np.ndarray, matrix: int, domains: np.ndarray, depth: int) -> None:
    """Use up the values at this depth, and make the union of their rows the next depth's values."""
    words, into, source = np.uint64(bits.shape[2]), np.uint64(depth + 1), np.uint64(matrix)
    for place in range(words):
        domains[into, place] = 0
    for start in range(bits.shape[2]):
        word, domains[depth, start] = domains[depth, start], 0
        while word:
            bit = trailing_zeros(word)
            word ^= 1 << bit
            row = np.uint64(64 * start + bit)
            for place in range(words):
                domains[into, place] |= bits[source, row, place]


@lean_kernel
def join(
    bits: np.ndarray,
    relations: np.ndarray,
    plan: np.ndarray,
    levels: np.ndarray,
    filters: np.ndarray,
    domains: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Apply one rule, depth first. Returns whether it ended within the limit. See `bitplan.Plans` for the arrays."""
    first, last, target, row_term, column_term, resume = plan[0], plan[1], plan[2], plan[3], plan[4], plan[5]
    words, depth, final = bits.shape[2], 0, levels[first + last]
    # In a composition, the last variable's values are the union of one row for each value of the variable before it.
    composes = last > 0 and column_term == last and row_term != last - 1 and levels[first + last + 1] == final + 1
    composes = composes and filters[final, 1] == last - 1 and filters[final, 2] == 0
    for _ in range(MAX_PROBES):
        for place in range(words):
            domains[depth, place] = bits[NEXT, 0, place]
        for line in range(levels[first + depth], levels[first + depth + 1]):
            matrix, row, flip = filters[line, 0], value_of(values, filters[line, 1]), filters[line, 2]
            for place in range(words):
                domains[depth, place] &= bits[matrix, row, place] ^ flip
        values[depth] = 0
        if composes and depth == last - 1:
            unite(bits, filters[final, 0], domains, depth)
            depth = last
        if depth == last:
            row, found = value_of(values, row_term), 0
            if column_term == last:
                for place in range(words):
                    found |= domains[depth, place] & ~bits[target, row, place]
                for place in range(words if found else 0):
                    conclude(bits, relations, target, row, place, domains[depth, place] & ~bits[target, row, place])
                depth -= 1
            else:
                for place in range(words):
                    found |= domains[depth, place]
                if found:
                    column = value_of(values, column_term)
                    word = 1 << (column & 63) & ~bits[target, row, column >> 6]
                    conclude(bits, relations, target, row, column >> 6, word)
                depth = resume if found else depth - 1
        while depth >= 0:  # take the next value of the deepest variable that has one left
            place = values[depth] >> 6
            while place < words and not domains[depth, place]:
                place += 1
            if place < words:
                bit = trailing_zeros(domains[depth, place])
                domains[depth, place] ^= 1 << bit
                values[depth] = 64 * place + bit
                break
            depth -= 1
        if depth < 0:
            return True
        depth += 1
    return False


@lean_kernel
def next_round(bits: np.ndarray, relations: np.ndarray, stratum: int) -> bool:
    """Make this round's new tuples the last round's. Returns whether there are any."""
    found = 0
    for relation in range(len(relations)):
        if relations[relation, CYCLE] == stratum:
            delta, following = MATRICES * relation + DELTA, MATRICES * relation + NEXT
            for row in range(bits.shape[1] if relations[relation, ARITY] == 2 else 1):
                for place in range(bits.shape[2]):
                    word = bits[following, row, place]
                    bits[delta, row, place], bits[following, row, place] = word, 0
                    found |= word
    return found != 0


@kernel_with(nogil=True)
def saturate(
    bits: np.ndarray,
    relations: np.ndarray,
    strata: np.ndarray,
    plans: np.ndarray,
    levels: np.ndarray,
    filters: np.ndarray,
) -> int:
    """Semi-naive evaluation of each stratum in turn. Returns NONE, or the plan that passed the limit."""
    for thing in range(bits.shape[1]):
        put(bits, IDENTITY, thing, thing)
        put(bits, NEXT, 0, thing)  # the identity has no use for this matrix, so it holds the set of all objects
    domains, values = np.empty((len(levels), bits.shape[2]), np.int64), np.empty(len(levels), np.int64)
    for stratum in range(len(strata)):
        start, stop = strata[stratum, 0], strata[stratum, 1]
        while start < stop:
            for plan in range(start, stop):
                if not join(bits, relations, plans[plan], levels, filters, domains, values):
                    return plan
            start = strata[stratum, 1]
            stop = strata[stratum, 2] if next_round(bits, relations, stratum) else start
    return NONE
