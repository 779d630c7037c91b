"""The rows of a run so far, and what follows from them."""

from collections.abc import Iterable

from torch_geometric.graphgym.config import cfg

from graphgps_ext.runner.results import Row

Epoch = dict[str, Row]  # A row for each split that was measured.


class History:
    def __init__(self, epochs: Iterable[Epoch] = ()) -> None:
        self.epochs: list[Epoch] = []
        self.best: Epoch = {}
        for rows in epochs:
            self.add(rows)

    def add(self, rows: Epoch) -> None:
        self.epochs.append(rows)
        if "val" in rows and (not self.best or merit(rows) > merit(self.best)):
            self.best = rows

    def rows(self, split: str) -> list[Row]:
        return [rows[split] for rows in self.epochs if split in rows]

    @property
    def epochs_since_best(self) -> int:
        return len(self.epochs) - 1 - self.best["val"]["epoch"] if self.best else 0

    @property
    def is_complete(self) -> bool:
        out_of_patience = 0 < cfg.train.patience <= self.epochs_since_best
        return out_of_patience or len(self.epochs) >= cfg.optim.max_epoch


def merit(rows: Epoch) -> float:
    return rows["val"][cfg.metric_best] * (1 if cfg.metric_agg == "argmax" else -1)
