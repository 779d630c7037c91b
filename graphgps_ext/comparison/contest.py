"""The training of a comparison: a rehearsal that times the models, the heats, and the final.

Each stage is recorded before it starts, so a comparison that was stopped goes on with the same one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median
from typing import Any

from graphgps_ext.comparison.budget import FEWEST_STEPS, REHEARSED_BATCHES, RunCost, rehearse
from graphgps_ext.comparison.clock import Clock
from graphgps_ext.comparison.contenders import ESSENTIAL
from graphgps_ext.comparison.final_stage import FEWEST_SEEDS, FinalStage
from graphgps_ext.comparison.heats import FIRST_RATES
from graphgps_ext.comparison.heats_stage import HeatsStage
from graphgps_ext.comparison.runs import ComparisonRuns
from graphgps_ext.errors import InputError


class Contest:
    """Decides what is trained next, from the validation scores and the time that is left."""

    def __init__(self, runs: ComparisonRuns, deadline: float) -> None:
        self.runs, self.design, self.request = runs, runs.design, runs.design.request
        clock = Clock(runs, deadline)
        self.heats, self.final = HeatsStage(runs, clock), FinalStage(runs, clock)

    def begin(self) -> dict[str, Any]:
        """Return the first facts of a new comparison's record."""
        if self.request.has_given_length:
            epochs = int(self.request.settings["optim.max_epoch"])
            length = {"optim.max_epoch": epochs, "optim.num_warmup_epochs": epochs // 20}
            length["train.batches_per_epoch"] = self.design.batches_per_pass
            return {"length": length, "seeds": self.request.seeds}
        print("Timing the models. The first time, this also compiles kernels.", flush=True)
        costs = self.measure_costs(ESSENTIAL)
        finalists = [*costs.values(), costs["alsplus"]]
        if (spare := self.final.spare_seconds(FEWEST_STEPS, FEWEST_SEEDS, finalists)) < 0:
            needed = math.ceil(self.request.minutes - 2 * spare / 60)
            raise InputError(
                f"The models would hardly be trained in this time. Give --minutes {needed} or more."
            )
        if self.heats.length(1, [*costs.values()] * len(FIRST_RATES)):
            costs |= self.measure_costs([name for name in self.design.models if name not in costs])
        start = median(cost.start for cost in costs.values())  # The first run also imports.
        return {"costs": {name: cost._replace(start=start) for name, cost in costs.items()}}

    def measure_costs(self, models: Sequence[str]) -> dict[str, RunCost]:
        batches = {"train.batches_per_epoch": min(REHEARSED_BATCHES, self.design.batches_per_pass)}
        plans = [self.runs.trial_plan(name, name, batches) for name in models]
        return dict(self.runs.pool.map(rehearse, plans))

    def run(self, constant: float) -> None:
        """Train all that is left. `constant` is the validation score of a constant prediction."""
        if "length" not in self.runs.folder.record:
            self.heats.run()
            self.final.plan()
        self.final.run(constant)

    def remedy(self) -> str:
        """Say how to train the final for longer."""
        if self.request.has_given_length:
            return "To train for longer, raise optim.max_epoch and choose another --out."
        return (
            f"The same command with --minutes {self.final.minutes_to_settle()} goes on from here, "
            "to three times the steps."
        )
