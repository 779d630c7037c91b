"""The time that a comparison has left, and what its models cost on this machine."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from graphgps_ext.comparison.budget import Length, RunCost, cost_of, seconds_for
from graphgps_ext.comparison.runs import ComparisonRuns
from graphgps_ext.results.comparisons import SHORT

MOST_SLOWNESS = 1.5


class Clock:
    """Predicts how long runs take. `deadline` is a reading of `time.monotonic`."""

    def __init__(self, runs: ComparisonRuns, deadline: float) -> None:
        self.runs, self.deadline = runs, deadline
        self.slowness = 1.0  # how much longer the last heats took than their rows say

    @property
    def seconds_left(self) -> float:
        """The time until the deadline, as the costs of the runs count it."""
        return (self.deadline - time.monotonic()) / self.slowness

    def cost(self, model: str) -> RunCost:
        """Return what a model's latest run has cost, or else its long twin's, or its rehearsal."""
        twin = model.removesuffix(SHORT)
        rehearsal = RunCost(*self.runs.folder.record.get("costs", {}).get(twin, (1.0, 0.0, 0.0)))
        run = self.runs.latest(model) or self.runs.latest(twin)
        if run is None:
            return rehearsal
        return cost_of(run, self.runs.batches(run.written_config), rehearsal.start)

    def seconds_for(self, costs: Sequence[RunCost], length: Length, epochs_done: int = 0) -> float:
        return seconds_for(costs, length, self.runs.pool.jobs, epochs_done)

    @contextmanager
    def calibrating(self, models: Sequence[str], length: Length) -> Iterator[None]:
        """Learn from some runs how far their costs fall short of the time that passes."""
        started = time.monotonic()
        yield
        predicted = self.seconds_for([*map(self.cost, models)], length)
        self.slowness = min(max((time.monotonic() - started) / predicted, 1), MOST_SLOWNESS)
