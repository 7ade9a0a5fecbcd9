"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Numba caches beside the source or, where that is read-only, in the user's cache folder."""
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither can be written, as in some containers: compile at each start
        return njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel for inner loops, where passing arrays to a call would cost more than the work."""
    return kernel(function, inline="always")
