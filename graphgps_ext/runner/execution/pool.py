"""The executor for many short runs on one data set, side by side."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from joblib import Parallel, delayed

from graphgps_ext.errors import InputError, StorageError, explain_out_of_memory
from graphgps_ext.machine.signals import follow, handling
from graphgps_ext.pipeline import Dataset
from graphgps_ext.runner.execution.run_many import RunResult
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import RunPlan
from graphgps_ext.runner.starting import load_for

T = TypeVar("T")
_datasets: dict[str, Dataset] = {}  # In a worker: the latest pool's, under its name.


class Pool:
    """Processes that each read the data once. With one job, the runs are in this process."""

    is_silent = True

    def __init__(self, jobs: int) -> None:
        self.jobs, self.name = jobs, os.urandom(8).hex()

    def run(self, plans: Iterable[RunPlan]) -> Iterator[RunResult]:
        return self.map(attempt, plans)

    def map(self, function: Callable[[RunPlan], T], plans: Iterable[RunPlan]) -> Iterator[T]:
        """Yield the results in the order in which they end. A plan is drawn when it can start."""
        if self.jobs == 1:
            return map(function, plans)
        options = {"pre_dispatch": "n_jobs", "batch_size": 1, "return_as": "generator_unordered"}
        light = (replace(plan, dataset=None) for plan in plans)
        calls = (delayed(in_worker)(function, plan, self.name, os.getpid()) for plan in light)
        # The workers start here and inherit this, so Ctrl-C shows no traceback of their imports.
        with handling(signal.SIG_IGN, signal.SIGINT):
            return Parallel(self.jobs, "loky", **options)(calls)


def in_worker(function: Callable[[RunPlan], T], plan: RunPlan, pool: str, parent: int) -> T:
    follow(parent, insists=True)
    if pool not in _datasets:
        _datasets.clear()
        _datasets[pool] = load_for(plan.config)
    return function(replace(plan, dataset=_datasets[pool]))


def attempt(plan: RunPlan) -> RunResult:
    """Make a run. Its failure, such as a loss that diverges, does not end the others."""
    error = ""
    try:
        with explain_out_of_memory():
            list(ThisProcess("silent").run([plan]))
    except StorageError:
        raise
    except InputError as failure:
        error = str(failure)
    return RunResult(replace(plan, dataset=None), error)
