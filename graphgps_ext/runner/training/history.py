"""The rows of a run so far, and what follows from them."""

from collections.abc import Iterable

from graphgps_ext.pipeline.settings import Schedule
from graphgps_ext.results.rows import Row

Epoch = dict[str, Row]  # A row for each split that was measured.
TIE = 1e-5  # A smaller relative gain may be a rounding error, and the earlier epoch stays the best.


class History:
    def __init__(self, schedule: Schedule, epochs: Iterable[Epoch] = ()) -> None:
        self.schedule = schedule
        self.epochs: list[Epoch] = []
        self.best: Epoch = {}
        for rows in epochs:
            self.add(rows)

    def add(self, rows: Epoch) -> None:
        self.epochs.append(rows)
        if "val" in rows and (not self.best or self.improves(rows)):
            self.best = rows

    def rows(self, split: str) -> list[Row]:
        return [rows[split] for rows in self.epochs if split in rows]

    @property
    def epochs_since_best(self) -> int:
        return len(self.epochs) - 1 - self.best["val"]["epoch"] if self.best else 0

    @property
    def is_complete(self) -> bool:
        out_of_patience = 0 < self.schedule.patience <= self.epochs_since_best
        return out_of_patience or len(self.epochs) >= self.schedule.max_epoch

    def improves(self, rows: Epoch) -> bool:
        score, best = (epoch["val"][self.schedule.metric_best] for epoch in (rows, self.best))
        return (best - score if self.schedule.minimize else score - best) > TIE * abs(best)
