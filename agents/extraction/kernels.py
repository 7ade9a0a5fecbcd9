"""Features of 64 states at once.

A feature's values are one flat int64 array, with a block for each group of 64 states. A group whose largest state has
m things has m**arity words, in C order, and bit b of each belongs to its state b. `sizes` holds each group's m.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from frgr_gym.support.compiled import kernel, kernel_with, lean_kernel

GROUP = 64


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


popcount: Any = intrinsic(_popcount)


@kernel
def pack(truth: np.ndarray) -> np.ndarray:
    """From (states, tuples) bytes."""
    words = np.zeros((-(-len(truth) // GROUP), truth.shape[1]), np.int64)
    for state in range(len(truth)):
        group, row, bit = words[state // GROUP], truth[state], state % GROUP
        for place in range(len(row)):
            group[place] |= np.int64(row[place] != 0) << bit
    return words.ravel()


@kernel
def scatter(
    atoms: np.ndarray, starts: np.ndarray, predicate: int, columns: np.ndarray, arity: int, sizes: np.ndarray
) -> np.ndarray:
    """From the rows of `AtomBatch.atoms`. `columns` is as in a `Primitive`."""
    words, first, things = np.zeros((sizes**arity).sum(), np.int64), 0, np.empty(2, np.int64)
    for state in range(len(starts) - 1):
        group, bit = divmod(state, GROUP)
        first += sizes[group - 1] ** arity if group and not bit else 0
        for row in range(starts[state], starts[state + 1]):
            if atoms[row, 0] == predicate:
                things[:], fits = -1, True
                for place, column in enumerate(columns):
                    if column >= 0:
                        fits &= things[column] in (-1, np.int64(atoms[row, 1 + place]))
                        things[column] = atoms[row, 1 + place]
                offset = things[0] * sizes[group] + things[1] if arity == 2 else things[0] * arity
                words[first + offset] |= np.int64(fits) << bit
    return words


@kernel
def at_least(count: int, relation: np.ndarray, among: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The things that the relation links to at least one, two or three of those in `among`."""
    values, pair, first = np.empty_like(among), np.uint64(0), np.uint64(0)
    for m in sizes:
        for x in range(m):
            one = two = three = 0
            for y in range(m):
                linked = relation[pair + np.uint64(y)] & among[first + np.uint64(y)]
                one, two, three = one | linked, two | one & linked, three | two & linked
            values[first + np.uint64(x)] = one if count == 1 else two if count == 2 else three
            pair += np.uint64(m)
        first += np.uint64(m)
    return values


@kernel
def compose(left: np.ndarray, right: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    values, start = np.zeros_like(left), 0
    for m in sizes:
        for x in range(m):
            for z in range(m):
                linked = left[start + x * m + z]
                if linked:
                    into, onward = np.uint64(start + x * m), np.uint64(start + z * m)
                    for y in range(m):
                        values[into + np.uint64(y)] |= linked & right[onward + np.uint64(y)]
        start += m * m
    return values


@kernel
def transpose(relation: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    values, start = np.empty_like(relation), 0
    for m in sizes:
        for x in range(m):
            for y in range(m):
                values[np.uint64(start + x * m + y)] = relation[np.uint64(start + y * m + x)]
        start += m * m
    return values


@kernel
def product(left: np.ndarray, right: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The pairs of a thing in `left` and a thing in `right`."""
    values, pair, first = np.empty((sizes**2).sum(), np.int64), 0, 0
    for m in sizes:
        for x in range(m):
            for y in range(m):
                values[np.uint64(pair + y)] = left[first + x] & right[np.uint64(first + y)]
            pair += m
        first += m
    return values


@lean_kernel
def digest(words: np.ndarray) -> int:
    """A 64-bit hash."""
    total = 0
    for place in range(len(words)):
        mixed = (words[place] + place * 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
        mixed = (mixed ^ (mixed >> 32) & 0xFFFFFFFF) * 0x14057B7EF767814F
        total += mixed ^ (mixed >> 29) & 0x7FFFFFFFF
    return total


@kernel
def gather(values: np.ndarray, places: np.ndarray, shifts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Bit k of word w is the bit `shifts[i]` of `values[places[i]]`, for i = starts[w] + k."""
    words = np.empty(len(starts) - 1, np.int64)
    for row in range(len(words)):
        word, first = 0, np.uint64(starts[row])
        for bit in range(starts[row + 1] - starts[row]):
            word |= (values[places[first + np.uint64(bit)]] >> shifts[first + np.uint64(bit)] & 1) << bit
        words[row] = word
    return words


@kernel_with(fastmath=True, error_model="numpy")
def tally_states(
    columns: np.ndarray,
    states: np.ndarray,
    bases: np.ndarray,
    good: np.ndarray,
    weights: np.ndarray,
    stakes: np.ndarray,
) -> np.ndarray:
    """(2, bases, columns, 2) for each base narrowed by each column and by its complement, where a word is a state.
    Only the words `states` of the columns count, and the other arrays hold only those.

    The first sum is of weight × merit, and the second of the stakes, over the states in which anything is selected.
    The merit is 1 if all of that is good, and otherwise half of the share that is.
    """
    sums = np.empty((2, len(bases), len(columns), 2), np.float32)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    column = np.empty_like(good)
    for c in range(len(columns)):
        for state in range(len(good)):
            column[state] = columns[c, np.uint64(states[state])]
        for b in range(len(bases)):
            for sign in range(2):
                merit = staked = zero
                for state in range(len(good)):
                    selected = bases[b, state] & (column[state] ^ -sign)
                    count = np.float32(np.int32(popcount(selected)))
                    right = np.float32(np.int32(popcount(selected & good[state])))
                    weight, stake = weights[state], stakes[state]
                    share = one if right == count else half * right / count
                    merit += weight * share if count > zero else zero
                    staked += stake if count > zero else zero
                sums[0, b, c, sign], sums[1, b, c, sign] = merit, staked
    return sums


@kernel
def tally_atoms(columns: np.ndarray, bases: np.ndarray, good: np.ndarray) -> np.ndarray:
    """As `tally_states`, where every bit counts alone: the good bits selected, and all the bits selected."""
    sums = np.empty((2, len(bases), len(columns), 2), np.float32)
    for c in range(len(columns)):
        for b in range(len(bases)):
            for sign in range(2):
                right = count = 0
                for word in range(len(good)):
                    selected = bases[b, word] & (columns[c, word] ^ -sign)
                    right, count = right + popcount(selected & good[word]), count + popcount(selected)
                sums[0, b, c, sign], sums[1, b, c, sign] = right, count
    return sums
