"""The executor for SLURM: one job prepares, an array trains, and one aggregates."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphgps_ext.errors import InputError
from graphgps_ext.machine import slurm
from graphgps_ext.machine.files import writing
from graphgps_ext.runner.execution.run_many import RunResult
from graphgps_ext.runner.plans import RunPlan

WARNING_SECONDS = 120
# The other two jobs are one task on one node, without a GPU.
FOR_TRAINING_ONLY = ("--gpu", "--gres", "--nodes", "--ntasks", "--signal", "--exclusive")
PER_GPU = "-per-gpu"
OURS = ("--array", "--wrap", "--chdir", "--test-only")
# With these, sbatch does not tell which job it has queued.
SILENT = ("--quiet", "--usage", "--version")
OF_A_PARTITION = ("--partition", "--qos", "--constraint", "--reservation", "--nodelist")
# Until its imports end, the warning would kill a run. Without the warning, SIGTERM saves it.
DEAF_AT_FIRST = ("sh", "-c", 'trap "" USR1; exec "$@"', "sh")


@dataclass(frozen=True)
class Resources:
    options: Sequence[str] = ()  # Of sbatch, each a single word.
    cpu_partition: str | None = None
    wait: bool = False

    def __post_init__(self) -> None:
        for option in self.options:
            name = option.split("=")[0]  # sbatch takes abbreviations too.
            if any(whole.startswith(name) for whole in SILENT):
                raise InputError(f"{option} cannot be passed to sbatch: it hides the job's number.")
            if any(whole.startswith(name) for whole in OURS):
                raise InputError(
                    f"{option} cannot be passed to sbatch: the plan sets it. See it with --dry-run."
                )

    def of_stage(self, stage: str) -> list[str]:
        if stage == "run":
            warning = f"--signal=USR1@{WARNING_SECONDS}"
            return ["--requeue", warning, *self.options]
        shared = [
            option
            for option in self.options
            if not option.startswith(FOR_TRAINING_ONLY) and PER_GPU not in option.split("=")[0]
        ]
        if self.cpu_partition is None:
            return shared
        shared = [option for option in shared if not option.startswith(OF_A_PARTITION)]
        return [*shared, f"--partition={self.cpu_partition}"]


@dataclass(frozen=True)
class Slurm:
    """Submits up to three jobs, each waiting for the one before. It yields no results.

    Attributes:
        resources, logs: What the jobs ask for, and the folder of their output.
        command: Returns the command of one run, which becomes a task of the array.
        before, after: The commands that prepare and aggregate, if they are wanted.
        dry_run: Whether to print the jobs instead.
    """

    resources: Resources
    logs: Path
    command: Callable[[RunPlan], Sequence[str]]
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    dry_run: bool = False
    is_silent = False

    def run(self, plans: Iterable[RunPlan]) -> Iterator[RunResult]:
        tasks = list(map(self.command, plans))
        scripts = {
            "prepare": self.before and f"exec {shlex.join(self.before)}",
            "run": tasks and array_script(tasks),
            "aggregate": self.after and f"exec {shlex.join(self.after)}",
        }
        if not self.dry_run:
            if shutil.which("sbatch") is None:
                raise InputError("sbatch is not on the PATH. Drop --slurm to run on this machine.")
            with writing(self.logs):
                self.logs.mkdir(exist_ok=True)
        submit(self, {stage: str(text) for stage, text in scripts.items() if text}, len(tasks))
        return iter(())


def submit(jobs: Slurm, scripts: dict[str, str], tasks: int) -> None:
    resources, logs, dry_run, chosen = jobs.resources, jobs.logs, jobs.dry_run, list(scripts)
    submitted: list[str] = []
    cluster: list[str] = []  # A job can wait only for one on its own cluster.
    for stage in chosen:
        command = ["sbatch", "--parsable", *log_options(stage, logs)]
        command += [*resources.of_stage(stage), *cluster]
        if stage == "run":
            command.append(f"--array=0-{tasks - 1}")
        if submitted:
            command = waiting_for(submitted[-1], stage, command)
        if resources.wait and stage == chosen[-1]:
            command.append("--wait")
        script = f"#!/bin/sh\n{scripts[stage]}\n"
        if dry_run:
            print(f"\n{shlex.join(command)} <<'END'\n{script}END")
            submitted.append(stage.upper())
            continue
        result = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True)
        job, _, place = result.stdout.strip().partition(";")
        if not job:
            if submitted:  # Half a plan would only be in the way of the corrected one.
                subprocess.run(["scancel", *cluster, *submitted])
            raise InputError(f"sbatch refused the job to {stage}, so nothing is queued.")
        submitted.append(job)
        cluster = [f"--clusters={place}"] if place else []
        print(f"Job {job} to {stage} logs to {logs}", flush=True)
        if result.returncode:  # With --wait, it is the job's own.
            raise InputError(f"Job {job} failed. See {logs}/{stage}-{job}*.log")
    # For a job that was cancelled before it began, sbatch reports success.
    has_waited = resources.wait and submitted and not dry_run
    if has_waited and slurm.status(submitted[-1], *cluster).get("State") == "CANCELLED":
        raise InputError(f"Job {submitted[-1]} was cancelled.")


def array_script(tasks: Sequence[Sequence[str]]) -> str:
    """Write the array's script. Under srun the warning reaches the run, and not only the shell."""
    cases = [f"{i}) run {shlex.join(command)} ;;" for i, command in enumerate(tasks)]
    return "\n".join(
        [
            # Some versions of srun do not inherit it.
            '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"',
            f'run() {{ exec srun --kill-on-bad-exit {shlex.join(DEAF_AT_FIRST)} "$@"; }}',
            'case "$SLURM_ARRAY_TASK_ID" in',
            *cases,
            "esac",
        ]
    )


def log_options(stage: str, logs: Path) -> list[str]:
    pattern = "%A_%a" if stage == "run" else "%j"
    output = f"{str(logs).replace('%', '%%')}/{stage}-{pattern}.log"
    return [f"--job-name=lrgb-{stage}", f"--output={output}", "--open-mode=append"]


def waiting_for(job: str, stage: str, command: list[str]) -> list[str]:
    """Make a job wait for another. Aggregation follows even runs that failed, to report them."""
    own = [word for word in command if not word.startswith("--dependency")]
    condition = "afterok" if stage == "run" else "afterany"
    return [*own, f"--dependency={condition}:{job}", "--kill-on-invalid-dep=yes"]
