"""The executor that gives each run a process of its own, in our pipeline or in a host."""

import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphgps_ext.machine import slurm
from graphgps_ext.machine.signals import STOPS, Stopped, as_parent, handling
from graphgps_ext.runner.execution.hosted import RESUMING, mark_finished
from graphgps_ext.runner.execution.run_many import RunResult
from graphgps_ext.runner.plans import Plan, claim_of
from graphgps_ext.runner.recording.provenance import record_attempt

PROGRAM = (sys.executable, "-m", "graphgps_ext")


class Subprocesses:
    """Makes one run after another, and goes on after a failure."""

    is_silent = False

    def __init__(self, max_requeues: int = 0) -> None:
        self.max_requeues = max_requeues

    def run(self, plans: Iterable[Plan]) -> Iterator[RunResult]:
        for plan in plans:
            is_done = self.run_in_host(plan) if plan.host else succeeds(self.command(plan))
            yield RunResult(plan, "" if is_done else "Its process ended with an error.")

    def command(self, plan: Plan) -> list[str]:
        """Return the command that makes this one run, with its locks and its requeuing."""
        options = [f"--cfg={plan.file}", f"--max-requeues={self.max_requeues}"]
        seed = plan.config.seed
        if plan.host is None:
            return [*PROGRAM, "train", *options, "seed", str(seed), *plan.overrides]
        options += ["--only=run", f"--seeds={seed}", f"--host={plan.host}"]
        return [*PROGRAM, "lrgb", *options, *plan.overrides]

    def run_in_host(self, plan: Plan) -> bool:
        """Start the host, and do the bookkeeping that it lacks."""
        where = "seed", str(plan.config.seed), "out_dir", str(plan.experiment.path.parent)
        with slurm.requeuing(self.max_requeues), claim_of([plan]).held():
            record_attempt(plan.folder, host=str(plan.host))
            if is_done := host_succeeds(plan, [*RESUMING, *plan.overrides, *where]):
                mark_finished(plan.folder, plan.config)
        return is_done


def host_succeeds(plan: Plan, overrides: Sequence[str]) -> bool:
    command = [*PROGRAM, "host", str(plan.host), "--cfg", str(plan.file), *overrides]
    return succeeds(command, hears_warnings=False)


def succeeds(command: Sequence[str], hears_warnings: bool = True) -> bool:
    """Run a command. A signal goes on to it, and stops this process too once it has ended."""
    received = []

    def pass_on(number: int, _: Any) -> None:
        received.append(number)
        if number != signal.SIGINT:  # The terminal has sent that to the child already.
            child.send_signal(number if hears_warnings else signal.SIGTERM)

    sys.stdout.flush()
    with as_parent():
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    with handling(pass_on, *STOPS):
        child.wait()
    if received:
        raise Stopped(received[0])
    return child.returncode == 0
