"""How the machine's loops are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.extending import overload, register_jitable

from frgr_gym import compiled

# Kernels allocate nothing, so they need not count references to arrays.
OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}
SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:12]

inlined = register_jitable(forceinline=True, **OPTIONS)


def specialised(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `inlined`, but compiled anew for each constant that it is called with."""
    options: Any = {"forceinline": True, **OPTIONS}
    overload(function, jit_options=options, strict=False, prefer_literal=True)(lambda *arguments: function)
    return function


def kernel(function: Callable[..., Any]) -> Any:
    """A loop that Python calls.

    Numba would notice a change only to the kernel's own file, and run old code on new tables. So the name under which
    it is cached depends on every file of this package.
    """
    function.__qualname__ += f"_{SOURCES}"
    return compiled.kernel(function, nogil=True, **OPTIONS)
