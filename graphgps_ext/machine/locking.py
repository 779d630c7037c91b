"""Locks between jobs. With `flock` the system drops one when its process ends, so none is stale."""

import sys
from pathlib import Path

from filelock import FileLock, Timeout

PATIENCE = 10  # seconds


def stale_hint(path: Path) -> str:
    return (
        f"If there is none, a killed job has left {path} on a file system without flock: delete it."
    )


class WaitingLock:
    """A lock for short turns. It says what it waits for, if that takes long."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, FileLock(path)

    def acquire(self) -> None:
        try:
            self.lock.acquire(timeout=PATIENCE)
        except Timeout:
            print(f"Waiting for another job. {stale_hint(self.path)}", file=sys.stderr, flush=True)
            self.lock.acquire()

    def release(self, *_: object) -> None:
        self.lock.release()

    __enter__, __exit__ = acquire, release
