"""The rows of a run so far, and what follows from them."""

from collections.abc import Iterable

from graphgps_ext.common.config import Config
from graphgps_ext.results.rows import Row

Epoch = dict[str, Row]  # A row for each split that was measured.
TIE = 1e-5  # A smaller relative gain may be a rounding error, and the earlier epoch stays the best.


class History:
    def __init__(self, config: Config, epochs: Iterable[Epoch] = ()) -> None:
        self.config = config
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
        out_of_patience = 0 < self.config.train.patience <= self.epochs_since_best
        return out_of_patience or len(self.epochs) >= self.config.optim.max_epoch

    @property
    def best_score(self) -> float:
        return self.best["val"][self.config.metric_best]

    def is_due(self, period: int) -> bool:
        """Tell whether the epoch under way ends a period of that many, or the run."""
        return (count := len(self.epochs) + 1) % period == 0 or count == self.config.optim.max_epoch

    def improves(self, rows: Epoch) -> bool:
        gain = rows["val"][self.config.metric_best] - self.best_score
        return (-gain if self.config.metric_agg == "argmin" else gain) > TIE * abs(self.best_score)
