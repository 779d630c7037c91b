"""A suite as three SLURM jobs: one prepares, an array trains, and one aggregates."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphgps_ext import slurm
from graphgps_ext.errors import InputError
from graphgps_ext.files import writing
from graphgps_ext.suite.plan import Job, Suite, check_finished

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


def submit(
    suite: Suite, stages: Collection[str], resources: Resources, dry_run: bool = False
) -> None:
    suite.show()
    jobs, logs = suite.remaining(), suite.jobs()[0].folder.path.parents[1].absolute() / "slurm"
    scripts = {}
    if jobs:
        scripts["prepare"] = f"exec {shlex.join(suite.stage_command('prepare', jobs))}"
        scripts["run"] = array_script(suite, jobs)
    scripts["aggregate"] = f"exec {shlex.join(suite.stage_command('aggregate', suite.jobs()))}"
    chosen = [stage for stage in scripts if stage in stages]
    if not dry_run:
        if shutil.which("sbatch") is None:
            raise InputError("sbatch is not on the PATH. Drop --slurm to run on this machine.")
        with writing(logs):
            logs.mkdir(exist_ok=True)

    submitted: list[str] = []
    cluster: list[str] = []  # A job can wait only for one on its own cluster.
    for stage in chosen:
        command = [
            "sbatch",
            "--parsable",
            *naming(stage, logs),
            *resources.of_stage(stage),
            *cluster,
        ]
        if stage == "run":
            command.append(f"--array=0-{len(jobs) - 1}")
        if submitted:
            command = after(submitted[-1], stage, command)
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
    if resources.wait and submitted and not dry_run:
        # For a job that was cancelled before it began, sbatch reports success.
        if slurm.status(submitted[-1], *cluster).get("State") == "CANCELLED":
            raise InputError(f"Job {submitted[-1]} was cancelled.")
        if chosen != ["prepare"]:
            check_finished(suite.remaining())


def array_script(suite: Suite, jobs: Sequence[Job]) -> str:
    """Under srun the warning signal reaches the run itself, and not only this shell."""
    cases = [f"{i}) run {shlex.join(suite.job_command(job))} ;;" for i, job in enumerate(jobs)]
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


def naming(stage: str, logs: Path) -> list[str]:
    pattern = "%A_%a" if stage == "run" else "%j"
    output = f"{str(logs).replace('%', '%%')}/{stage}-{pattern}.log"
    return [f"--job-name=lrgb-{stage}", f"--output={output}", "--open-mode=append"]


def after(job: str, stage: str, command: list[str]) -> list[str]:
    """Training needs its data. Aggregation also reports the runs that failed."""
    own = [word for word in command if not word.startswith("--dependency")]
    condition = "afterok" if stage == "run" else "afterany"
    return [*own, f"--dependency={condition}:{job}", "--kill-on-invalid-dep=yes"]
