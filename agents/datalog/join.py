"""The join: one round of semi-naive evaluation, which can also write down the derivations that it finds."""

from typing import NamedTuple

import numpy as np

from agents.datalog.store import NONE, Store, add, bucket, slot
from frgr_gym.support.compiled import inlined, lean_kernel

DONE, NO_ROOM_FOR_TUPLES, NO_ROOM_FOR_DERIVATIONS, TOO_LONG = range(4)
MAX_PROBES = 300_000_000  # tuples that one rule may try in one round
PROBES_PER_CALL = 5_000_000  # then control returns to Python, which can be interrupted
UNEQUAL = 0  # the number of the relation that stands for `!=`; any other condition is a negated atom
WHOLE_ROW = -1  # in place of an index column, for an atom with no free variable
FREE = 1 << 30  # the depth at which an unbound variable was bound
LONG_SCAN = 32  # tuples. Before trying so many for one atom, the join checks that it has not been in this state
MEMO_SHAPE = (1024, 12)
MEMO_ATOMS = 31  # a longer body does not fit the memo's bit mask


class Code(NamedTuple):
    """Rules as integers. A term is a constant's number, or ~v for variable v."""

    atoms: np.ndarray  # (literals, width) like the store's rows: a rule's head, its positive atoms, then its conditions
    arity: np.ndarray  # (literals,)
    spans: np.ndarray  # (rules, 3): where a rule's head is, and where its positive atoms and its conditions end
    derived: np.ndarray  # (relations,) whether a rule has it as its head


class Scratch(NamedTuple):
    value: np.ndarray  # (variables,)
    bound_at: np.ndarray  # (variables,) the depth of the join that gave the value
    row: np.ndarray  # (width,)
    order: np.ndarray  # (longest body + 1,) the atom joined at each depth, then those still to join
    column: np.ndarray  # by depth: the index that is being walked
    cursor: np.ndarray  # by depth: the next tuple to try
    matched: np.ndarray  # by depth: the tuple that matches now
    memo: np.ndarray  # MEMO_SHAPE: recent states, each the join's number, its remaining atoms and their values
    state: np.ndarray  # the present one
    long_scan: int


def make_scratch(variables: int, width: int, depth: int) -> Scratch:
    sizes = (variables, variables, width, depth, depth, depth, depth, MEMO_SHAPE, MEMO_SHAPE[1])
    return Scratch._make([*(np.zeros(size, np.int32) for size in sizes), LONG_SCAN])


class Provenance(NamedTuple):
    """What the joins found."""

    derivations: np.ndarray  # (capacity, 2 + premises): rule, conclusion, derived premises, NONE; capacity 0 keeps none
    used: np.ndarray  # (2,) derivations written; tuples tried
    last_rule: np.ndarray  # (store capacity,) the last rule that concluded each tuple
    tally: np.ndarray  # (rules, 2) conclusions that were among the given facts, and others
    tolerance: np.ndarray  # (rules,) a rule is abandoned once it has more of the others than this


@lean_kernel
def resolve(scratch: Scratch, term: int) -> int:
    """A term's value, or NONE for a variable that has none yet."""
    if term >= 0:
        return term
    return NONE if scratch.bound_at[~term] == FREE else scratch.value[~term]


@inlined
def instantiate(code: Code, scratch: Scratch, atom: int) -> bool:
    """Write the atom's values into `scratch.row`. Returns whether they are all known."""
    whole = True
    for column in range(len(scratch.row)):
        scratch.row[column] = resolve(scratch, code.atoms[atom, column])
        whole &= scratch.row[column] != NONE
    return whole


@lean_kernel
def is_violated(store: Store, code: Code, scratch: Scratch, condition: int) -> bool:
    """Whether an inequality or a negated atom is false under the values bound so far."""
    if code.atoms[condition, 0] == UNEQUAL:
        left = resolve(scratch, code.atoms[condition, 1])
        return left != NONE and left == resolve(scratch, code.atoms[condition, 2])
    return instantiate(code, scratch, condition) and store.slots[slot(store, scratch.row)] != NONE


