"""Training and evaluation as a Lightning module."""

import copy
import time
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from lightning.pytorch import LightningModule
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym import compute_loss, create_optimizer, create_scheduler
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils.epoch import is_eval_epoch

from graphgps_ext.datasets.own import Schema
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.labels import is_known, label_rows, task_kind
from graphgps_ext.runner.metrics import Tally
from graphgps_ext.runner.progress import Progress
from graphgps_ext.runner.results import FORMAT_VERSION, Row, RunFolder

MONITOR = "best_validation_score"
EVALUATED = ("val", "test")


class Task(LightningModule):
    """Writes a row for each split and epoch, and remembers those of the best validation epoch."""

    def __init__(
        self, model: Module, schema: Schema, folder: RunFolder, progress: Progress
    ) -> None:
        super().__init__()
        self.model, self.schema, self.folder, self.progress = model, schema, folder, progress
        self.parameter_count = sum(parameter.numel() for parameter in model.parameters())
        self.best: dict[str, Row] = {}

    def configure_optimizers(self) -> Any:
        optimizer = create_optimizer(self.model.parameters(), cfg.optim)
        return [optimizer], [create_scheduler(optimizer, cfg.optim)]

    def on_train_epoch_start(self) -> None:
        self.trainer.limit_val_batches = 1.0 if is_eval_epoch(self.current_epoch) else 0
        self.rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        self.tallies: dict[str, Tally] = defaultdict(lambda: Tally(task_kind()))
        self.seconds: dict[str, float] = defaultdict(float)
        self.clock = time.perf_counter()

    def training_step(self, batch: Data) -> Tensor:
        return self.step(batch, "train")

    def on_train_batch_end(self, _: Any, __: Any, index: int) -> None:
        self.charge("train")
        self.progress.batch(index + 1, int(self.trainer.num_training_batches))

    def validation_step(self, batch: Data, _: int, dataloader_idx: int = 0) -> None:
        splits = [EVALUATED[dataloader_idx]] if isinstance(batch, Batch) else EVALUATED
        self.step(batch, *splits)
        self.charge(splits[0])

    def step(self, batch: Data, *splits: str) -> Tensor:
        """One forward pass, for a batch of one split or for a single graph's several."""
        batch = copy.copy(batch)  # GraphGym's layers overwrite batch.x.
        out, labels = self.model(batch)
        labels = label_rows(labels, len(out))
        for split in splits:
            rows = is_known(labels) if isinstance(batch, Batch) else batch[f"{split}_mask"]
            chosen = (out, labels) if rows.all() else (out[rows], labels[rows])
            loss, tally = self.loss(*chosen, split), self.tallies[split]
            tally.add_sum("loss", loss.item() * len(chosen[1]), len(chosen[1]))
            tally.add_outputs(*chosen)
            if not self.training and tally.kind == "link":
                tally.add_ranks(batch)
            if not self.training and cfg.train.eval_smoothing_metrics:
                tally.add_smoothness(batch)
        return loss

    def loss(self, out: Tensor, labels: Tensor, split: str) -> Tensor:
        loss, _ = compute_loss(out, labels)
        if not loss.isfinite():
            raise InputError(
                f"The {split} loss is {loss.item()} in epoch {self.current_epoch}. Check the "
                "features for NaN or infinity, or lower optim.base_lr."
            )
        return loss

    def charge(self, split: str) -> None:
        """Count the time since the last call, which includes loading, towards `split`."""
        before, self.clock = self.clock, time.perf_counter()
        self.seconds[split] += self.clock - before

    def on_train_epoch_end(self) -> None:
        rows = {split: self.row(split) for split in self.tallies}
        for split in rows.keys() & EVALUATED:
            if cfg.metric_best not in rows[split]:
                raise InputError(
                    f"metric_best {cfg.metric_best} is undefined on the {split} part, whose labels "
                    "are all alike. Choose another, or another split."
                )
        if "val" in rows and (not self.best or merit(rows) > merit(self.best)):
            self.best = rows
        # Logged every epoch, so that early stopping counts epochs and not evaluations.
        self.log(MONITOR, merit(self.best), logger=False)
        for split, row in rows.items():
            self.folder.append(split, row)
        self.progress.epoch(rows, self.best)
        if self.logger is not None:
            groups = rows | {f"best/{split}": row for split, row in self.best.items()}
            flat = {f"{name}/{key}": row[key] for name, row in groups.items() for key in row}
            self.logger.log_metrics(flat, self.current_epoch)

    def row(self, split: str) -> Row:
        scores = {"time_epoch": self.seconds[split]} | self.tallies[split].scores()
        row = {"epoch": self.current_epoch, "lr": self.rate, "params": self.parameter_count}
        return row | {name: round(score, cfg.round) for name, score in scores.items()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["graphgps_ext"] = {
            "format_version": FORMAT_VERSION,
            "config": cfg.dump(),
            "schema": asdict(self.schema),
        }

    def transfer_batch_to_device(self, batch: Data, *_: Any) -> Data:
        """In place: a single graph moves once, and keeps its sparse structure between epochs."""
        return batch.to(self.device, non_blocking=True)


def merit(rows: dict[str, Row]) -> float:
    return rows["val"][cfg.metric_best] * (1 if cfg.metric_agg == "argmax" else -1)
