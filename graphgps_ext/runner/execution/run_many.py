"""The one way in which every command makes its runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from graphgps_ext.runner.plans import RunPlan, by_experiment, claim_of


class RunResult(NamedTuple):
    plan: RunPlan
    error: str = ""  # if it failed, and the executor went on

    def __str__(self) -> str:
        run = self.plan.folder
        if self.error:
            return f"{run.title} failed: {self.error}"
        metric = run.facts["metric_best"]
        return f"{run.title}: val {metric} {run.best('val')[metric]:.4g}"


class Executor(Protocol):
    """Decides where runs take place."""

    is_silent: bool  # If its runs print nothing, `run_many` prints a line for each.

    def run(self, plans: Iterable[RunPlan]) -> Iterator[RunResult]:
        """Carry out or resume each plan, and yield the results as they come."""


def run_many(plans: Sequence[RunPlan], executor: Executor) -> list[RunResult]:
    """Make those of the planned runs that have not finished, and return their results.

    Nothing starts unless all the plans agree with the results that are stored already.
    """
    remaining, results = unfinished(plans), list[RunResult]()
    for result in executor.run(remaining):
        results.append(result)
        if executor.is_silent:
            print(f"[{len(results)}/{len(remaining)}] {result}", flush=True)
    return results


def unfinished(plans: Sequence[RunPlan]) -> list[RunPlan]:
    """Return the plans that have work left, or refuse them if stored results are in their way."""
    done = set()
    for group in by_experiment(plan for plan in plans if plan.on_epoch is None):
        claim = claim_of(group)
        finished = (run for plan in group if (run := plan.folder).finished)
        done |= {run.path for run in finished if not claim.extends(run)}
        done -= {run.path for run in claim.check()}
    return [plan for plan in plans if plan.folder.path not in done]
