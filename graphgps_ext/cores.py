"""The cores that this process may use."""

import os


def usable_cores() -> int:
    """A config's threads and workers would crowd a smaller allocation."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
