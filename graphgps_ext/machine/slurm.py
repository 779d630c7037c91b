"""The SLURM job that this process belongs to, if any."""

from __future__ import annotations

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphgps_ext.machine.signals import WARNING, Stopped

LAST_MINUTES = re.compile(r"[0-4]:\d\d")


def job_id() -> str | None:
    """Return this job's id. For a task of an array, it names that task alone."""
    if "SLURM_ARRAY_TASK_ID" in os.environ:
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ.get("SLURM_JOB_ID")


def restart_count() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))


def step_shape() -> tuple[int, int]:
    """Return the numbers of tasks and nodes in which srun has started this command."""
    if is_typed_in_a_shell():
        return 1, 1
    tasks, nodes = (int(os.environ.get(f"SLURM_STEP_NUM_{n}", 1)) for n in ("TASKS", "NODES"))
    return tasks, nodes


def is_typed_in_a_shell() -> bool:
    """Tell whether this is the shell of `srun --pty`. An srun within it has no terminal."""
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_TASK_PID") == str(os.getpid()):
        return False
    try:
        Path("/dev/tty").open().close()
    except OSError:
        return False
    return True


def status(job: str, *options: str) -> dict[str, str]:
    """Ask SLURM about a job. The answer is empty if it has forgotten the job."""
    fields = "State", "Reason", "TimeLeft", "PreemptTime"
    columns = ",".join(f"{field}:|" for field in fields)
    query = ["squeue", "--noheader", "--states=all", f"--Format={columns}", f"--jobs={job}"]
    lines = subprocess.run(
        [*query, *options], stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()
    return dict(zip(fields, lines[-1].split("|"))) if lines else {}


@contextmanager
def requeuing(limit: int) -> Iterator[None]:
    """Put the job back in the queue if SLURM stops it, at most `limit` times."""
    try:
        yield
    except Stopped as stop:
        if (job := job_id()) and stop.signal != signal.SIGINT:
            requeue(job, limit, is_warned=stop.signal == WARNING)
        raise


def requeue(job: str, limit: int, is_warned: bool) -> None:
    try:
        now = status(job)
        if now.get("Reason") != "TimeLimit":
            if now.get("State") != "RUNNING":
                print(f"Job {job} was cancelled, or SLURM requeues it itself.", flush=True)
                return
            # Others send SIGTERM too, such as `timeout`.
            is_ending = LAST_MINUTES.fullmatch(now["TimeLeft"]) or now["PreemptTime"][:1].isdigit()
            if not (is_warned or is_ending):
                print(f"Job {job} has time left, so it is not requeued.", flush=True)
                return
        if restart_count() >= limit:
            print(f"Job {job} is not requeued: the limit is {limit} times.", flush=True)
            return
        print(f"Requeuing job {job} ({restart_count() + 1} of at most {limit}).", flush=True)
        subprocess.run(["scontrol", "requeue", job])
    except OSError as error:  # A container may lack SLURM's commands.
        print(f"Cannot requeue job {job}: {error}", flush=True)
