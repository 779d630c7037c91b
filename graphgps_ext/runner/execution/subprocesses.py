"""The executor that gives each run a process of its own, in our pipeline or in a host."""

from __future__ import annotations

import math
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from graphgps_ext.machine import slurm
from graphgps_ext.machine.signals import STOPS, Stopped, as_parent, handling
from graphgps_ext.runner.execution.hosted import RESUMING, RowWatcher, mark_finished
from graphgps_ext.runner.execution.run_many import RunResult
from graphgps_ext.runner.plans import RunPlan, claim_of
from graphgps_ext.runner.recording.provenance import record_attempt

PROGRAM = (sys.executable, "-m", "graphgps_ext")
POLL_SECONDS = 0.5


class Subprocesses:
    """Makes one run after another, and goes on after a failure."""

    is_silent = False

    def __init__(self, max_requeues: int = 0) -> None:
        self.max_requeues = max_requeues

    def run(self, plans: Iterable[RunPlan]) -> Iterator[RunResult]:
        for plan in plans:
            is_done = self.run_in_host(plan) if plan.host else succeeds(self.command(plan))
            yield RunResult(plan, "" if is_done else "Its process ended with an error.")

    def command(self, plan: RunPlan) -> list[str]:
        """Return the command that makes this one run, with its locks and its requeuing."""
        options = [f"--cfg={plan.file}", f"--max-requeues={self.max_requeues}"]
        seed = plan.config.seed
        if plan.host is None:
            return [*PROGRAM, "train", *options, "seed", str(seed), *plan.overrides]
        options += ["--only=run", f"--seeds={seed}", f"--host={plan.host}"]
        return [*PROGRAM, "lrgb", *options, *plan.overrides]

    def run_in_host(self, plan: RunPlan) -> bool:
        """Start the host, and do the bookkeeping that it lacks."""
        where = ["seed", str(plan.config.seed), "out_dir", str(plan.experiment.path.parent)]
        where += ["share.has_planned_folder", "True"]
        command = [*PROGRAM, "host", str(plan.host), "--cfg", str(plan.file)]
        if plan.on_epoch is not None:
            plan.folder.path.mkdir(parents=True, exist_ok=True)
            with (plan.folder.path / "output.log").open("w") as log:
                watch = RowWatcher(plan.folder, plan.config, plan.on_epoch)
                if is_done := succeeds([*command, *plan.overrides, *where], False, watch, log):
                    watch.finish()
                return is_done
        with slurm.requeuing(self.max_requeues), claim_of([plan]).held():
            record_attempt(plan.folder, host=str(plan.host))
            # Some hosts fail if they are resumed after their last epoch.
            is_done = plan.folder.has_epochs(plan.config.get("optim.max_epoch", math.inf))
            if is_done or succeeds([*command, *RESUMING, *plan.overrides, *where], False):
                mark_finished(plan.folder, plan.config)
        return plan.folder.finished


def succeeds(
    command: Sequence[str],
    hears_warnings: bool = True,
    watch: Callable[[], None] = lambda: None,
    log: IO[str] | None = None,
) -> bool:
    """Run a command. A signal goes on to it, and stops this process too once it has ended.

    Args:
        command, log: The command, and the file that takes its output in place of ours.
        hears_warnings: Whether it can take SLURM's warning, or should get SIGTERM for it.
        watch: It is called now and then, and at the end. If it raises, the command is ended.
    """
    received = []

    def pass_on(number: int, _: Any) -> None:
        received.append(number)
        if number != signal.SIGINT:  # The terminal has sent that to the child already.
            child.send_signal(number if hears_warnings else signal.SIGTERM)

    sys.stdout.flush()
    with as_parent():
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        with handling(pass_on, *STOPS):
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(POLL_SECONDS)
                watch()
    finally:
        child.terminate()
        child.wait()
    if received:
        raise Stopped(received[0])
    return child.returncode == 0
