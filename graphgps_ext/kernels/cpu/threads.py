"""Running compiled loops on several threads.

Where torch uses OpenMP, these are torch's own threads. They spin for milliseconds after each of its
operations, so any others would have to fight them for the cores. Numba's pools are no help: they
abort after a fork, or when two callers overlap.
"""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch

# Looked up through torch's library, so that they are those of the runtime that it is linked to.
RUNTIME = ctypes.CDLL(torch._C.__file__)
HAS_OPENMP = hasattr(RUNTIME, "GOMP_parallel")
REGION = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def thread_count(tasks: int) -> int:
    return max(1, min(torch.get_num_threads(), tasks))


def run_threads(work: Callable[[np.ndarray], None], threads: int) -> None:
    """Call `work(counter)` on up to `threads` threads, which `claim` tasks until done."""
    counter = np.zeros(1, np.int64)
    if threads > 1 and HAS_OPENMP:
        run_team(lambda member, _: work(counter) if member < threads else None)
        return
    others = [_pool(os.getpid()).submit(work, counter) for _ in range(threads - 1)]
    work(counter)
    for other in others:
        if not other.cancel():
            other.result()


def run_team(work: Callable[[int, int], None]) -> None:
    """Call `work(member, size)` on all of torch's threads at once. It needs OpenMP."""
    errors = []

    def region(_: object) -> None:
        try:
            work(RUNTIME.omp_get_thread_num(), RUNTIME.omp_get_num_threads())
        except BaseException as error:
            errors.append(error)

    # A smaller team would make OpenMP end the other threads, and start them again.
    RUNTIME.GOMP_parallel(REGION(region), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]


def barrier_address() -> int:
    """Return the address of the function in which a team's members wait for each other."""
    return ctypes.cast(RUNTIME.GOMP_barrier, ctypes.c_void_p).value or 0


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool of threads, which would not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="graphgps_ext")
