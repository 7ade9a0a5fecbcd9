"""An entity's profile: how many edges leave it under each operator. It says what kind of thing the entity is."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from agents.tensorlog.graph import CLASS_SIZES, SIZE_CLASS, Graph


class Profiles(NamedTuple):
    """The distinct profiles in a graph."""

    of: np.ndarray  # (entities,) each one's profile
    sizes: np.ndarray  # (profiles,) how many entities have it
    features: sparse.csr_array  # (profiles, operators × 2), as `degree_features` gives them


def degree_features(degrees: np.ndarray) -> np.ndarray:
    """(degrees, 2): whether there is an edge, and the logarithm of their number, rounded to its size class."""
    return np.stack([degrees > 0, np.log(CLASS_SIZES[SIZE_CLASS.take(degrees, mode="clip")])], 1).astype(np.float32)


def change_when_hidden(graph: Graph, heads: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(facts, 2): how an answer's features under operator `head ^ 1` change without its own fact."""
    degrees = np.diff(graph.span(answers, heads ^ 1)).ravel()
    return degree_features(degrees - 1) - degree_features(degrees)


def profiles_of(graph: Graph) -> Profiles:
    fans, starts, kinds, _ = (part.astype(np.int64) for part in graph.adjacency)
    degrees = np.diff(starts)
    codes = kinds * len(CLASS_SIZES) + SIZE_CLASS.take(degrees, mode="clip")
    rows = np.array([codes[start:end].tobytes() for start, end in pairwise(fans)], object)
    _, first, of, sizes = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
    entries = (degree_features(degrees).ravel(), np.add.outer(2 * kinds, (0, 1)).ravel(), 2 * fans)
    features = sparse.csr_array(entries, shape=(len(graph.entities), 2 * len(graph.operators)))[first]
    features.eliminate_zeros()
    return Profiles(of.astype(np.uint32), sizes, features)
