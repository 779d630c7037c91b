"""The cores that this process may use."""

import os


def usable_cores() -> int:
    """Count the cores that this process may use, which in a job may be few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads(otherwise: int) -> int:
    """Return what `num_threads` is where no config gives it."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(outermost) if outermost.isdecimal() and int(outermost) else otherwise


def allowed_threads() -> int:
    """Count the threads that OMP_NUM_THREADS and the usable cores allow."""
    return min(default_threads(usable_cores()), usable_cores())


def spin_briefly() -> None:
    """Make idle threads give way soon. By default they spin on cores that other jobs may need.

    This has an effect only before torch is imported.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
