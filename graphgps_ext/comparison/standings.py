"""The finished runs of a comparison, ranked by their validation scores, and their table."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

import pandas as pd

from graphgps_ext.comparison.contenders import BASELINES, CHALLENGERS, CONTENDERS, contender
from graphgps_ext.errors import InputError
from graphgps_ext.report.reading import Experiment
from graphgps_ext.report.statistics import resampled_t_test
from graphgps_ext.report.summary import choose_reference
from graphgps_ext.results.comparisons import LEAST_GAIN, SHORT

LEAST_SHARE = 0.02  # of an error; a smaller gain is no reason to change a model


class Standings:
    """The finalists that have finished all `seeds`, and the best heat of each other model."""

    def __init__(
        self,
        finalists: Sequence[Experiment],
        seeds: Sequence[int],
        test_per_train: float,
        heats: Mapping[str, Experiment] = {},
    ) -> None:
        self.test_per_train = test_per_train
        cut = [replace(e, finished=[r for r in e.finished if r.seed in seeds]) for e in finalists]
        self.finalists = {one.name: one for one in cut if len(one.finished) == len(seeds)}
        every = {**heats, **self.finalists}
        self.models = {name: every[name] for name in CONTENDERS if name in every} | self.finalists
        self.baseline, self.challenger = self.best(BASELINES), self.best(CHALLENGERS)
        self.control = self.finalists.get(self.challenger.name + SHORT)
        self.winner = self.best((*BASELINES, *CHALLENGERS, "cut"))
        self.metric, self.sign = self.baseline.metric, -1 if self.baseline.lower_is_better else 1

    def best(self, ranges: Collection[str]) -> Experiment:
        rivals = [one for name, one in self.finalists.items() if contender(name).range in ranges]
        if (best := choose_reference(rivals, ())) is None:
            raise InputError("Too many models have failed for a comparison.")
        return best

    @property
    def rivals(self) -> list[Experiment]:
        """What the challenger must beat for its range to have helped."""
        return [self.baseline, *filter(None, [self.control])]

    def least_gain(self, score: float) -> float:
        return LEAST_SHARE * score if self.sign < 0 else LEAST_GAIN

    def lead(self, model: Experiment, other: Experiment) -> float:
        """Return how far a model is ahead of another on validation."""
        return self.sign * (val_mean(model) - val_mean(other))

    def has_passed(self, model: Experiment, score: float) -> bool:
        """Tell whether a model is clearly better than a validation score."""
        return self.sign * (val_mean(model) - score) > self.least_gain(score)

    def gains(self, model: Experiment, other: Experiment) -> list[float]:
        return [self.sign * (a.test - b.test) for a, b in zip(model.finished, other.finished)]

    def p(self, model: Experiment, other: Experiment) -> float:
        return resampled_t_test(self.gains(model, other), self.test_per_train)

    @cached_property
    def improving(self) -> dict[str, float]:
        """For those of the deciding models that are still learning, what their second half gave."""
        gains = {one.name: self.late_gain(one) for one in (self.challenger, *self.rivals)}
        return {
            name: gain
            for name, gain in gains.items()
            if gain > self.least_gain(val_mean(self.finalists[name]))
        }

    def late_gain(self, model: Experiment) -> float:
        """Return how far the second half of training has improved the best validation score.

        A score on few rows also rises by chance, so nothing counts once the loss has turned up.
        """
        rows = pd.DataFrame([row for run in model.finished for row in run.folder.rows("val")])
        curves = rows.groupby("epoch").mean()
        early = curves[curves.index <= curves.index.max() / 2]
        if len(curves) == 1:  # After a single epoch, all is still to come.
            return math.inf
        if early["loss"].min() <= curves["loss"].min():
            return 0.0
        return (self.sign * curves[self.metric]).max() - (self.sign * early[self.metric]).max()

    def number(self, value: float) -> str:
        """Format a score with as many decimals as give the baseline's three or four digits."""
        size = math.floor(math.log10(abs(test_mean(self.baseline)) or 1))
        return f"{value:.{max(2 - size, 3 if size < 1 else 0)}f}"


def val_mean(model: Experiment) -> float:
    return fmean(run.val for run in model.finished)


def test_mean(model: Experiment) -> float:
    return fmean(run.test for run in model.finished)
