"""Permutations, and blocks stacked in towers."""

import numpy as np

from frgr_gym.generators.streams import below, permute, seeds
from frgr_gym.support.compiled import kernel


def permutations(rng: np.random.Generator, count: int, n: int) -> np.ndarray:
    """(count, n) int16, each row 0..n-1 in random order."""
    values = np.empty((count, n), np.int16)
    _permutations(seeds(rng, count), values)
    return values


def towers(rng: np.random.Generator, count: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Two independent worlds, each (count, n + 1): what the ground, 0, and the blocks 1..n stand on."""
    streams = seeds(rng, count)
    start, goal = np.zeros((count, n + 1), np.int16), np.zeros((count, n + 1), np.int16)
    _stack(streams, start)
    _stack(streams, goal)
    return start, goal


@kernel
def _permutations(streams: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(streams)):
        permute(streams, row, values[row])


@kernel
def _stack(streams: np.ndarray, on: np.ndarray) -> None:
    order = np.empty(on.shape[1] - 1, np.int64)
    tops = np.zeros(on.shape[1], np.int64)  # the ground, then each tower's top
    for row in range(len(streams)):
        permute(streams, row, order)
        places = 1
        for index in order:
            place = below(streams, row, places)
            on[row, index + 1] = tops[place]
            tops[place if place else places] = index + 1
            places += place == 0
