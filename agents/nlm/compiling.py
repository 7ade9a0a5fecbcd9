"""How the machine's loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload, register_jitable

from frgr_gym.support.compiled import kernel_with

# Kernels allocate nothing, so they need not count references to arrays.
OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}

kernel = kernel_with(nogil=True, **OPTIONS)  # a loop that Python calls
inlined = register_jitable(forceinline=True, **OPTIONS)


def specialised(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `inlined`, but compiled anew for each constant that it is called with."""
    options: Any = {"forceinline": True, **OPTIONS}
    overload(function, jit_options=options, strict=False, prefer_literal=True)(lambda *arguments: function)
    return function