@lean_kernel
def choose(store: Store, code: Code, scratch: Scratch, depth: int, length: int) -> int:
    """Make the remaining atom with the fewest tuples to try the next to join. Returns their number."""
    fewest, best = FREE, depth
    for place in range(depth, length):
        atom = scratch.order[place]
        if instantiate(code, scratch, atom):
            fewest, best, scratch.column[depth] = 1, place, WHOLE_ROW
            scratch.cursor[depth] = store.slots[slot(store, scratch.row)]
            break
        for column in range(code.arity[atom] + 1):
            if scratch.row[column] != NONE:
                found = bucket(store, scratch.row[0], scratch.row[column])
                if store.newest[column, found, 1] < fewest:
                    fewest, best = store.newest[column, found, 1], place
                    scratch.column[depth], scratch.cursor[depth] = column, store.newest[column, found, 0]
    scratch.order[depth], scratch.order[best] = scratch.order[best], scratch.order[depth]
    return fewest


@lean_kernel
def is_repeated(code: Code, scratch: Scratch, rule: int, depth: int, given: int) -> bool:
    """Whether this join has had the same atoms left to match, with the same values, before. Notes that it now has.

    The rest of the search would only repeat itself. Without this, a hub with d neighbours costs d to the power of the
    number of atoms that name it. No state is noted that has a tuple from id `given` on among its matches.
    """
    head, state, matched = code.spans[rule, 0], scratch.state, 0
    if code.spans[rule, 2] - head > MEMO_ATOMS:
        return False
    for earlier in range(depth):
        if scratch.matched[earlier] >= given:
            return False
        matched |= 1 << (scratch.order[earlier] - head)
    state[1], length, hashed = matched, 2, matched
    for atom in range(head, code.spans[rule, 2]):
        for column in range(1, 1 if matched >> (atom - head) & 1 else code.arity[atom] + 1):
            term = code.atoms[atom, column]
            if term < 0 and scratch.bound_at[~term] != FREE:
                if length == len(state):
                    return False
                state[length], length = scratch.value[~term], length + 1
                hashed = (hashed + (hashed >> 29) + scratch.value[~term]) * 0x1E3779B97F4A7C15
    place, same = hashed >> 32 & len(scratch.memo) - 1, True
    for column in range(length):
        same &= scratch.memo[place, column] == state[column]
        scratch.memo[place, column] = state[column]
    return same


@lean_kernel
def unify(store: Store, code: Code, scratch: Scratch, atom: int, tuple_id: int, depth: int) -> bool:
    for column in range(code.arity[atom] + 1):
        term, value = code.atoms[atom, column], store.rows[tuple_id, column]
        if term < 0 and scratch.bound_at[~term] == FREE:
            scratch.value[~term], scratch.bound_at[~term] = value, depth
        elif value != (term if term >= 0 else scratch.value[~term]):
            return False
    return True


@lean_kernel
def release(code: Code, scratch: Scratch, atom: int, depth: int) -> None:
    for column in range(1, code.arity[atom] + 1):
        term = code.atoms[atom, column]
        if term < 0 and scratch.bound_at[~term] >= depth:
            scratch.bound_at[~term] = FREE


