"""The algebra that targets are written in, on batches of 0/1 matrices."""

from typing import Any

import numpy as np


def compose(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(batch, x, z) bool: whether some y has first[x, y] and second[y, z]."""
    return first.astype(np.float32) @ second.astype(np.float32) > 0


def distinct(n: int) -> np.ndarray:
    """(n, n) bool: x ≠ y."""
    return ~np.eye(n, dtype=bool)


def atoms(relation: Any) -> np.ndarray:
    """A boolean relation as a flat target."""
    return relation.reshape(len(relation), -1).view(np.int8)
