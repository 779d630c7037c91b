"""Planning and running the heats in a share of the time that is left."""

from __future__ import annotations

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
from graphgps_ext.comparison.heats import FIRST_RATES, NEXT_RATE, Entry, Round
from graphgps_ext.comparison.runs import ComparisonRuns

TIME_SHARE = 0.2  # of the time left, for each round
STEP_SHARES = {1: 0.2, 2: 0.4}  # of the final's usual steps, by the number of the round


class HeatsStage:
    def __init__(self, runs: ComparisonRuns, clock: Clock) -> None:
        self.runs, self.clock = runs, clock

    def run(self) -> None:
        for number in STEP_SHARES:
            if len(self.runs.rounds) < number:
                if (planned := self.plan(number)) is None:
                    return
                self.runs.record_round(planned)
            length, entries = self.runs.rounds[number - 1]
            with self.clock.calibrating([entry.model for entry in entries], length):
                self.runs.train_heats(entries[::-1], length)

    def plan(self, number: int) -> Round | None:
        """Plan a round that fits, if need be by leaving the slowest models out of the first."""
        entries = self.entries(number)
        costs = {entry.model: self.clock.cost(entry.model) for entry in entries}
        entries.sort(key=lambda entry: (costs[entry.model].step, entry.model))
        while not (length := self.length(number, [costs[entry.model] for entry in entries])):
            spare = [entry.model for entry in entries if entry.model not in ESSENTIAL]
            if number > 1 or not spare:
                return None
            entries = [entry for entry in entries if entry.model != spare[-1]]
        return Round(length, entries)

    def entries(self, number: int) -> list[Entry]:
        given_rate = self.runs.design.request.settings.get("optim.base_lr")
        if number == 1:
            rates = FIRST_RATES if given_rate is None else [float(given_rate)]
            rehearsed = self.runs.folder.record["costs"]
            return [Entry(1, model, rate) for model in rehearsed for rate in rates]
        heats = self.runs.heats()
        survivors = [*heats.survivors(BASELINES), *heats.survivors(CHALLENGERS)]
        entries = [entry._replace(round=number) for entry in survivors]
        if given_rate is None:
            entries += [entry._replace(rate=NEXT_RATE[entry.rate]) for entry in entries]
        return entries

    def length(self, number: int, costs: Sequence[RunCost]) -> Length | None:
        """Return the longest length at which runs of these costs fit into a round, if one does."""
        batches_per_pass = self.runs.design.batches_per_pass

        def length_of(steps: int) -> Length:
            return length_for(steps, costs, batches_per_pass, needs_curve=False)

        def fits(steps: int) -> bool:
            seconds = self.clock.seconds_for(costs, length_of(steps))
            return seconds < TIME_SHARE * self.clock.seconds_left

        earlier = [self.runs.steps(one.length) for one in self.runs.rounds]
        least = max([FEWEST_STEPS, *(steps * 3 // 2 for steps in earlier)])
        most = int(STEP_SHARES[number] * usual_steps(batches_per_pass))
        steps = largest_fitting(least, most, fits)
        return length_of(steps) if steps else None
