"""Refuses a size that would not fit, before anything is allocated."""

from frgr_gym import InputError
from frgr_gym.support.memory import free_memory

MAX_CELLS = 2**31 - 1  # the index tables hold 32-bit numbers
NEGLIGIBLE = 64 * 2**20


def require_memory(needed: int, n: int, cells: int = 0) -> None:
    if needed < NEGLIGIBLE:
        return
    free = free_memory()
    if needed > free:
        raise InputError(
            f"The machine needs about {needed / 2**30:,.1f} GiB of memory for {n:,} objects, and "
            f"{free / 2**30:.1f} GiB is free. Use fewer objects, or a smaller batch or breadth."
        )
    if cells > MAX_CELLS:
        raise InputError(f"{n:,} objects make {cells:,} tuples, and the limit is {MAX_CELLS:,}. Use fewer objects.")
