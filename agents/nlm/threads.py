"""Runs the shares of one job on several threads. The kernels release the interpreter's lock.

After each of torch's parallel operations, its OpenMP threads spin for a while on the very cores that we need. So the
shares run on those threads, where we can reach them, and otherwise on a pool.
"""

import ctypes
import functools
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import torch

Job = Callable[[], None]

_IMPORTED_BY = os.getpid()
_CALL = ctypes.CFUNCTYPE(None, ctypes.py_object)(lambda job: job())


@functools.cache
def _team(process: int) -> Callable[[Job], object]:
    """What runs a job once on each of a team of threads. One for each process, since threads do not survive a fork."""
    openmp = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    if openmp and process == _IMPORTED_BY and not multiprocessing.parent_process():  # after a fork it would hang
        return lambda job: openmp(_CALL, ctypes.py_object(job), torch.get_num_threads(), 0)
    pool = ThreadPoolExecutor(thread_name_prefix="logic-machine")

    def run(job: Job) -> None:
        others = [pool.submit(job) for _ in range(torch.get_num_threads() - 1)]
        try:
            job()
        finally:
            wait([other for other in others if not other.cancel()])  # they write to buffers that the next call uses

    return run


def in_parallel[Share](work: Callable[[int, Share], None], shares: list[Share]) -> None:
    """Call `work(i, shares[i])` for each i, on whichever thread is free."""
    if len(shares) == 1:
        return work(0, shares[0])
    left, errors = iter(list(enumerate(shares))), []

    def job() -> None:
        try:
            for i, share in left:
                work(i, share)
        except BaseException as error:  # Ctrl-C too, which could not pass through OpenMP
            errors.append(error)

    _team(os.getpid())(job)
    if errors:
        raise errors[0]
    return None
