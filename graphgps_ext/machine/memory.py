"""The memory that this process may use."""

from pathlib import Path

import psutil

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_memory() -> int:
    """Return the bytes of this machine, or of its container if that has fewer."""
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    total = psutil.virtual_memory().total
    return min(int(limit), total) if limit.isdecimal() else total
