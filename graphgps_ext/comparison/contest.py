"""The training of a comparison: heats, and then a final for as long as it decides something.

Each stage is recorded before it starts, so a comparison that was stopped goes on with the same one.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any

from graphgps_ext.comparison.budget import (
    REHEARSED_BATCHES,
    Length,
    RunCost,
    cost_of,
    largest_fitting,
    length_for,
    rehearse,
    seconds_for,
)
from graphgps_ext.comparison.contenders import BASELINES, CHALLENGERS
from graphgps_ext.comparison.heats import FIRST_RATES, NEXT_RATE, Entry
from graphgps_ext.comparison.runs import ComparisonRuns
from graphgps_ext.comparison.standings import val_mean
from graphgps_ext.errors import InputError
from graphgps_ext.results.comparisons import SHORT

ESSENTIAL = "gatedgcn", "alsplus"  # They are compared even if there is no time for the others.
FEWEST_SEEDS, FEWEST_STEPS = 3, 20
USUAL_STEPS, USUAL_PASSES = 200, 100  # of the final, before it is made longer
# For each round: the share of the time left that it may take, and of the final's usual steps.
ROUNDS = {1: (0.2, 0.2), 2: (0.2, 0.4)}
FIRST_SHARE = 0.85  # of the time left, since a final can be made longer but not shorter
LEAST_GROWTH, MOST_GROWTH = 1.04, 3
CLOSING_SECONDS, CLOSING_STEPS = 6, 10  # for the page, and for each finalist's reach


class Contest:
    """Decides what is trained next, from the validation scores and the time that is left."""

    def __init__(self, runs: ComparisonRuns, deadline: float) -> None:
        self.runs, self.deadline = runs, deadline
        self.folder, self.design, self.request = runs.folder, runs.design, runs.design.request
        self.slowness = 1.0  # how much longer the last heats took than their rows say

    def begin(self) -> dict[str, Any]:
        """Return the first facts of a new comparison's record."""
        if "optim.max_epoch" in self.request.settings:
            epochs = int(self.request.settings["optim.max_epoch"])
            length = {"optim.max_epoch": epochs, "optim.num_warmup_epochs": epochs // 20}
            length["train.batches_per_epoch"] = self.design.batches_per_pass
            return {"length": length, "seeds": self.request.seeds}
        print("Timing the models. The first time, this also compiles kernels.", flush=True)
        costs = self.rehearsed(ESSENTIAL)
        shortest = self.seconds_of_final(FEWEST_STEPS, [*costs.values(), costs["alsplus"]])
        if (lack := shortest - FIRST_SHARE * self.left) > 0:
            needed = math.ceil(self.request.minutes + 2 * lack / 60)
            raise InputError(
                f"The models would hardly be trained in this time. Give --minutes {needed} or more."
            )
        if self.heat_length(1, [*costs.values()] * len(FIRST_RATES)):
            costs |= self.rehearsed([name for name in self.design.models if name not in costs])
        start = median(cost.start for cost in costs.values())  # The first run also imports.
        return {"costs": {name: cost._replace(start=start) for name, cost in costs.items()}}

    def rehearsed(self, models: Sequence[str]) -> dict[str, RunCost]:
        batches = {"train.batches_per_epoch": min(REHEARSED_BATCHES, self.design.batches_per_pass)}
        plans = [self.runs.trial_plan(name, name, batches) for name in models]
        return dict(self.runs.pool.map(rehearse, plans))

    def run(self) -> None:
        if "length" not in self.folder.record:
            for number in ROUNDS:
                self.run_heats(number)
            self.plan_final()
        self.run_final()
        while "optim.max_epoch" not in self.request.settings and self.plan_more():
            self.run_final()

    @property
    def left(self) -> float:
        """The seconds that are left, as the costs of the runs count them."""
        return (self.deadline - time.monotonic()) / self.slowness

    @property
    def usual_steps(self) -> int:
        return max(USUAL_STEPS, USUAL_PASSES * self.design.batches_per_pass)

    def costs(self, models: Iterable[str]) -> list[RunCost]:
        """Return what each model's latest run has cost, or else its rehearsal or its long twin."""
        rehearsed, costs = self.folder.record.get("costs", {}), []
        for name in models:
            twin = name.removesuffix(SHORT)
            cost = RunCost(*rehearsed.get(twin, (1.0, 0.0, 0.0)))
            if run := self.runs.latest(name) or self.runs.latest(twin):
                cost = cost_of(run, self.runs.batches(run.written_config), cost.start)
            costs.append(cost)
        return costs

    @contextmanager
    def timing(self, models: Sequence[str], length: Length) -> Iterator[None]:
        """Learn from a round how far its runs' costs fall short of the time that passes."""
        clock = time.monotonic()
        yield
        predicted = seconds_for(self.costs(models), length, self.runs.pool.jobs)
        self.slowness = min(max((time.monotonic() - clock) / predicted, 1), 1.5)

    def heat_length(self, number: int, costs: Sequence[RunCost]) -> Length | None:
        time_share, step_share = ROUNDS[number]

        def length(steps: int) -> Length:
            return length_for(steps, costs, self.design.batches_per_pass, needs_curve=False)

        def fits(steps: int) -> bool:
            return seconds_for(costs, length(steps), self.runs.pool.jobs) < time_share * self.left

        earlier = [self.runs.steps(one["length"]) for one in self.folder.record.get("heats", [])]
        least = max([FEWEST_STEPS, *(steps * 3 // 2 for steps in earlier)])
        steps = largest_fitting(least, int(step_share * self.usual_steps), fits)
        return length(steps) if steps else None

    def entries(self, number: int) -> list[Entry]:
        """List the runs of a round, from the quickest to the slowest."""
        own = self.request.settings.get("optim.base_lr")
        if number == 1:
            rates = FIRST_RATES if own is None else [float(own)]
            entries = [Entry(1, n, rate) for n in self.folder.record["costs"] for rate in rates]
        else:
            heats = self.runs.heats()
            best = [*heats.survivors(BASELINES), *heats.survivors(CHALLENGERS)]
            entries = [Entry(number, entry.model, entry.rate) for entry in best]
            entries += [e._replace(rate=NEXT_RATE[e.rate]) for e in entries if own is None]
        steps = {entry.model: self.costs([entry.model])[0].step for entry in entries}
        return sorted(entries, key=lambda entry: (steps[entry.model], entry.model))

    def run_heats(self, number: int) -> None:
        if len(rounds := self.folder.record.get("heats", [])) < number - 1:
            return
        if len(rounds) < number:
            entries = self.entries(number)
            while not (length := self.heat_length(number, self.costs(e.model for e in entries))):
                spare = [entry.model for entry in entries if entry.model not in ESSENTIAL]
                if number > 1 or not spare:
                    return
                entries = [entry for entry in entries if entry.model != spare[-1]]
            self.folder.note(heats=(rounds := [*rounds, {"length": length, "entries": entries}]))
        length, entries = rounds[number - 1]["length"], rounds[number - 1]["entries"]
        with self.timing([model for _, model, _ in entries], length):
            self.runs.train_heats([Entry(*entry) for entry in reversed(entries)], length)

    def final_length(self, steps: int, costs: Sequence[RunCost]) -> Length:
        return length_for(steps, costs, self.design.batches_per_pass, needs_curve=True)

    def seconds_of_final(self, steps: int, costs: Sequence[RunCost]) -> float:
        seeds = min(FEWEST_SEEDS, self.request.seeds)
        training = seconds_for(
            [*costs] * seeds, self.final_length(steps, costs), self.runs.pool.jobs
        )
        return training + closing_seconds(costs, seeds)

    def plan_final(self) -> None:
        heats = self.runs.heats()
        leaders = (heats.ranking(group) for group in (BASELINES, CHALLENGERS))
        names = [ranking[0].model if ranking else n for ranking, n in zip(leaders, ESSENTIAL)]
        costs = self.costs(finalists := [*names, names[1] + SHORT])
        seconds = FIRST_SHARE * self.left
        steps = largest_fitting(
            FEWEST_STEPS, self.usual_steps, lambda n: self.seconds_of_final(n, costs) < seconds
        )
        self.folder.note(
            finalists=finalists,
            length=self.final_length(steps or FEWEST_STEPS, costs),
            seeds=min(FEWEST_SEEDS, self.request.seeds),
        )

    def run_final(self) -> None:
        models = self.folder.record.get("finalists", self.design.models)
        slowest_first = sorted(models, key=lambda name: -self.costs([name])[0].step)
        self.runs.train_final(slowest_first)
        for group in BASELINES, CHALLENGERS:  # The next best takes the place of one that failed.
            ranked = [entry.model for entry in self.runs.heats().ranking(group)]
            sound = [name for name in ranked if name not in self.runs.failed]
            if sound and sound[0] not in models:
                self.folder.note(finalists=[*models, sound[0]])
                self.run_final()
                return
        if (control := self.runs.standings().challenger.name + SHORT) not in models:
            self.folder.note(finalists=[*models, control])
            self.runs.train_final([control])

    def plan_more(self) -> bool:
        """Record more epochs or seeds, if they fit and could decide something."""
        record, standings = self.folder.record, self.runs.standings()
        length, seeds, jobs = record["length"], record["seeds"], self.runs.pool.jobs
        costs, done = self.costs(standings.finalists), length["optim.max_epoch"]

        def epochs_fit(epochs: int) -> bool:
            seconds = seconds_for(costs * seeds, length | {"optim.max_epoch": epochs}, jobs, done)
            return seconds + closing_seconds(costs, seeds) < self.left

        def seeds_fit(count: int) -> bool:
            seconds = seconds_for(costs * (count - seeds), length, jobs)
            return seconds + closing_seconds(costs, count) < self.left

        least = math.ceil(LEAST_GROWTH * done)
        if standings.improving and (
            epochs := largest_fitting(least, MOST_GROWTH * done, epochs_fit)
        ):
            self.folder.note(length=length | {"optim.max_epoch": epochs})
            return True
        is_ahead = (
            standings.sign * (val_mean(standings.challenger) - val_mean(standings.baseline)) > 0
        )
        if count := is_ahead and largest_fitting(seeds + 1, self.request.seeds, seeds_fit):
            self.folder.note(seeds=count)
        return bool(count)

    def minutes_to_settle(self) -> int:
        """Estimate the `--minutes` with which the final would become three times as long."""
        record, costs = self.folder.record, self.costs(self.runs.standings().finalists)
        done, seeds = record["length"]["optim.max_epoch"], record["seeds"]
        longer = record["length"] | {"optim.max_epoch": MOST_GROWTH * done}
        seconds = seconds_for(costs * seeds, longer, self.runs.pool.jobs, done)
        seconds = self.slowness * seconds + 3 * closing_seconds(costs, seeds)
        return math.ceil(max(self.request.minutes, record.get("minutes", 0)) + seconds / 60)


def closing_seconds(costs: Sequence[RunCost], seeds: int) -> float:
    """Predict the time for scoring the finalists' ensembles, and for drawing the page."""
    each = (cost.start + seeds * cost.evaluation / 2 + CLOSING_STEPS * cost.step for cost in costs)
    return CLOSING_SECONDS + sum(each)
