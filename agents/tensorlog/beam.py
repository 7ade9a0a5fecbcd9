"""The choice of what a step follows when a query reaches more edges than it may cross."""

import numpy as np

from frgr_gym.support.compiled import lean_kernel

SHIFT = 21  # a float's bits above these give its logarithm, in quarters of an octave
BINS = 1 << (32 - SHIFT)


@lean_kernel
def keep_best(
    items: np.ndarray, count: int, priorities: np.ndarray, costs: np.ndarray, bins: np.ndarray, budget: int
) -> int:
    """Move the items of highest priority whose costs fit the budget to the front, and return their number.

    `priorities` holds the bits of float32s. Items of about equal priority are kept or dropped together, so no sort is
    needed and the order of the entities decides nothing. An item that alone costs too much takes no other with it.
    """
    bins[:], most = 0, budget
    for item in range(count):
        bins[priorities[item] >> SHIFT] += costs[item] if costs[item] <= most else 0
    for place in range(BINS - 1, -1, -1):
        if bins[place] <= budget:
            budget -= bins[place]
        else:
            bins[place] = 0
    kept = 0
    for item in range(count):
        items[kept] = items[item]
        kept += bins[priorities[item] >> SHIFT] > 0 and costs[item] <= most
    return kept
