"""The largest frequent item set in a ring of behaviours.

A behaviour gives each weight row a column, and an item is a (row, column). The largest set is all that some of the
behaviours agree on, so the search is for which behaviours to keep.
"""

import math
from collections import Counter

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori

NONE = -1  # the column of a row that is not in a behaviour or a pattern

MAX_GROUPS = 12  # what Apriori may see, so it lists at most 2**12 sets
MAX_ITEMS = 1024  # what one greedy step may compare, pair by pair


def mine(ring: np.ndarray, support: float) -> tuple[np.ndarray, bool]:
    """The pattern in `ring` (behaviours, rows) as a column for each row, and whether the search was bounded.

    The pattern is the largest set of items that a share `support` of the behaviours hold; ties go to the higher
    support, then to the earlier items. A bounded search gives a frequent set that no item can be added to.
    """
    needed = max(1, math.ceil(round(support * len(ring), 9)))  # 0.07 * 100 is a little over 7
    bounded = False
    while True:
        holds = _contested_items(ring, needed)
        if not len(holds):
            return np.where(_is_constant(ring), ring[0], NONE), bounded
        groups, sizes = _merge_equal(holds)
        complete = len(holds) < MAX_ITEMS
        if (together := groups.all(axis=0)).sum() >= needed:
            kept = together
        elif len(groups) <= MAX_GROUPS:
            kept = _apriori(groups, sizes, needed)
        else:
            kept, complete = _greediest(groups, sizes), False
        ring, bounded = ring[kept], bounded or not complete


def frequent_sets(holds: np.ndarray, needed: int, longest: int | None = None) -> list[tuple[list[int], float]]:
    """By Apriori, the sets of rows of `holds` (items, cases) that `needed` cases hold, each with its support."""
    found = apriori(pd.DataFrame(holds.T), min_support=(needed - 0.5) / holds.shape[1], max_len=longest)
    return list(zip(map(sorted, found["itemsets"].tolist()), found["support"].tolist(), strict=True))


def _is_constant(ring: np.ndarray) -> np.ndarray:
    return (ring == ring[0]).all(axis=0)


def _contested_items(ring: np.ndarray, needed: int) -> np.ndarray:
    """Which behaviours hold each frequent item, (items, behaviours), leaving out the items that they all hold."""
    rows = np.flatnonzero(~_is_constant(ring))
    columns = ring.T[rows]
    columns.sort(axis=1)
    # In a sorted row, a frequent column starts a run of at least `needed`.
    first = columns[:, : len(ring) - needed + 1]
    starts = (first == columns[:, needed - 1 :]) & (first != NONE)
    starts[:, 1:] &= first[:, 1:] != first[:, :-1]
    some = np.flatnonzero(starts.any(axis=1))[:MAX_ITEMS]
    which, place = (index[:MAX_ITEMS] for index in np.nonzero(starts[some]))
    return ring.T[rows[some[which]]] == first[some[which], place, None]


def _merge_equal(holds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Items that the same behaviours hold come and go together: one group for them, and how many it stands for."""
    sizes = Counter(map(bytes, holds))
    return np.frombuffer(b"".join(sizes), bool).reshape(len(sizes), -1), np.array(list(sizes.values()))


def _apriori(groups: np.ndarray, sizes: np.ndarray, needed: int) -> np.ndarray:
    """The behaviours that hold the largest frequent set of groups."""
    size_of = sizes.tolist().__getitem__
    *_, best = min(
        (-sum(map(size_of, members)), -support, members) for members, support in frequent_sets(groups, needed)
    )
    return np.logical_and.reduce(groups[best])


def _greediest(groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The behaviours that hold the group that brings the most items with it for each behaviour given up."""
    holds = groups.astype(np.float32)
    brings = holds @ (1 - holds).T == 0  # [i, j]: every behaviour that holds group i holds group j
    return groups[np.argmax(brings @ sizes / (~groups).sum(axis=1))]
