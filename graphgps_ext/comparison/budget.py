"""What runs cost, and how many steps they can take in the time that is left."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import explain_out_of_memory
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.execution.run_many import run_many
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import RunPlan
from graphgps_ext.runner.starting import run_data

# Shares of the time for training: for evaluations, and for the few that make a curve.
EVALUATION_SHARE, CURVE_SHARE, CURVE_POINTS = 0.1, 0.3, 6
FEWEST_STEPS, FEWEST_EPOCHS, MOST_EVALUATIONS = 20, 20, 25
USUAL_STEPS, USUAL_PASSES = 200, 100
EPOCH_SECONDS = 0.01  # for its scores and rows
REHEARSED_EPOCHS, REHEARSED_BATCHES = 4, 3
Length = dict[str, int]  # the config keys that say how long a run is


class RunCost(NamedTuple):
    """The seconds that a run takes to start, for each step, and for each evaluation."""

    start: float
    step: float
    evaluation: float


def rehearse(plan: RunPlan) -> tuple[str, RunCost]:
    """Time a few epochs of a run in a folder that is thrown away, and return its name and cost."""
    epochs = dict.fromkeys(("optim.max_epoch", "train.eval_period"), REHEARSED_EPOCHS)
    with tempfile.TemporaryDirectory() as folder:
        run, batches = RunFolder(Path(folder, "rehearsal/0")), plan.config.train.batches_per_epoch
        plan = replace(plan, config=plan.config | epochs | {"wandb.use": False}, folder=run)
        run_data(plan.config, plan.dataset).inputs()
        clock = time.monotonic()  # The encodings are in the cache now, as for all later runs.
        with explain_out_of_memory():
            run_many([plan], ThisProcess("silent"))
        whole = time.monotonic() - clock
        counted = sum(row["time_epoch"] for split in SPLITS for row in run.rows(split))
        return plan.file.stem, cost_of(run, batches, whole - counted, median)


def cost_of(
    run: RunFolder, batches: int, start: float, average: Callable[[list[float]], float] = fmean
) -> RunCost:
    """Read what a run with that many batches in an epoch has cost."""
    seconds = {split: [row["time_epoch"] for row in run.rows(split)] for split in SPLITS}
    # The first epoch may also compile kernels.
    train, val, test = (average(seconds[split][1:] or seconds[split]) for split in SPLITS)
    return RunCost(start, train / batches, val + test)


def usual_steps(batches_per_pass: int) -> int:
    """Return the steps of a final that time does not limit, before it is made longer."""
    return max(USUAL_STEPS, USUAL_PASSES * batches_per_pass)


def length_for(
    steps: int, costs: Sequence[RunCost], batches_per_pass: int, needs_curve: bool
) -> Length:
    """Divide about `steps` into epochs, with as many evaluations as runs of these costs afford."""
    batches = min(max(steps // FEWEST_EPOCHS, 1), batches_per_pass)
    training, evaluation = sum(steps * c.step for c in costs), sum(c.evaluation for c in costs)
    fewest = (
        min(max(int(CURVE_SHARE * training / evaluation), 2), CURVE_POINTS) if needs_curve else 1
    )
    evaluations = min(max(int(EVALUATION_SHARE * training / evaluation), fewest), MOST_EVALUATIONS)
    return {
        "train.batches_per_epoch": batches,
        "train.eval_period": math.ceil(steps // batches / evaluations),
        "optim.max_epoch": steps // batches,
        "optim.num_warmup_epochs": max(steps // batches // 20, 1),
    }


def seconds_for(costs: Sequence[RunCost], length: Length, jobs: int, done: int = 0) -> float:
    """Predict how long runs take side by side, the slowest first, if they have `done` epochs."""
    epochs = length["optim.max_epoch"] - done
    steps = epochs * length["train.batches_per_epoch"]
    evaluations = 1 + epochs / length.get("train.eval_period", 1)
    durations = (
        cost.start + steps * cost.step + evaluations * cost.evaluation + epochs * EPOCH_SECONDS
        for cost in costs
    )
    busy = [0.0] * jobs
    for duration in sorted(durations, reverse=True):
        busy[busy.index(min(busy))] += duration
    return max(busy)


def largest_fitting(least: int, most: int, fits: Callable[[int], bool]) -> int:
    """Return about the largest number in a range that fits, or 0 if none does."""
    while most > least and not fits(most):
        most = max(most * 99 // 100, least)
    return most if most >= least and fits(most) else 0
