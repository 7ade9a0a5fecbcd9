"""Work stealing: how threads share one instance inside a kernel, through counters for each block and thread.

The main thread runs every block. In a shared one, the workers join it in claiming chunks of rows: each from its own
range, which stays in its core's cache from block to block, and then from the others'. The main thread waits only for
chunks that have been claimed, so a worker that starts late, or never, delays nothing.
"""

import numpy as np
from numba import types

from agents.nlm.compiling import inlined
from agents.nlm.passes import Array
from agents.nlm.plan import NONE, Plan
from agents.nlm.vectors import LANES, Builder, Value, load, maximum, primitive, store

MAIN = 0
# The main thread's row says whether the block is shared, which block it must reach before the workers may start,
# and whether it has reached this one.
SHARED, AFTER, REACHED = range(3)
CLAIMED, FINISHED = 3, 4  # in each thread's: the chunks taken from its range, and those that it has computed
COLUMNS = 16  # so that no two threads' counters share a cache line

Counters = Array  # one block's row of the progress table: (threads, COLUMNS)


def new_counters(plan: Plan, least_shared: int, threads: int) -> np.ndarray:
    """The blocks of arity `least_shared` and above are shared.

    A layer's blocks come by rising arity and read only the layers before. So the workers may start on its first shared
    block as soon as the main thread starts on the layer.
    """
    progress = np.zeros((len(plan.blocks), threads, COLUMNS), np.int64)
    for step, (arity, layer) in enumerate(zip(plan.blocks["arity"], plan.layers, strict=True)):
        first = plan.layers.index(layer)
        progress[step, MAIN, SHARED] = arity >= least_shared
        progress[step, MAIN, AFTER] = step if progress[first:step, MAIN, SHARED].any() else first
    return progress


@primitive(types.int64)
def _add(builder: Builder, counters: Value, at: Value, amount: Value) -> Value:
    """Return the count before. Whoever reads the new one sees all that this thread has written."""
    return builder.atomic_rmw("add", builder.gep(counters, [at]), amount, "acq_rel")


@primitive(types.int64)
def _read(builder: Builder, counters: Value, at: Value) -> Value:
    return builder.load_atomic(builder.gep(counters, [at]), "acquire", 8)


@inlined
def joins_block(progress: Array, step: int, thread: int) -> bool:
    """Whether this thread works on the block. A worker that does is kept waiting until it may."""
    own = progress[step, MAIN]
    if thread == MAIN:
        if progress.shape[1] > 1:
            _add(own, REACHED, 1)
        return True
    while own[SHARED] and not _read(progress[own[AFTER], MAIN], REACHED):
        pass
    return bool(own[SHARED])


@inlined
def claim(counters: Counters, thread: int, chunks: int) -> int:
    """A chunk that no one else has, or NONE."""
    threads = len(counters)
    for k in range(threads):
        owner = (thread + k) % threads
        chunk = chunks * owner // threads + _add(counters[owner], CLAIMED, 1)
        if chunk < chunks * (owner + 1) // threads:
            return chunk
    return NONE


@inlined
def finish_block(counters: Counters, thread: int, finished: int, chunks: int) -> None:
    """Say how many chunks this thread finished. The main thread stays until they all are."""
    _add(counters[thread], FINISHED, finished)
    total = 0
    while thread == MAIN and total < chunks:
        total = 0
        for other in range(len(counters)):
            total += _read(counters[other], FINISHED)


@inlined
def merge_extremes(counters: Counters, extremes: Array, cells: int) -> None:
    """Into the main thread's row of `extremes`, from those of the workers that took part."""
    own = extremes[MAIN]
    for worker in range(1, len(counters)):
        if _read(counters[worker], FINISHED):
            other = extremes[worker]
            for at in range(0, cells * LANES, LANES):
                store(own, at, maximum(load(other, at), load(own, at)))
