"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood, 2014), one stream for each instance.

An instance depends on one raw output of the caller's generator. So it is the same in a batch of any size, and in
every version of NumPy, which promises stable raw outputs but not stable distributions.
"""

import numpy as np

from frgr_gym.support.compiled import inlined, kernel


def seeds(rng: np.random.Generator, count: int) -> np.ndarray:
    """(count,) uint64. Entry `row` is the state of instance `row`'s stream, and drawing advances it."""
    return rng.bit_generator.random_raw(count)


@inlined
def bits(streams: np.ndarray, row: int) -> int:
    """32 random bits."""
    z = streams[row] + np.uint64(0x9E3779B97F4A7C15)
    streams[row] = z
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z >> np.uint64(32))  # type: ignore[return-value]


@kernel
def below(streams: np.ndarray, row: int, bound: int) -> int:
    return (bits(streams, row) * bound) >> 32


@kernel
def uniform(streams: np.ndarray, row: int) -> float:
    return bits(streams, row) / 2**32


@kernel
def permute(streams: np.ndarray, row: int, out: np.ndarray) -> None:
    """Fill `out` with a uniform permutation of its indices."""
    for i in range(len(out)):
        j = below(streams, row, i + 1)
        out[i] = out[j]
        out[j] = i
