"""How threads share one instance inside a kernel, through a *board* of counters for each block and member.

The leader runs every block. In a shared one, the helpers join it in claiming chunks of rows: each from its own range,
which stays in its core's cache from block to block, and then from the others'. The leader waits only for chunks that
have been claimed, so a helper that comes late, or never, holds nothing up.
"""

import numpy as np
from numba import types

from agents.nlm.compiling import inlined
from agents.nlm.passes import Array
from agents.nlm.plan import NONE, Plan
from agents.nlm.vectors import LANES, Builder, Value, load, maximum, primitive, store

LEADER = 0
# In the leader's row: is the block shared, which must the leader reach before helpers start, has it reached this one?
SHARED, AFTER, REACHED = range(3)
CLAIMED, FINISHED = 3, 4  # in each member's: the chunks taken from its range, and those that it has computed
COLUMNS = 16  # so that no two members' counters share a cache line

Counters = Array  # one block's part of a board: (members, COLUMNS)


def new_board(plan: Plan, least_shared: int, members: int) -> np.ndarray:
    """The blocks of arity `least_shared` and above are shared.

    A layer's blocks come by rising arity and read only the layers before. So the helpers may start on its first shared
    block as soon as the leader starts on the layer.
    """
    board = np.zeros((len(plan.blocks), members, COLUMNS), np.int64)
    for step, (arity, layer) in enumerate(zip(plan.blocks["arity"], plan.layers, strict=True)):
        first = plan.layers.index(layer)
        board[step, LEADER, SHARED] = arity >= least_shared
        board[step, LEADER, AFTER] = step if board[first:step, LEADER, SHARED].any() else first
    return board


@primitive(types.int64)
def _add(builder: Builder, counters: Value, at: Value, amount: Value) -> Value:
    """Return the count before. Whoever reads the new one sees all that this thread has written."""
    return builder.atomic_rmw("add", builder.gep(counters, [at]), amount, "acq_rel")


@primitive(types.int64)
def _read(builder: Builder, counters: Value, at: Value) -> Value:
    return builder.load_atomic(builder.gep(counters, [at]), "acquire", 8)


@inlined
def takes_part(board: Array, step: int, member: int) -> bool:
    """Whether this member works on the block. A helper that does is kept waiting until it may."""
    own = board[step, LEADER]
    if member == LEADER:
        if board.shape[1] > 1:
            _add(own, REACHED, 1)
        return True
    while own[SHARED] and not _read(board[own[AFTER], LEADER], REACHED):
        pass
    return bool(own[SHARED])


@inlined
def claim(counters: Counters, member: int, chunks: int) -> int:
    """A chunk that no one else has, or NONE."""
    members = len(counters)
    for k in range(members):
        owner = (member + k) % members
        chunk = chunks * owner // members + _add(counters[owner], CLAIMED, 1)
        if chunk < chunks * (owner + 1) // members:
            return chunk
    return NONE


@inlined
def part(counters: Counters, member: int, finished: int, chunks: int) -> None:
    """Say how many chunks this member finished. The leader stays until they all are."""
    _add(counters[member], FINISHED, finished)
    total = 0
    while member == LEADER and total < chunks:
        total = 0
        for other in range(len(counters)):
            total += _read(counters[other], FINISHED)


@inlined
def pool_extremes(counters: Counters, extremes: Array, cells: int) -> None:
    """Into the leader's row of `extremes`, from those of the helpers that took part."""
    own = extremes[LEADER]
    for helper in range(1, len(counters)):
        if _read(counters[helper], FINISHED):
            theirs = extremes[helper]
            for at in range(0, cells * LANES, LANES):
                store(own, at, maximum(load(theirs, at), load(own, at)))
