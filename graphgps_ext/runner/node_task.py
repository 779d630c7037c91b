"""Full-batch node classification as a Lightning module."""

import copy
import time
from typing import Any

from lightning.pytorch import LightningModule
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.graphgym import compute_loss, create_optimizer, create_scheduler
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils.epoch import is_eval_epoch

from graphgps_ext.errors import InputError
from graphgps_ext.runner.metrics import classification_scores
from graphgps_ext.runner.progress import Progress
from graphgps_ext.runner.results import FORMAT_VERSION, Row, RunFolder

MONITOR = "best_validation_score"


class NodeTask(LightningModule):
    """Writes a row for each split and epoch, and remembers those of the best validation epoch."""

    def __init__(self, model: Module, folder: RunFolder, progress: Progress) -> None:
        super().__init__()
        self.model, self.folder, self.progress = model, folder, progress
        self.parameter_count = sum(parameter.numel() for parameter in model.parameters())
        self.rows: dict[str, Row] = {}
        self.best: dict[str, Row] = {}

    def configure_optimizers(self) -> Any:
        optimizer = create_optimizer(self.model.parameters(), cfg.optim)
        return [optimizer], [create_scheduler(optimizer, cfg.optim)]

    def on_train_batch_start(self, *_: Any) -> None:
        self.started = time.perf_counter()
        self.rate = self.trainer.optimizers[0].param_groups[0]["lr"]

    def training_step(self, graph: Data) -> Tensor:
        loss, row = self.score(self.logits(graph), graph, "train")
        self.rows = {"train": row}
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        self.rows["train"]["time_epoch"] = self.elapsed()

    def validation_step(self, graph: Data) -> None:
        if is_eval_epoch(self.current_epoch):
            self.started = time.perf_counter()
            logits = self.logits(graph)
            self.rows |= {split: self.score(logits, graph, split)[1] for split in ("val", "test")}
            if not self.best or self.merit(self.rows) > self.merit(self.best):
                self.best = self.rows
        # Logged every epoch, so that early stopping counts epochs and not evaluations.
        self.log(MONITOR, self.merit(self.best), batch_size=1)
        for split, row in self.rows.items():
            self.folder.append(split, row)
        self.progress.epoch(self.rows, self.best)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["graphgps_ext"] = {"format_version": FORMAT_VERSION, "config": cfg.dump()}

    def transfer_batch_to_device(self, graph: Data, *_: Any) -> Data:
        """In place: the graph moves once, and keeps its sparse structure from epoch to epoch."""
        return graph.to(self.device)

    def logits(self, graph: Data) -> Tensor:
        return self.model(copy.copy(graph))[0]  # GraphGym's layers overwrite batch.x.

    def score(self, logits: Tensor, graph: Data, split: str) -> tuple[Tensor, Row]:
        nodes = graph[f"{split}_mask"]
        logits, labels = logits[nodes], graph.y[nodes]
        loss, _ = compute_loss(logits, labels)
        if not loss.isfinite():
            raise InputError(
                f"The {split} loss is {loss.item()} in epoch {self.current_epoch}. Check the "
                "features for NaN or infinity, or lower optim.base_lr."
            )
        scores = {"loss": loss.item()} | classification_scores(logits.detach(), labels)
        return loss, {
            "epoch": self.current_epoch,
            "time_epoch": self.elapsed(),
            "lr": self.rate,
            "params": self.parameter_count,
            **{name: round(score, cfg.round) for name, score in scores.items()},
        }

    def elapsed(self) -> float:
        return round(time.perf_counter() - self.started, cfg.round)

    def merit(self, rows: dict[str, Row]) -> float:
        return rows["val"][cfg.metric_best] * (1 if cfg.metric_agg == "argmax" else -1)
