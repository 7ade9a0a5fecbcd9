"""Nearest-neighbour graphs, each with two nodes a chosen distance apart."""

import numpy as np

from frgr_gym.generators.graphs import MAX_DENSITY, link_nearest
from frgr_gym.generators.streams import below, seeds
from frgr_gym.support.compiled import kernel
from frgr_gym.support.errors import InputError

MAX_DEFAULT_DISTANCE = 5


def routes(rng: np.random.Generator, count: int, n: int, distance: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Edges, (count, n, n) int8, and each graph's start, goal and their distance, (count, 3) int64."""
    edges, route = np.zeros((count, n, n), np.int8), np.empty((count, 3), np.int64)
    # A search in vain gives up within seconds. The default distances are common, so theirs is never in vain.
    draws = max(100, 10**8 // n**2) if distance else 2**62
    if not _search(seeds(rng, count), distance or 0, draws, edges, route):
        raise InputError(
            f"None of {draws:,} random graphs of {n} nodes has two nodes {distance} apart. Use a smaller distance."
        )
    return edges, route


@kernel
def _search(streams: np.ndarray, wanted: int, draws: int, edges: np.ndarray, route: np.ndarray) -> bool:
    n = edges.shape[1]
    scratch, links = np.empty((3, n), np.int64), np.empty((n * n, 2), np.uint16)
    rim, inside = np.empty(((n + 63) // 64, n), np.uint64), np.empty(((n + 63) // 64, n), np.uint64)
    for row in range(len(streams)):
        distance = wanted if wanted else 1 + below(streams, row, min(MAX_DEFAULT_DISTANCE, n - 1))
        for _ in range(draws):
            link_count = link_nearest(streams, row, MAX_DENSITY, scratch, links)
            pairs = _pairs_at(distance, links, link_count, rim, inside)
            if pairs:
                break
        else:
            return False
        route[row, 0], route[row, 1] = _nth_pair(rim, below(streams, row, pairs))
        route[row, 2] = distance
        for link in range(link_count):
            i, j = links[link, 0], links[link, 1]
            edges[row, i, j] = edges[row, j, i] = 1
    return True


@kernel
def _pairs_at(distance: int, links: np.ndarray, link_count: int, rim: np.ndarray, inside: np.ndarray) -> int:
    """Count the ordered pairs exactly `distance` apart, by breadth-first search from 64 starts at once.

    Leaves bit b of `rim[word, goal]` set where the start 64·word + b is that far from the goal.
    """
    words, n = rim.shape
    pairs = 0
    for word in range(words):
        for node in range(n):
            rim[word, node] = np.uint64(node >> 6 == word) << np.uint64(node & 63)
            inside[word, node] = 0
        for _ in range(distance):
            growing = False
            for node in range(n):
                growing |= inside[word, node] != rim[word, node]
                inside[word, node] = rim[word, node]
            if not growing:
                break
            for link in range(link_count):
                i, j = links[link, 0], links[link, 1]
                rim[word, i] |= inside[word, j]
                rim[word, j] |= inside[word, i]
        for node in range(n):
            rim[word, node] ^= inside[word, node]
            pairs += _count_bits(rim[word, node])
    return pairs


@kernel
def _nth_pair(rim: np.ndarray, index: int) -> tuple[int, int]:
    for word in range(rim.shape[0]):
        for goal in range(rim.shape[1]):
            starts = rim[word, goal]
            if index < _count_bits(starts):
                for _ in range(index):
                    starts &= starts - np.uint64(1)
                return 64 * word + _count_bits(~starts & (starts - np.uint64(1))), goal
            index -= _count_bits(starts)
    return 0, 0


@kernel
def _count_bits(word: np.uint64) -> int:
    count = 0
    while word:  # the compiler knows this loop, and emits one instruction
        word &= word - np.uint64(1)
        count += 1
    return count
