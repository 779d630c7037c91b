"""A suite's three stages: preparing the data, making the runs, and aggregating them."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphgps_ext.common.config_files import config_text
from graphgps_ext.errors import InputError
from graphgps_ext.machine.files import replace_file
from graphgps_ext.report.paper_table import paper_table
from graphgps_ext.report.reading import read_experiments
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.runner.commands import prepare, summarise
from graphgps_ext.runner.execution.hosted import host_config
from graphgps_ext.runner.execution.run_many import run_many, unfinished
from graphgps_ext.runner.execution.slurm_jobs import Resources, Slurm
from graphgps_ext.runner.execution.subprocesses import PROGRAM, Subprocesses, succeeds
from graphgps_ext.runner.plans import RunPlan, by_experiment, plan_runs, resolve_experiment
from graphgps_ext.runner.starting import load_for

STAGES = ("prepare", "run", "aggregate")
DIGITS = 5


@dataclass(frozen=True)
class Suite:
    """Some configs with some seeds, in our pipeline or in the checkout whose main.py is `host`."""

    files: Mapping[Path, Mapping[str, Any] | None]  # with the settings of any that we write
    seeds: Sequence[int]
    overrides: Sequence[str] = ()
    host: Path | None = None
    max_requeues: int = 0

    def plans(self) -> list[RunPlan]:
        for key in {"seed", "run_multiple_splits"} & {*self.overrides[::2]}:
            raise InputError(f"Runs are chosen by --seeds, so {key} cannot be set.")
        plans = [plan for file in self.files for plan in self.plans_of(file)]
        for group in by_experiment(plans):
            if len(group) > len(self.seeds):
                folder = group[0].experiment.path
                raise InputError(f"Two configs would both write {folder}. Rename one of them.")
        return plans

    def plans_of(self, file: Path) -> list[RunPlan]:
        overrides = self.overrides if self.host else ["train.auto_resume", "True", *self.overrides]
        config = (host_config if self.host else resolve_experiment)(
            file, overrides, settings=self.files[file]
        )
        if config.get("run_multiple_splits"):
            command = "host" if self.host else "train"
            raise InputError(f"{file} sets run_multiple_splits, which only `{command}` can run.")
        configs = (config | {"seed": seed} for seed in self.seeds)
        return plan_runs(file, configs, overrides=overrides, host=self.host)

    def stage_command(self, stage: str, plans: Sequence[RunPlan]) -> list[str]:
        """Return the command for one stage of the configs of these plans."""
        files = [f"--cfg={file}" for file in dict.fromkeys(plan.file for plan in plans)]
        options = [f"--only={stage}", *files, f"--seeds={','.join(map(str, self.seeds))}"]
        options += [f"--host={self.host}"] if self.host else []
        return [*PROGRAM, "lrgb", *options, *self.overrides]


def run_suite(
    suite: Suite, stages: Collection[str], resources: Resources | None, dry_run: bool = False
) -> None:
    """Carry out some stages, through SLURM if `resources` are given, and otherwise here."""
    plans, runs, local = suite.plans(), "run" in stages, Subprocesses(suite.max_requeues)
    remaining = unfinished(with_data_to_check(plans) if runs and not dry_run else plans)
    for file, settings in suite.files.items():
        if settings is not None and not dry_run:
            replace_file(file, config_text(settings, "From --layers, which writes it each time."))
    if runs or dry_run or resources:
        show(plans, remaining)
    if resources is not None:
        before = suite.stage_command("prepare", remaining) * (
            "prepare" in stages and bool(remaining)
        )
        after = suite.stage_command("aggregate", plans) * ("aggregate" in stages)
        logs = plans[0].experiment.path.parent.absolute() / "slurm"
        run_many(remaining * runs, Slurm(resources, logs, local.command, before, after, dry_run))
    elif dry_run:
        print(*(shlex.join(local.command(plan)) for plan in remaining * runs), sep="\n")
    else:
        for first, *_ in by_experiment(remaining) if "prepare" in stages and not runs else ():
            prepare_data(first)  # A run prepares what it lacks.
        run_many(remaining * runs, local)
        if "aggregate" in stages:
            aggregate([first.experiment for first, *_ in by_experiment(plans)])
    has_waited = not dry_run and (resources is None or resources.wait)
    if has_waited and {*stages} != {"prepare"} and (failed := unfinished(plans)):
        titles = ", ".join(plan.folder.title for plan in failed)
        raise InputError(f"These runs did not finish: {titles}. The same command tries again.")


def with_data_to_check(plans: Sequence[RunPlan]) -> list[RunPlan]:
    """Load a user's files for stored runs, which would otherwise be skipped after an edit."""
    checked = []
    for group in by_experiment(plans):
        first = group[0]
        has_files = first.host is None and first.config.dataset.format.lower() == "files"
        is_needed = has_files and any(run.started for run in first.experiment.runs())
        dataset = load_for(first.config) if is_needed else None
        checked += [replace(plan, dataset=dataset) for plan in group]
    return checked


def show(plans: Sequence[RunPlan], remaining: Sequence[RunPlan]) -> None:
    left = {plan.folder.path for plan in remaining}
    for run in (plan.folder for plan in plans):
        state = "skip" if run.path not in left else "resume" if run.started else "start"
        print(f"{state:<7}{run.path}", flush=True)


def prepare_data(plan: RunPlan) -> None:
    if plan.host is None:
        prepare(str(plan.file), plan.overrides)
        return
    command = [*PROGRAM, "prepare", f"--host={plan.host}", f"--cfg={plan.file}", *plan.overrides]
    if not succeeds(command, hears_warnings=False):
        raise InputError(f"The host could not prepare {plan.file}.")


def aggregate(folders: Sequence[ExperimentFolder]) -> None:
    """Sum up each experiment that has a finished run, and tabulate them if there are several."""
    folders = [folder for folder in folders if any(run.finished for run in folder.runs())]
    for folder in folders:
        summarise(folder, DIGITS)
    if len(folders) > 1:
        experiments = read_experiments([folder.path for folder in folders])
        file = folders[0].path.with_name(f"{folders[0].path.name}-table.tex")
        replace_file(file, paper_table(experiments, "latex").encode())
        print(f"\n{paper_table(experiments, 'terminal')}\n\nWrote {file}")
