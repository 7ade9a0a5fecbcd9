"""Runs the shares of one job on several threads. The kernels release the interpreter's lock."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Share = TypeVar("Share")


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="logic-machine")


def in_parallel(work: Callable[[int, Share], None], shares: list[Share]) -> None:
    """Call `work(i, shares[i])` for each i. The caller takes the first, and any that a busy helper has not begun."""
    if len(shares) == 1:
        return work(0, shares[0])
    others = {i: _helpers(os.getpid()).submit(work, i, share) for i, share in enumerate(shares) if i}
    try:
        work(0, shares[0])
        for i, other in others.items():
            if other.cancel():
                work(i, shares[i])
            else:
                other.result()
    except BaseException:
        wait(others.values())  # they must not go on writing to buffers that the next call uses
        raise
    return None
