"""The SLURM job that this process belongs to, if any."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from graphgps_ext.signals import Stopped


def job_id() -> str | None:
    """One task of an array has the array's own id, which would name all the tasks."""
    if "SLURM_ARRAY_TASK_ID" in os.environ:
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ.get("SLURM_JOB_ID")


def restart_count() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))


def step_shape() -> tuple[int, int]:
    """The numbers of tasks and nodes that srun has started."""
    tasks, nodes = (int(os.environ.get(f"SLURM_STEP_NUM_{n}", 1)) for n in ("TASKS", "NODES"))
    return tasks, nodes


@contextmanager
def requeuing(limit: int) -> Iterator[None]:
    """Put the job back in the queue if SLURM stops it, at most `limit` times."""
    try:
        yield
    except Stopped as stop:
        if (job := job_id()) and stop.signal != signal.SIGINT:
            requeue(job, limit)
        raise


def requeue(job: str, limit: int) -> None:
    try:
        query = ["squeue", "--noheader", "--states=all", "--format=%T %r", f"--jobs={job}"]
        state = subprocess.run(query, stdout=subprocess.PIPE, text=True).stdout.split()
        if not {"RUNNING", "TimeLimit"} & {*state}:
            print(f"Job {job} was cancelled, or SLURM requeues it itself.", flush=True)
            return
        if restart_count() >= limit:
            print(f"Job {job} is not requeued: the limit is {limit} times.", flush=True)
            return
        print(f"Requeuing job {job} ({restart_count() + 1} of at most {limit}).", flush=True)
        subprocess.run(["scontrol", "requeue", job])
    except OSError as error:  # A container may lack SLURM's commands.
        print(f"Cannot requeue job {job}: {error}", flush=True)
