"""The sentence on long range, and its reasons."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from graphgps_ext.comparison.standings import Standings, test_mean
from graphgps_ext.report.reading import Experiment

LEVEL, STANDARD_ERRORS = 0.05, 2
FEWEST_TELLING_STEPS = 100  # In fewer, a curve may be flat because learning has not begun.


@dataclass
class Verdict:
    """What the finalists show.

    Attributes:
        standings, steps: The finalists, and how long they were trained.
        constant: The validation score of a constant prediction.
        remedy: Says how to train for longer.
        luck: For each rival, the standard error that the test rows give its gap to the challenger.
        is_cut: Whether the challenger saw only parts of the graph.
    """

    standings: Standings
    steps: int
    constant: float
    remedy: str
    luck: Mapping[str, float] = field(default_factory=dict)
    is_cut: bool = False

    def beats(self, rival: Experiment) -> bool:
        standings, ours = self.standings, self.standings.challenger
        luck = STANDARD_ERRORS * self.luck.get(rival.name, 0)
        least = max(standings.least_gain(test_mean(rival)), luck)
        is_ahead = standings.lead(ours, rival) >= 0 and fmean(standings.gains(ours, rival)) > least
        return is_ahead and standings.p(ours, rival) < LEVEL

    def has_learned(self, model: Experiment) -> bool:
        return self.standings.has_passed(model, self.constant)

    @property
    def beats_both(self) -> bool:
        return self.standings.control is not None and all(map(self.beats, self.standings.rivals))

    @property
    def doubts(self) -> list[str]:
        """What longer training could change about the answer."""
        standings, ours = self.standings, self.standings.challenger
        is_short = self.steps < FEWEST_TELLING_STEPS
        if not self.has_learned(ours):
            return [f"{ours.name} has not passed the constant"]
        if not self.beats_both:
            if names := [*standings.improving]:
                listed = (
                    f"{', '.join(names[:-1])} and {names[-1]} are"
                    if names[1:]
                    else f"{names[0]} is"
                )
                return [f"{listed} still improving"]
            return ["so few steps show no model's limit"] * is_short
        if is_short and not all(map(self.has_learned, standings.rivals)):
            return ["a rival has not begun to learn in so few steps"]
        # Twice the steps would give a rival about what its second half gave.
        return [
            f"{rival.name} is still improving, and could catch up"
            for rival in standings.rivals
            if standings.improving.get(rival.name, 0) > standings.lead(ours, rival)
        ]

    @property
    def helped(self) -> bool:
        return self.beats_both and not self.doubts

    @property
    def sentence(self) -> str:
        standings, ours, theirs = self.standings, self.standings.challenger, self.standings.baseline

        def beside(other: Experiment) -> str:
            return f"{standings.number(test_mean(other))} (p = {standings.p(ours, other):.2g})"

        facts = (
            f"after {self.steps:,} steps, {ours.name} has a test {standings.metric} of "
            f"{standings.number(test_mean(ours))}, and {theirs.name}, the best model without long "
            f"range, {beside(theirs)}"
        )
        if standings.control is not None:
            facts += f"; with its range cut short {ours.name} has {beside(standings.control)}"
        if self.doubts:
            return f"No verdict yet, since {' and '.join(self.doubts)}: {facts}. {self.remedy}"
        return f"{self.answer}: {facts}."

    @property
    def answer(self) -> str:
        ours, theirs = self.standings.challenger, self.standings.baseline
        if self.helped:
            return "Long range helped"
        if self.is_cut:
            return (
                f"No verdict, since {ours.name} saw only parts of the graph, which cuts its range"
            )
        if not self.beats(theirs):
            has_lost = fmean(self.standings.gains(ours, theirs)) <= 0
            return "Long range did not help" if has_lost else "No clear gain from long range"
        if self.standings.control is None:
            return f"It is open whether range is the cause, since {ours.name}-short failed"
        return f"{ours.name} won, but not clearly by its range"

    @property
    def reasons(self) -> list[str]:
        standings, number, lines = self.standings, self.standings.number, []
        for model in standings.challenger, *standings.rivals:
            if not self.has_learned(model):
                lines.append(f"{model.name} has not passed the constant on validation.")
            if (gain := standings.improving.get(model.name)) == math.inf:
                lines.append(f"{model.name} has only one validation score, so it may be improving.")
            elif gain:
                lines.append(
                    f"{model.name} is still improving: the second half of its training gained "
                    f"{number(gain)} on validation."
                )
        if standings.improving and not self.doubts:
            lines.append(f"That is too little to change the answer. {self.remedy}")
        for name, luck in self.luck.items():
            lines.append(
                f"Other test rows could move the gap to {name} by {number(STANDARD_ERRORS * luck)}"
                ", and a win must be larger."
            )
        return lines
