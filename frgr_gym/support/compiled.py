"""How kernels are compiled and cached.

Numba notices a change only in a cached kernel's own file, and would go on running the old code of the functions and
constants that it imports. So the name under which a kernel is cached depends on those files too.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


class _Cache(FunctionCache):
    """Numba's cache, except that a damaged file, such as a power cut leaves, counts as missing and is written anew."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(Exception):  # unpickling a damaged file can raise nearly anything
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:  # saving reads the index first
            self.flush()
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Numba caches beside the source or, where that is read-only, in the user's cache folder."""
    root = Path(function.__code__.co_filename).parents[function.__module__.count(".")]
    function.__qualname__ += f"_{_digest(root, function.__module__)}"
    dispatcher: Any = njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # neither can be written, as in some containers: compile at each start
        dispatcher._cache = _Cache(function)  # as numba's own option `cache` does
    return dispatcher


def kernel_with(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`kernel`, with options for numba."""
    return functools.partial(kernel, **options)


# For inner loops, where passing arrays to a call would cost more than the work.
inlined = kernel_with(inline="always")

# For kernels that allocate nothing. Counting references to their arrays would cost more than their work.
lean_kernel = kernel_with(nogil=True, _nrt=False)


@functools.cache
def _digest(root: Path, module: str) -> str:
    """Of the module and of all those under `root` that it reaches by `from … import`.

    A package's `__init__.py` is not followed, so import what a kernel uses from the module that defines it.
    """
    sources, pending = {}, [module]
    while pending:
        name = pending.pop()
        file = root.joinpath(*name.split(".")).with_suffix(".py")
        if name not in sources and file.is_file():
            sources[name] = file.read_text(encoding="utf-8")
            for parent, members in _IMPORT.findall(sources[name]):
                pending += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256("".join(sources[name] for name in sorted(sources)).encode()).hexdigest()[:12]
