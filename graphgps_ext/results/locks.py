"""One job at a time for each run's folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from graphgps_ext.errors import StorageError
from graphgps_ext.machine.files import writing
from graphgps_ext.machine.locking import WaitingLock, stale_hint
from graphgps_ext.results.folders import ExperimentFolder, RunFolder


class BusyError(StorageError):
    """Another job holds the lock."""


@contextmanager
def locked(folder: ExperimentFolder, name: str, wait: bool = False) -> Iterator[None]:
    path = folder.path / ".locks" / name
    lock = WaitingLock(path) if wait else FileLock(path, timeout=0)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise BusyError(
                f"Another job is writing {folder.path / name}. Let it end, or choose another "
                f"seed, name_tag or out_dir. {stale_hint(path)}"
            ) from None
    try:
        yield
    finally:
        lock.release()


def lock_experiment(folder: ExperimentFolder) -> AbstractContextManager[None]:
    """Lock the files that an experiment's runs share. It waits, so hold it only briefly."""
    return locked(folder, "all", wait=True)


def is_busy(folder: ExperimentFolder, run: RunFolder) -> bool:
    try:
        with locked(folder, run.path.name):
            return False
    except BusyError:
        return True
