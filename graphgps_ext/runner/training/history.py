"""The rows of a run so far, and what follows from them."""

from collections.abc import Iterable

from graphgps_ext.pipeline.settings import Schedule
from graphgps_ext.results.rows import Row

Epoch = dict[str, Row]  # A row for each split that was measured.


class History:
    def __init__(self, schedule: Schedule, epochs: Iterable[Epoch] = ()) -> None:
        self.schedule = schedule
        self.epochs: list[Epoch] = []
        self.best: Epoch = {}
        for rows in epochs:
            self.add(rows)

    def add(self, rows: Epoch) -> None:
        self.epochs.append(rows)
        if "val" in rows and (not self.best or self.merit(rows) > self.merit(self.best)):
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

    def merit(self, rows: Epoch) -> float:
        return rows["val"][self.schedule.metric_best] * (-1 if self.schedule.minimize else 1)
