"""Many short runs on one data set, side by side in processes that read it once."""

import io
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from typing import Any, TypeVar

from joblib import Parallel, delayed

from graphgps_ext.errors import naming_sizes
from graphgps_ext.pipeline.sources import remembering
from graphgps_ext.signals import follow, handling

T = TypeVar("T")
_memories: dict[str, dict[str, Any]] = {}  # In a worker: the latest pool's, under its name.


class Pool:
    """With one job, tasks run in this process. What they print is dropped; runs keep logs."""

    def __init__(self, jobs: int, memory: dict[str, Any]) -> None:
        self.jobs, self.memory, self.name = jobs, memory, os.urandom(8).hex()

    def map(self, function: Callable[[Any], T], tasks: Iterable[Any]) -> Iterator[T]:
        """In the order in which they end. A task is drawn only when a process is free."""
        if self.jobs == 1:
            return (quietly(function, task, self.memory) for task in tasks)
        options = {"pre_dispatch": "n_jobs", "batch_size": 1, "return_as": "generator_unordered"}
        calls = (delayed(in_worker)(function, task, self.name, os.getpid()) for task in tasks)
        # The workers start here and inherit this, so Ctrl-C shows no traceback of their imports.
        with handling(signal.SIG_IGN, signal.SIGINT):
            return Parallel(self.jobs, "loky", **options)(calls)


def in_worker(function: Callable[[Any], T], task: Any, pool: str, parent: int) -> T:
    follow(parent, insists=True)
    if pool not in _memories:
        _memories.clear()
    return quietly(function, task, _memories.setdefault(pool, {}))


def quietly(function: Callable[[Any], T], task: Any, memory: dict[str, Any]) -> T:
    with remembering(memory), redirect_stdout(io.StringIO()), naming_sizes():
        return function(task)
