import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from agents.frgr import mining
from agents.frgr.mining import MAX_GROUPS, NONE, mine
from agents.frgr.regulariser import MAX_RING, MAX_TAU


def flickering(rng, behaviours, rows, rate):
    return rng.integers(1, 3, (behaviours, rows), np.int32) * (rng.random((behaviours, rows), np.float32) < rate)


def holders(ring, pattern):
    return ring[((ring == pattern) | (pattern == NONE)).all(axis=1)]


def brute_force(ring, needed):
    """Every subset of every behaviour, ranked by size, support and order."""
    sets = [set(enumerate(behaviour)) for behaviour in ring.tolist()]
    subsets = {c for s in sets for size in range(len(s) + 1) for c in itertools.combinations(sorted(s), size)}
    ranked = [(-len(items), -sum(s.issuperset(items) for s in sets), items) for items in subsets]
    return list(min(rank for rank in ranked if -rank[1] >= needed)[2])


@pytest.mark.parametrize(("support", "rows"), [("1", 6), ("0.9", 8), ("0.7", 7), ("0.55", 7), ("0.3", 4), ("0.01", 4)])
def test_it_is_exact_below_the_bound(support, rows):
    rng = np.random.default_rng(0)
    for _ in range(25):
        ring = flickering(rng, 20, rows, rng.uniform(0, 1.1 - float(support)))
        ring[:, -1] = ring[:, rng.integers(rows)]  # equal columns, merged, must count as two
        pattern, bounded = mine(ring, float(support))
        assert not bounded
        assert [item for item in enumerate(pattern) if item[1] != NONE] == brute_force(ring, Fraction(support) * 20)


def test_support_is_not_lost_to_rounding():
    ring = np.arange(100)[:, None].clip(6)  # column 6, seven times
    assert mine(ring, 0.07)[0].tolist() == [6]
    assert mine(ring, 0.08)[0].tolist() == [NONE]


def test_rows_outside_a_behaviour_are_no_items():
    ring = np.array([[NONE, NONE, 0]] * 2 + [[1, 1, 2], [2, 2, 1]])
    assert mine(ring, 0.25)[0].tolist() == [1, 1, 2]


@pytest.mark.parametrize(("rows", "rate", "support"), [(60, 0.05, 0.9), (3000, 0.03, 0.9), (200, 0.6, 0.1)])
def test_past_the_bound_it_gives_a_maximal_frequent_set(rows, rate, support):
    ring = flickering(np.random.default_rng(1), 100, rows, rate)
    pattern, bounded = mine(ring, support)
    held = holders(ring, pattern)
    assert bounded
    assert len(held) >= round(100 * support)
    assert all(np.bincount(column).max() < round(100 * support) for column in held.T[pattern == NONE])


def test_apriori_sees_only_the_contested_groups(monkeypatch):
    seen, apriori = [], mining.apriori
    monkeypatch.setattr(mining, "apriori", lambda table, **kw: seen.append(table.shape) or apriori(table, **kw))
    ring = np.zeros((100, 300), int)
    for group in range(MAX_GROUPS):
        ring[group * 4 : group * 4 + 4, group * 5 : group * 5 + 5] = 1
    pattern, bounded = mine(ring, 0.9)
    assert seen == [(100, MAX_GROUPS)]
    assert not bounded
    assert (pattern != NONE).sum() == 300 - 5 * (MAX_GROUPS - 2)


@pytest.mark.parametrize(
    ("tau", "rate", "support"), [(100, 0.05, 0.9), (10, 0.7, 0.01), (MAX_TAU, 0.05, 0.9), (MAX_TAU, 0.5, 0.1)]
)
def test_the_largest_ring_is_mined_in_200_mb(tau, rate, support):
    ring = flickering(np.random.default_rng(2), tau, MAX_RING // tau, rate)
    tracemalloc.start()
    mine(ring, support)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ring.nbytes + peak < 200e6
