"""All the runs of one config."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from graphgps_ext import slurm
from graphgps_ext.config_files import find_config
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.tracking import check_tracking
from graphgps_ext.pipeline.configure import (
    Run,
    check_and_complete,
    configure,
    plan_runs,
    select_device,
)
from graphgps_ext.pipeline.loading import describe
from graphgps_ext.pipeline.preparation import Loaded
from graphgps_ext.pipeline.settings import current_settings
from graphgps_ext.results.folders import ExperimentFolder, RunFolder, Score
from graphgps_ext.results.locks import whole
from graphgps_ext.runner.claiming import claim_runs, configure_experiment
from graphgps_ext.runner.fit import fit
from graphgps_ext.runner.own_data import data_change, new_record
from graphgps_ext.runner.starting import load
from graphgps_ext.runner.training.processes import Processes
from graphgps_ext.signals import WARNING, StopRequest, handling

KEEPS_DEFAULTS = "it was begun with release 0.1, and keeps its defaults. For today's, set name_tag."


def train(
    config: str,
    overrides: Sequence[str] = (),
    repeat: int = 1,
    overwrite: bool = False,
    max_requeues: int = 0,
) -> Score:
    stop = StopRequest()
    # SLURM's warning may come while data loads. The run then stops after its first step.
    with handling(stop, WARNING):
        path = find_config(config)
        # Whatever can be wrong with the settings shows before any earlier result is touched.
        kept = configure_experiment(path, overrides, repeat if overwrite else 0)
        with blaming(path):
            select_device()
            check_tracking()
            settings = current_settings()
            processes, runs = Processes(settings.hardware), plan_runs(repeat)
            claim = claim_runs(path, runs, kept, overwrite)
            loaded = load(runs, None if overwrite else claim.folder)
            claim.data_change = partial(data_change, loaded.source)
            model, _, data, *_ = loaded.start(runs[0])
            if len(data.graphs) == 1 and data.parts is None and processes.size > 1:
                raise InputError(
                    f"A single graph is one batch, which {processes.size} processes cannot share. "
                    "Give each of them a seed of its own, or set train.sampler cluster."
                )

        processes.launch(model)
        with ExitStack() as stack:
            if settings.saving.auto_resume and settings.saving.enabled:
                stack.enter_context(slurm.requeuing(max_requeues))
            processes.by_leader(lambda: stack.enter_context(claim.held()))
            if kept and processes.leads:
                print(f"{claim.folder.path.name}: {KEEPS_DEFAULTS}")
            for run in runs:
                folder = claim.folder.run(run.name)
                if not processes.by_leader(partial(is_done, folder)):
                    processes.by_leader(partial(record_data, loaded, run, folder))
                    fit(loaded.start(run), folder, processes, stop)
            return processes.by_leader(lambda: summarise(claim.folder, settings.digits))


def record_data(loaded: Loaded, run: Run, folder: RunFolder) -> None:
    new_record(loaded.source, loaded.splits[run].rows).write(folder)


def is_done(run: RunFolder) -> bool:
    if run.finished:
        print(f"{run.title}: finished earlier")
    return run.finished


def summarise(folder: ExperimentFolder, digits: int) -> Score:
    with whole(folder):
        score = folder.aggregate(digits)
    if outgrown := [run.path.name for run in folder.outgrown()]:
        print(f"{folder.path.name}: left out, since they had fewer epochs: {', '.join(outgrown)}")
    print(f"{folder.path.name}: {score}")
    return score


def prepare(config: str, overrides: Sequence[str] = ()) -> None:
    """Check a config, and download and compute all that its runs will read. It needs no GPU."""
    path = find_config(config)
    configure(path, overrides)
    with blaming(path):
        check_and_complete()
        runs = plan_runs(1)
        start = load(runs).start(runs[0])
    count = sum(parameter.numel() for parameter in start.model.parameters())
    ready = f"{path.stem} is ready: {describe(start.data.graphs)}, {count:,} parameters"
    print(*start.notes, ready, sep="\n")
