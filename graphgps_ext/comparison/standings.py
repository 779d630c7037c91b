"""The finished runs as a table, and what they show about long range."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.comparison.contenders import SHORT, contender
from graphgps_ext.errors import InputError
from graphgps_ext.report.reading import Experiment, FinishedRun
from graphgps_ext.report.statistics import Mean, resampled_t_test
from graphgps_ext.report.summary import choose_reference
from graphgps_ext.report.tables import render
from graphgps_ext.results.rows import Row

LEVEL = 0.05
# A smaller gain is no reason to change a model: in a score up to 1, and as a share of an error.
LEAST_GAIN, LEAST_SHARE = 0.005, 0.02


class Standings:
    """The results of the models that have finished all `seeds`. Validation makes every choice."""

    def __init__(
        self, experiments: Sequence[Experiment], seeds: Sequence[int], test_per_train: float
    ) -> None:
        self.test_per_train = test_per_train
        cut = [replace(e, finished=[r for r in e.finished if r.seed in seeds]) for e in experiments]
        self.models = {one.name: one for one in cut if len(one.finished) == len(seeds)}
        self.baseline, self.challenger = self.best(("none", "local")), self.best(("long",))
        self.metric, self.sign = self.baseline.metric, -1 if self.baseline.lower_is_better else 1

    def best(self, ranges: Collection[str]) -> Experiment:
        rivals = [model for name, model in self.models.items() if contender(name).range in ranges]
        if (best := choose_reference(rivals, ())) is None:
            raise InputError("Too many models have failed for a comparison.")
        return best

    @property
    def best_run(self) -> FinishedRun:
        runs = self.best(("none", "local", "long")).finished
        return max(runs, key=lambda run: self.sign * run.val)

    def gains(self, model: Experiment, other: Experiment) -> list[float]:
        return [self.sign * (a.test - b.test) for a, b in zip(model.finished, other.finished)]

    def p(self, model: Experiment, other: Experiment) -> float:
        return resampled_t_test(self.gains(model, other), self.test_per_train)

    def beats(self, model: Experiment, other: Experiment) -> bool:
        least = LEAST_SHARE * test_mean(other) if other.lower_is_better else LEAST_GAIN
        return fmean(self.gains(model, other)) > least and self.p(model, other) < LEVEL

    @property
    def control(self) -> str | None:
        """The model that must be trained to tell whether a win is due to range."""
        return self.challenger.name + SHORT if self.beats(self.challenger, self.baseline) else None

    @property
    def helped(self) -> bool:
        control = self.models.get(self.control or "")
        return control is not None and self.beats(self.challenger, control)

    def verdict(self, steps: int) -> str:
        ours, theirs = self.challenger, self.baseline

        def beside(other: Experiment) -> str:
            return f"{self.number(test_mean(other))} (p = {self.p(ours, other):.2g})"

        facts = (
            f"after {steps:,} steps, {ours.name} has a test {self.metric} of "
            f"{self.number(test_mean(ours))}, and {theirs.name}, the best model without long "
            f"range, {beside(theirs)}"
        )
        if self.control is None:
            has_lost = fmean(self.gains(ours, theirs)) <= 0
            answer = "Long range did not help" if has_lost else "No clear gain from long range"
            return f"{answer}: {facts}."
        if self.control not in self.models:
            return (
                f"It is open whether range is the cause, since {self.control} failed, but {facts}."
            )
        short = f"with its range cut short {ours.name} has {beside(self.models[self.control])}"
        if self.helped:
            return f"Long range helped: {facts}; {short}."
        return f"{ours.name} won, but not clearly by its range: {facts}, yet {short}."

    def rows(self) -> list[Row]:
        rows = []
        for name, model in self.models.items():
            runs = model.finished
            val, test = Mean.of([run.val for run in runs]), Mean.of([run.test for run in runs])
            row: Row = {"model": name, "range": contender(name).range, "score": self.metric}
            row |= {"val": val.mean, "val_std": val.std, "test": test.mean, "test_std": test.std}
            row |= {"runs": len(runs), "parameters": runs[0].parameters}
            row["seconds"] = fmean(map(seconds, runs))
            rows.append(
                row | {"p": None if model is self.baseline else self.p(model, self.baseline)}
            )
        return rows

    def table(self) -> str:
        header = ["model", "range", f"val {self.metric}", f"test {self.metric}", "parameters"]
        cells = [
            [
                row["model"],
                row["range"],
                *(f"{self.number(row[s])} ± {self.number(row[f'{s}_std'])}" for s in SPLITS[1:]),
                f"{row['parameters']:,}",
                f"{row['seconds']:.1f}",
                "" if row["p"] is None else f"{row['p']:.2g}",
            ]
            for row in self.rows()
        ]
        return render([[*header, "s/run", f"p against {self.baseline.name}"], *cells], "terminal")

    def number(self, value: float) -> str:
        """Format a score with as many decimals as give the baseline's three or four digits."""
        size = math.floor(math.log10(abs(test_mean(self.baseline)) or 1))
        return f"{value:.{max(2 - size, 3 if size < 1 else 0)}f}"


def test_mean(model: Experiment) -> float:
    return fmean(run.test for run in model.finished)


def seconds(run: FinishedRun) -> float:
    return sum(row["time_epoch"] for split in SPLITS for row in run.folder.rows(split))
