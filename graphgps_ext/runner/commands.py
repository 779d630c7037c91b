"""`train`, `prepare` and `demo`: all the runs of one config, in this process."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from lightning_fabric.utilities.rank_zero import rank_zero_only

from graphgps_ext.common.config_files import find_config
from graphgps_ext.errors import blaming
from graphgps_ext.hosts.launch import with_built_model
from graphgps_ext.machine.signals import WARNING, handling
from graphgps_ext.pipeline import (
    build,
    count_parameters,
    resolve,
    torch_threads,
    with_device,
)
from graphgps_ext.pipeline.loading import describe
from graphgps_ext.results.folders import ExperimentFolder, Score
from graphgps_ext.results.locks import lock_experiment
from graphgps_ext.runner.execution.run_many import run_many
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import RunPlan, plan_runs, repeated, resolve_experiment
from graphgps_ext.runner.recording.progress import Display
from graphgps_ext.runner.starting import load_for, run_data

DEMO_MODELS = {"ALS+, 1 layer": "demo/chains-ALSPlus", "GAT, 2 layers": "demo/chains-GAT"}


def train(
    name: str,
    overrides: Sequence[str] = (),
    repeat: int = 1,
    overwrite: bool = False,
    max_requeues: int = 0,
    display: Display = "auto",
) -> Score | None:
    """Train a config, given by its path or shipped name. Only the leading process gets a score."""
    executor = ThisProcess(display, max_requeues)
    # SLURM's warning may come while data loads. The run then stops after its first step.
    with handling(executor.stop, WARNING):
        file = find_config(name)
        config = resolve_experiment(file, overrides, repeat if overwrite else 0)
        with blaming(file):
            configs = repeated(with_device(config), repeat)
            dataset = load_for(configs[0])
        return train_plans(plan_runs(file, configs, dataset=dataset, overwrite=overwrite), executor)


def train_plans(plans: Sequence[RunPlan], executor: ThisProcess) -> Score | None:
    made = {result.plan.folder.path for result in run_many(plans, executor)}
    if getattr(rank_zero_only, "rank", 0):
        return None
    for run in (plan.folder for plan in plans if plan.folder.path not in made):
        print(f"{run.title}: finished earlier")
    return summarise(plans[0].experiment, plans[0].config.round)


def summarise(folder: ExperimentFolder, digits: int) -> Score:
    with lock_experiment(folder):
        score = folder.aggregate(digits)
    if shorter := [run.path.name for run in folder.shorter_runs()]:
        print(f"{folder.path.name}: left out, since they had fewer epochs: {', '.join(shorter)}")
    print(f"{folder.path.name}: {score}")
    return score


def prepare(name: str, overrides: Sequence[str] = (), host: Path | None = None) -> None:
    """Check a config, and download and compute all that its runs will read. It needs no GPU."""
    file = find_config(name)
    if host is not None:
        count = with_built_model(host, file, overrides, lambda built: count_parameters(built.model))
        print(f"{file.stem} is ready: {count:,} parameters")
        return
    config = resolve(file, overrides)
    with blaming(file), torch_threads(config):
        data = run_data(repeated(config, 1)[0])
        count = count_parameters(build(data.config, data.pretrained))
        ready = f"{file.stem} is ready: {describe(data.inputs().graphs)}, {count:,} parameters"
    print(*data.notes, *data.config.share.notes, ready, sep="\n")


def demo() -> None:
    """Train ALS+ and a shallow GAT on a long-range task that needs no download."""
    print("Task: name each node's class, which shows only at one end of its 20-node path.")
    print("The first run compiles the kernels, which takes a few seconds.\n")
    with tempfile.TemporaryDirectory() as folder:
        scores = {
            title: train(name, ["out_dir", folder], display="bar")
            for title, name in DEMO_MODELS.items()
        }
    print("\nTest accuracy (guessing gives 20%)")
    for title, score in scores.items():
        print(f"  {title:<15}{score and score.mean:7.1%}")
