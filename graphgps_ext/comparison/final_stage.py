"""Planning and running the final, and making it longer for as long as that decides something."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphgps_ext.comparison.budget import (
    FEWEST_STEPS,
    Length,
    RunCost,
    largest_fitting,
    length_for,
    usual_steps,
)
from graphgps_ext.comparison.clock import Clock
from graphgps_ext.comparison.contenders import BASELINES, CHALLENGERS, ESSENTIAL
from graphgps_ext.comparison.runs import ComparisonRuns
from graphgps_ext.comparison.verdict import FEWEST_TELLING_STEPS
from graphgps_ext.results.comparisons import SHORT

FIRST_SEEDS, FEWEST_SEEDS = 3, 2
STEPS_WORTH_A_THIRD_SEED = 40
FIRST_SHARE = 0.85  # of the time left, since a final can be made longer but not shorter
LEAST_GROWTH, MOST_GROWTH = 1.04, 3
CLOSING_SECONDS, CLOSING_STEPS = 6, 10  # for the page, and for each finalist's reach


class FinalStage:
    def __init__(self, runs: ComparisonRuns, clock: Clock) -> None:
        self.runs, self.clock, self.folder = runs, clock, runs.folder
        self.request, self.batches_per_pass = runs.design.request, runs.design.batches_per_pass

    def length(self, steps: int, costs: Sequence[RunCost]) -> Length:
        return length_for(steps, costs, self.batches_per_pass, needs_curve=True)

    def spare_seconds(self, steps: int, seeds: int, costs: Sequence[RunCost]) -> float:
        """Predict how much of its share of the time a first final of these steps would leave."""
        training = self.clock.seconds_for([*costs] * seeds, self.length(steps, costs))
        return FIRST_SHARE * self.clock.seconds_left - training - closing_seconds(costs, seeds)

    def plan(self) -> None:
        """Record the leaders of the heats as the finalists, with as many steps as fit."""
        heats = self.runs.heats()
        baseline, challenger = (
            next((entry.model for entry in heats.ranking(group)), fallback)
            for group, fallback in zip((BASELINES, CHALLENGERS), ESSENTIAL)
        )
        finalists = [baseline, challenger, challenger + SHORT]
        costs = [*map(self.clock.cost, finalists)]
        seeds = min(FIRST_SEEDS, self.request.seeds)
        if self.spare_seconds(STEPS_WORTH_A_THIRD_SEED, seeds, costs) < 0:
            seeds = FEWEST_SEEDS
        steps = largest_fitting(
            FEWEST_STEPS,
            usual_steps(self.batches_per_pass),
            lambda steps: self.spare_seconds(steps, seeds, costs) > 0,
        )
        length = self.length(steps or FEWEST_STEPS, costs)
        self.folder.note(finalists=finalists, length=length, seeds=seeds)

    def run(self, constant: float) -> None:
        """Train the final. `constant` is the validation score of a constant prediction."""
        self.train()
        while not self.request.has_given_length and self.plan_more(constant):
            self.train()

    def train(self) -> None:
        """Train the recorded finalists. The next best of the heats replaces one that fails."""
        models = self.runs.finalists
        self.runs.train_final(sorted(models, key=lambda name: -self.clock.cost(name).step))
        heats = self.runs.heats()
        for group in BASELINES, CHALLENGERS:
            ranked = [entry.model for entry in heats.ranking(group)]
            working = [name for name in ranked if name not in self.runs.failed]
            if working and working[0] not in models:
                self.folder.note(finalists=[*models, working[0]])
                self.train()
                return
        if (control := self.runs.standings().challenger.name + SHORT) not in models:
            self.folder.note(finalists=[*models, control])
            self.runs.train_final([control])

    def plan_more(self, constant: float) -> bool:
        """Record more epochs or seeds, if they fit and could decide something."""
        record, standings, clock = self.folder.record, self.runs.standings(), self.clock
        length, seeds = record["length"], record["seeds"]
        costs, done = [*map(clock.cost, standings.finalists)], length["optim.max_epoch"]

        def epochs_fit(epochs: int) -> bool:
            seconds = clock.seconds_for(costs * seeds, length | {"optim.max_epoch": epochs}, done)
            return seconds + closing_seconds(costs, seeds) < clock.seconds_left

        def seeds_fit(count: int) -> bool:
            seconds = clock.seconds_for(costs * (count - seeds), length)
            return seconds + closing_seconds(costs, count) < clock.seconds_left

        epochs = largest_fitting(math.ceil(LEAST_GROWTH * done), MOST_GROWTH * done, epochs_fit)
        is_unfinished = (
            standings.improving
            or self.runs.steps(length) < FEWEST_TELLING_STEPS
            or not standings.has_passed(standings.challenger, constant)
        )
        if epochs and is_unfinished:
            self.folder.note(length=length | {"optim.max_epoch": epochs})
            return True
        count = largest_fitting(seeds + 1, self.request.seeds, seeds_fit)
        if count and standings.lead(standings.challenger, standings.baseline) > 0:
            self.folder.note(seeds=count)
            return True
        return False

    def minutes_to_settle(self) -> int:
        """Estimate the `--minutes` with which the final would become three times as long."""
        record, costs = self.folder.record, [*map(self.clock.cost, self.runs.standings().finalists)]
        done, seeds = record["length"]["optim.max_epoch"], record["seeds"]
        longer = record["length"] | {"optim.max_epoch": MOST_GROWTH * done}
        training = self.clock.slowness * self.clock.seconds_for(costs * seeds, longer, done)
        seconds = training + 3 * closing_seconds(costs, seeds)
        return math.ceil(max(self.request.minutes, record.get("minutes", 0)) + seconds / 60)


def closing_seconds(costs: Sequence[RunCost], seeds: int) -> float:
    """Predict the time for scoring the finalists' ensembles, and for drawing the page."""
    each = (cost.start + seeds * cost.evaluation / 2 + CLOSING_STEPS * cost.step for cost in costs)
    return CLOSING_SECONDS + sum(each)
