"""All the runs of one config."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from graphgps_ext import slurm
from graphgps_ext.config_files import find_config
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.tracking import check_tracking
from graphgps_ext.pipeline.configure import (
    Run,
    check_and_complete,
    configure,
    default_config,
    plan_runs,
    select_device,
)
from graphgps_ext.pipeline.settings import current_settings
from graphgps_ext.results.folders import ExperimentFolder, RunFolder, Score
from graphgps_ext.results.locks import whole
from graphgps_ext.results.ownership import Claim
from graphgps_ext.runner.fit import describe, fit
from graphgps_ext.runner.starting import load
from graphgps_ext.runner.training.processes import Processes
from graphgps_ext.signals import WARNING, StopRequest, handling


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
        configure(path, overrides)
        # Whatever can be wrong with the settings shows before any earlier result is touched.
        with blaming(path):
            check_and_complete()
            select_device()
            check_tracking()
            settings = current_settings()
            processes, runs = Processes(settings.hardware), plan_runs(repeat)
            claim = claim_runs(path, runs, overwrite)
            loaded = load(runs)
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
            for run in runs:
                folder = claim.folder.run(run.name)
                if not processes.by_leader(partial(is_done, folder)):
                    fit(loaded.start(run), folder, processes, stop)
            return processes.by_leader(lambda: summarise(claim.folder, settings.digits))


def claim_runs(config: Path, runs: Sequence[Run], overwrite: bool = False) -> Claim:
    """With the config as it stands before any data is loaded."""
    configs = {run.name: run.config() for run in runs}
    first = configs[runs[0].name]
    folder = ExperimentFolder.of(config, first.out_dir, first.name_tag)
    return Claim(folder, configs, default_config(), first.train.auto_resume, overwrite)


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
