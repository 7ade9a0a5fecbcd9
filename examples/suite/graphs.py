"""Batches of graphs, as (count, n, n) booleans."""

import numpy as np


def chains(count, n):
    """An edge from each node to the next."""
    return np.tile(np.eye(n, k=1, dtype=bool), (count, 1, 1))


def trees(rng, count, n, reach=3):
    """An edge from each node but 0 to one of the `reach` before it, so that the depth grows in proportion to n."""
    children = np.arange(1, n)
    parents = rng.integers(np.maximum(children - reach, 0), children, size=(count, n - 1))
    edges = np.zeros((count, n, n), bool)
    edges[np.arange(count)[:, None], children, parents] = True
    return edges


def distances(edges, ends):
    """(count, n): the steps from each node to the nearest of `ends`, or n where there is no way."""
    n = ends.shape[1]
    steps, frontier = np.where(ends, 0, n), ends
    for step in range(1, n):
        frontier = (edges & frontier[:, None, :]).any(axis=2) & (steps == n)
        if not frontier.any():
            break
        steps[frontier] = step
    return steps


def closure(edges):
    """Whether a walk of one step or more leads from each node to each."""
    walks = edges.copy()
    for k in range(edges.shape[1]):
        walks |= walks[:, :, k, None] & walks[:, None, k, :]
    return walks


def shuffled(rng, state):
    """Nullary, unary and binary arrays with the objects renumbered, so that breaking ties by number never helps."""
    count, n = max(state.values(), key=np.ndim).shape[:2]
    order = rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1)
    rows = np.arange(count)[:, None]
    indices = {1: ..., 2: (rows, order), 3: (rows[:, None], order[:, :, None], order[:, None, :])}
    return {name: array[indices[array.ndim]] for name, array in state.items()}
