"""How many steps every model can take in the time given, from a rehearsal of each."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import explain_out_of_memory
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.execution.run_many import run_many
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import RunPlan
from graphgps_ext.runner.starting import run_data

USED_SHARE = 0.9  # of the time, since a rehearsal is short
EVALUATION_SHARE = 0.2
FEWEST_STEPS, USUAL_STEPS, MOST_PASSES = 20, 400, 100
FEWEST_EPOCHS, MOST_EVALUATIONS = 40, 40
EPOCH_SECONDS = 0.015  # for its scores and rows
REHEARSED_EPOCHS, REHEARSED_BATCHES = 4, 3


class RunCost(NamedTuple):
    """The seconds that a run takes to start, for each step, and for each evaluation."""

    start: float
    step: float
    evaluation: float


def rehearse(plan: RunPlan) -> RunCost:
    """Time a few epochs of a run, in a folder that is thrown away."""
    epochs = dict.fromkeys(("optim.max_epoch", "train.eval_period"), REHEARSED_EPOCHS)
    with tempfile.TemporaryDirectory() as folder:
        run, batches = RunFolder(Path(folder, "rehearsal/0")), plan.config.train.batches_per_epoch
        plan = replace(plan, config=plan.config | epochs | {"wandb.use": False}, folder=run)
        run_data(plan.config, plan.dataset).inputs()
        clock = time.monotonic()  # The encodings are in the cache now, as for all later runs.
        with explain_out_of_memory():
            run_many([plan], ThisProcess("silent"))
        whole = time.monotonic() - clock
        seconds = {split: [row["time_epoch"] for row in run.rows(split)] for split in SPLITS}
    # The first epoch also compiles kernels.
    step = median(seconds["train"][1:]) / batches
    evaluation = seconds["val"][-1] + seconds["test"][-1]
    return RunCost(whole - sum(map(sum, seconds.values())), step, evaluation)


def schedule(costs: Sequence[RunCost], seconds: float, batches_per_pass: int) -> dict[str, int]:
    """Choose the length of training for runs of these costs, which may take `seconds` together."""
    step, evaluation = sum(cost.step for cost in costs), sum(cost.evaluation for cost in costs)
    starts = len(costs) * median(cost.start for cost in costs)  # The first also imports.
    left = USED_SHARE * seconds - starts
    evaluations = min(max(int(EVALUATION_SHARE * left / evaluation), 2), MOST_EVALUATIONS)
    left -= (evaluations + 1) * evaluation
    per_epoch = len(costs) * EPOCH_SECONDS
    steps = min(
        (left - FEWEST_EPOCHS * per_epoch) / step, left / (step + per_epoch / batches_per_pass)
    )
    if steps < FEWEST_STEPS:
        raise TooLittleTime(starts + 3 * evaluation + FEWEST_EPOCHS * (per_epoch + 2 * step))
    steps = min(int(steps), max(USUAL_STEPS, MOST_PASSES * batches_per_pass))
    batches = min(max(steps // FEWEST_EPOCHS, 1), batches_per_pass)
    return {
        "train.batches_per_epoch": batches,
        "train.eval_period": math.ceil(steps // batches / evaluations),
        "optim.max_epoch": steps // batches,
        "optim.num_warmup_epochs": max(steps // batches // 20, 1),
    }


class TooLittleTime(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds / USED_SHARE  # that would do
