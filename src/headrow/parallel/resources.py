"""The cores and memory that there are to use, and holding the linear algebra to its share."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits


def available_cores() -> int:
    """Those that this process may run on: Slurm sets an affinity, and a container sets a quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def copies_that_fit() -> int:
    """How many workers the free memory holds, if each needs what this process has needed at its peak."""
    import psutil

    if sys.platform == "win32":
        peak = psutil.Process().memory_info().peak_wset
    else:
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return int(psutil.virtual_memory().available // peak)


def may_have_children() -> bool:
    """A worker of somebody else's pool may not."""
    from multiprocessing import current_process

    return not current_process().daemon


def blas_threads() -> int:
    """What BLAS would use now, after OMP_NUM_THREADS, OPENBLAS_NUM_THREADS and any limit of the caller's."""
    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return int(min(pools, default=available_cores()))


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    import scipy.linalg  # noqa: F401  # scipy has a BLAS of its own, which a limit reaches only once it is loaded.

    with threadpool_limits(threads):
        yield
