"""Undirected graphs, as (count, n, n) int8 adjacency matrices."""

import numpy as np

from frgr_gym.generators.streams import below, bits, seeds, uniform
from frgr_gym.support.compiled import kernel

MAX_DENSITY = 0.3
NODE_BITS = 12  # a node's number fits below a squared distance in one sort key
FAR = 2**62


def random_graphs(rng: np.random.Generator, count: int, n: int) -> np.ndarray:
    """Each ordered pair is linked with a probability p that is uniform in [0, 0.3]; links hold both ways."""
    edges = np.zeros((count, n, n), np.int8)
    _link_at_random(seeds(rng, count), edges)
    return edges


def coloured_graphs(rng: np.random.Generator, count: int, n: int, colours: int) -> tuple[np.ndarray, np.ndarray]:
    """Random graphs, and a uniform colour for each node, one-hot: (count, n, colours) int8."""
    streams = seeds(rng, count)
    edges, painted = np.zeros((count, n, n), np.int8), np.zeros((count, n, colours), np.int8)
    _link_at_random(streams, edges)
    _paint(streams, painted)
    return edges, painted


def nearest_graphs(rng: np.random.Generator, count: int, n: int) -> np.ndarray:
    """Nearest-neighbour graphs with a p that is uniform in [0.1, 0.3]."""
    edges = np.zeros((count, n, n), np.int8)
    _link_all_nearest(seeds(rng, count), edges)
    return edges


@kernel
def _link_at_random(streams: np.ndarray, edges: np.ndarray) -> None:
    for row in range(len(streams)):
        p = MAX_DENSITY * uniform(streams, row)
        either_way = int(p * (2 - p) * 2**32)
        for i in range(edges.shape[1]):
            for j in range(i):
                edges[row, i, j] = edges[row, j, i] = bits(streams, row) < either_way


@kernel
def _paint(streams: np.ndarray, painted: np.ndarray) -> None:
    for row in range(len(streams)):
        for node in range(painted.shape[1]):
            painted[row, node, below(streams, row, painted.shape[2])] = 1


@kernel
def _link_all_nearest(streams: np.ndarray, edges: np.ndarray) -> None:
    n = edges.shape[1]
    scratch, links = np.empty((3, n), np.int64), np.empty((n * n, 2), np.uint16)
    for row in range(len(streams)):
        p = 0.1 + (MAX_DENSITY - 0.1) * uniform(streams, row)
        for link in range(link_nearest(streams, row, p, scratch, links)):
            i, j = links[link, 0], links[link, 1]
            edges[row, i, j] = edges[row, j, i] = 1


@kernel
def link_nearest(streams: np.ndarray, row: int, p: float, scratch: np.ndarray, links: np.ndarray) -> int:
    """Scatter n points in the unit square and link each to its k nearest, for a k uniform in 1..max(1, ⌊p·n⌋).

    `scratch` is (3, n). Fills the start of `links` with pairs, and returns how many. The arithmetic is on integers,
    so that a seed gives the same graph on every processor.
    """
    x, y, keys = scratch[0], scratch[1], scratch[2]
    n, count = len(keys), 0
    for i in range(n):
        x[i], y[i] = bits(streams, row) >> 8, bits(streams, row) >> 8
    for i in range(n):
        k = 1 + below(streams, row, max(1, int(p * n)))
        for j in range(n):
            keys[j] = ((x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2) << NODE_BITS | j
        keys[i] = FAR
        for _ in range(k):
            least = FAR
            for j in range(n):
                least = min(least, keys[j])
            nearest = least & (2**NODE_BITS - 1)
            keys[nearest] = FAR
            links[count, 0], links[count, 1] = i, nearest
            count += 1
    return count
