"""A suite's stages on this machine, one run after another."""

import shlex
from collections.abc import Collection, Sequence

from graphgps_ext import slurm
from graphgps_ext.errors import InputError
from graphgps_ext.runner.experiment import prepare, summarise
from graphgps_ext.suite.child import succeeds
from graphgps_ext.suite.plan import Job, Suite, check_finished

DIGITS = 5


def run_here(suite: Suite, stages: Collection[str], dry_run: bool = False) -> None:
    jobs = suite.remaining()
    if "run" in stages or dry_run:
        suite.show()
    if dry_run:
        for job in jobs if "run" in stages else ():
            print(shlex.join(suite.job_command(job)))
        return
    if "prepare" in stages and "run" not in stages:  # A run prepares what it lacks.
        prepare_all(suite, jobs)
    failed = [job for job in jobs if not run_job(suite, job)] if "run" in stages else []
    if "aggregate" in stages:
        for claim in suite.claims.values():
            if any(run.finished for run in claim.folder.runs()):
                summarise(claim.folder, DIGITS)
        failed = suite.remaining()
    check_finished(failed)


def prepare_all(suite: Suite, jobs: Sequence[Job]) -> None:
    for config in dict.fromkeys(job.config for job in jobs):
        if suite.host is None:
            prepare(str(config), suite.overrides)
        elif not suite.host.prepare(config, suite.overrides):
            raise InputError(f"The host could not prepare {config}.")


def run_job(suite: Suite, job: Job) -> bool:
    if suite.host is None:
        return succeeds(suite.job_command(job))
    with slurm.requeuing(suite.max_requeues):
        return suite.host.run(job.config, job.seed, suite.overrides, suite.claims[job.config])