@lean_kernel
def conclude(
    store: Store, code: Code, scratch: Scratch, provenance: Provenance, rule: int, given: int
) -> tuple[int, int]:
    """Enter the head of a matched rule. Returns a status, and the deepest choice that could give anything new."""
    head, deepest = code.spans[rule, 0], -1
    for column in range(len(scratch.row)):
        term = code.atoms[head, column]
        scratch.row[column] = resolve(scratch, term)
        if term < 0:
            deepest = max(deepest, scratch.bound_at[~term])
    conclusion = add(store, scratch.row)
    if conclusion == NONE:
        return NO_ROOM_FOR_TUPLES, -1
    repeated = provenance.last_rule[conclusion] == rule
    if not repeated:
        provenance.last_rule[conclusion] = rule
        provenance.tally[rule, int(conclusion >= given)] += 1
    if len(provenance.derivations) and conclusion >= given:
        line, end, circular = provenance.used[0], 2, False
        if line == len(provenance.derivations):
            return NO_ROOM_FOR_DERIVATIONS, -1
        for depth in range(code.spans[rule, 1] - head - 1):
            if code.derived[code.atoms[scratch.order[depth], 0]]:
                deepest = max(deepest, depth)
            if scratch.matched[depth] >= given:
                circular |= scratch.matched[depth] == conclusion
                provenance.derivations[line, end] = scratch.matched[depth]
                end += 1
        if not circular and not (repeated and end == 2):
            provenance.derivations[line, 0], provenance.derivations[line, 1] = rule, conclusion
            for place in range(end, provenance.derivations.shape[1]):
                provenance.derivations[line, place] = NONE
            provenance.used[0] += 1
    return DONE, -1 if provenance.tally[rule, 1] > provenance.tolerance[rule] else deepest


@lean_kernel
def join(
    store: Store,
    code: Code,
    scratch: Scratch,
    provenance: Provenance,
    rule: int,
    fresh: int,
    given: int,
    old: int,
    known: int,
) -> int:
    """Match a rule's body to tuples below id `known`, depth first.

    The atom `fresh` is the first to match a tuple from `old` on, so that no two rounds find the same derivation.
    """
    first, last = code.spans[rule, 0] + 1, code.spans[rule, 1]
    length = last - first
    for atom in range(first, last):
        scratch.order[atom - first] = atom
        release(code, scratch, atom, 0)
    scratch.state[0] += 1
    premises = given if len(provenance.derivations) else known  # derivations with other premises are all wanted
    depth, entering = 0, True
    for probes in range(MAX_PROBES):
        if entering:
            entering = False
            allowed = True
            for condition in range(last, code.spans[rule, 2]):
                allowed = allowed and not is_violated(store, code, scratch, condition)
            if not allowed:
                depth -= 1
            elif depth == length:
                status, deepest = conclude(store, code, scratch, provenance, rule, given)
                if status != DONE:
                    return status
                for skipped in range(deepest + 1, length):
                    release(code, scratch, scratch.order[skipped], skipped)
                depth = deepest
            elif depth == 0 and fresh != NONE:
                scratch.order[0], scratch.order[fresh - first] = fresh, first
                choose(store, code, scratch, 0, 1)
            elif choose(store, code, scratch, depth, length) >= scratch.long_scan:
                depth -= is_repeated(code, scratch, rule, depth, premises)
        if depth < 0:
            provenance.used[1] += probes + 1
            return DONE
        atom, tuple_id, column = scratch.order[depth], scratch.cursor[depth], scratch.column[depth]
        release(code, scratch, atom, depth)
        if tuple_id < (old if atom == fresh else 0):
            depth -= 1
            continue
        scratch.cursor[depth] = NONE if column == WHOLE_ROW else store.older[tuple_id, column]
        if tuple_id < (old if atom < fresh else known) and unify(store, code, scratch, atom, tuple_id, depth):
            scratch.matched[depth] = tuple_id
            depth, entering = depth + 1, True
    return TOO_LONG


@lean_kernel
def fire(
    store: Store, code: Code, scratch: Scratch, provenance: Provenance, start: int, given: int, old: int, known: int
) -> tuple[int, int]:
    """Apply the rules from `start` on. Returns a status and the first rule not finished, which left no derivation."""
    provenance.used[1] = 0
    for rule in range(start, len(code.spans)):
        if provenance.used[1] > PROBES_PER_CALL:
            return DONE, rule
        written, head = provenance.used[0], code.spans[rule, 0]
        # The first round joins each rule once, over everything; later rounds once for each derived atom.
        for atom in range(head, head + 1) if old == 0 else range(head + 1, code.spans[rule, 1]):
            if code.derived[code.atoms[atom, 0]]:
                status = join(store, code, scratch, provenance, rule, atom if old else NONE, given, old, known)
                if status != DONE:
                    provenance.used[0] = written
                    return status, rule
    return DONE, len(code.spans)
