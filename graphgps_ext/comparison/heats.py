"""The heats: short runs that choose each model's rate, and the two that go into the final."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from graphgps_ext.comparison.budget import Length
from graphgps_ext.comparison.contenders import contender
from graphgps_ext.report.reading import Experiment
from graphgps_ext.results.comparisons import is_clearly_behind

FIRST_RATES = 0.003, 0.01
NEXT_RATE = {0.003: 0.001, 0.01: 0.02}  # A model's second round also tries beyond its better rate.
BEHIND = 1.25  # times the validation error of its group's leader
MOST_SURVIVORS = {"none": 2, "long": 3}  # of the group that has this range


class Entry(NamedTuple):
    round: int
    model: str
    rate: float

    def __str__(self) -> str:
        return f"{self.model}-round{self.round}-rate{self.rate:g}"


class Round(NamedTuple):
    length: Length
    entries: list[Entry]  # from the quickest to the slowest


class Heats:
    """The finished heats. They are ranked by their validation scores alone.

    The `barred` models have their heats for the table, and are not ranked.
    """

    def __init__(self, results: Mapping[Entry, Experiment], barred: Collection[str] = ()) -> None:
        self.results, self.barred = results, barred

    def merit(self, entry: Entry) -> tuple[int, float]:
        result = self.results[entry]
        return entry.round, result.finished[0].val * (-1 if result.lower_is_better else 1)

    @property
    def best_entries(self) -> dict[str, Entry]:
        """For each model, the best entry of the last round that it was in."""
        return {entry.model: entry for entry in sorted(self.results, key=self.merit)}

    def ranking(self, ranges: Collection[str]) -> list[Entry]:
        entries = (
            entry
            for model, entry in self.best_entries.items()
            if contender(model).range in ranges and model not in self.barred
        )
        return sorted(entries, key=self.merit, reverse=True)

    def survivors(self, ranges: Sequence[str]) -> list[Entry]:
        """Return the best entries of a group, without those that are clearly behind its leader."""
        ranking = self.ranking(ranges)[: MOST_SURVIVORS[ranges[0]]]
        scores = [self.results[entry].finished[0].val for entry in ranking]
        return [
            entry
            for entry, score in zip(ranking, scores)
            if not is_clearly_behind(score, scores[0], self.results[entry].lower_is_better, BEHIND)
        ]
