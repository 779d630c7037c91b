"""The executor that trains in this process. The others all end up in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.tracking import can_track
from graphgps_ext.machine import slurm
from graphgps_ext.machine.signals import StopRequest
from graphgps_ext.pipeline import (
    Dataset,
    RunData,
    build,
    prepare_run,
    torch_threads,
    with_device,
)
from graphgps_ext.pipeline.preparation import Split
from graphgps_ext.runner.execution.run_many import RunResult
from graphgps_ext.runner.fit import fit, fit_trial
from graphgps_ext.runner.own_data import new_record, own_rows, stored_record
from graphgps_ext.runner.plans import RunPlan, by_experiment, claim_of
from graphgps_ext.runner.pretrained_runs import find_pretrained, split_for
from graphgps_ext.runner.recording.progress import Display
from graphgps_ext.runner.starting import load_for
from graphgps_ext.runner.training.processes import Processes


class ThisProcess:
    """Makes one run after another, and raises the first error."""

    is_silent = False

    def __init__(self, display: Display = "auto", max_requeues: int | None = None) -> None:
        self.display, self.max_requeues, self.stop = display, max_requeues, StopRequest()

    def run(self, plans: Iterable[RunPlan]) -> Iterator[RunResult]:
        for group in by_experiment(plans):
            with torch_threads(group[0].config):
                self.run_experiment(group)
            yield from map(RunResult, group)

    def run_experiment(self, plans: Sequence[RunPlan]) -> None:
        # Whatever can be wrong with the settings shows before any earlier result is touched.
        with blaming(plans[0].file):
            plans = [replace(plan, config=on_this_machine(plan)) for plan in plans]
            first, options = plans[0], plans[0].config.train
            processes = Processes(first.config)
            dataset = first.dataset or load_for(first.config)
            splits = [choose_split(plan, dataset) for plan in plans]
            data = prepare_run(first.config, dataset, splits[0], find_pretrained(first.config))
            model = build(data.config, data.pretrained)
            check_is_divisible(data, processes.size)

        processes.launch(model)
        with ExitStack() as stack:
            if self.max_requeues is not None and options.auto_resume and options.enable_ckpt:
                stack.enter_context(slurm.requeuing(self.max_requeues))
            if first.on_epoch is None:
                processes.by_leader(lambda: stack.enter_context(claim_of(plans).held()))
            for plan, split in zip(plans, splits):
                if plan is not first:
                    pretrained = find_pretrained(plan.config)
                    data = prepare_run(plan.config, dataset, split, pretrained, earlier=data)
                    model = build(data.config, pretrained)
                if plan.on_epoch is not None:
                    fit_trial(model, data, processes, plan.on_epoch)
                elif processes.by_leader(partial(begin, plan, dataset, split)):
                    fit(model, data, plan.folder, processes, self.stop, self.display)


def on_this_machine(plan: RunPlan) -> Config:
    config = with_device(plan.config)
    return config | {"wandb.use": config.wandb.use and plan.on_epoch is None and can_track()}


def choose_split(plan: RunPlan, dataset: Dataset) -> Split:
    """Return the split with which the run was begun, or else the one that its config asks for."""
    run = plan.folder
    goes_on = run.started and run.is_ours and not plan.overwrite
    rows = own_rows(stored_record(run, dataset), dataset) if goes_on else None
    return Split(rows) if rows else split_for(plan.config, dataset)


def check_is_divisible(data: RunData, processes: int) -> None:
    graphs, parts = data.inputs()
    if len(graphs) == 1 and parts is None and processes > 1:
        raise InputError(
            f"A single graph is one batch, which {processes} processes cannot share. "
            "Give each of them a seed of its own, or set train.sampler cluster."
        )


def begin(plan: RunPlan, dataset: Dataset, split: Split) -> bool:
    """Record the run's data, unless another job has finished the run meanwhile."""
    if not plan.folder.finished:
        new_record(dataset, split.rows).write(plan.folder)
    return not plan.folder.finished
