"""The config as plain values. Code above the pipeline gets these, and never sees `cfg`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.optim import Optimizer
from torch_geometric.graphgym import compute_loss, create_optimizer, create_scheduler
from torch_geometric.graphgym.config import cfg
from yacs.config import CfgNode

from graphgps_ext.graphgym.registry import LAYERS, Diagnostics
from graphgps_ext.pipeline.labels import Task, current_task


@dataclass(frozen=True)
class Hardware:
    accelerator: str
    precision: Literal["32", "bf16-mixed", "16-mixed"]
    devices: int
    num_nodes: int
    num_threads: int
    num_workers: int


@dataclass(frozen=True)
class Schedule:
    """How long a run goes on, when it is evaluated, and which epoch is its best."""

    max_epoch: int
    patience: int
    eval_period: int
    metric_best: str
    minimize: bool

    def is_due(self, epoch: int, period: int) -> bool:
        return (epoch + 1) % period == 0 or epoch + 1 == self.max_epoch

    def evaluates(self, epoch: int) -> bool:
        return epoch == 0 or self.is_due(epoch, self.eval_period)


@dataclass(frozen=True)
class Saving:
    enabled: bool
    period: int
    minutes: float
    auto_resume: bool


@dataclass(frozen=True)
class Settings:
    config: CfgNode  # A copy of all of it, to be stored and handed on.
    seed: int
    split_index: int
    task: Task
    hardware: Hardware
    schedule: Schedule
    saving: Saving
    batch_size: int
    batches_per_epoch: int  # 0 for all
    batch_accumulation: int
    clip_norm: float | None
    scores_smoothness: bool
    digits: int
    wandb: dict[str, Any] | None
    diagnostics: list[Diagnostics]

    def loss(self, out: Tensor, labels: Tensor) -> Tensor:
        if self.task.type != "regression":
            return compute_loss(out, labels)[0]
        if spread := self.config.share.label_spread:
            out, labels = (v / on_device(tuple(spread), v.device) for v in (out, labels))
        gaps = labels.isnan()  # Indexing by it would wait for a GPU.
        loss = compute_loss(out.masked_fill(gaps, 0), labels.masked_fill(gaps, 0))[0]
        return loss * (1 + gaps.sum() / (~gaps).sum())

    def optimization(self, parameters: Iterable[Parameter]) -> tuple[Optimizer, Any]:
        """An optimiser and its scheduler."""
        optim = self.config.optim.clone()
        optim.fused &= self.hardware.precision != "16-mixed"  # Fabric could not clip under it.
        optimizer = create_optimizer(parameters, optim)
        return optimizer, create_scheduler(optimizer, optim)


@lru_cache(8)
def on_device(numbers: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(numbers).to(device)


def current_settings() -> Settings:
    """The task and the metric are final only once the data is loaded."""
    train, optim = cfg.train, cfg.optim
    return Settings(
        config=cfg.clone(),
        seed=cfg.seed,
        split_index=cfg.dataset.split_index,
        task=current_task(),
        hardware=Hardware(**{name: cfg[name] for name in Hardware.__annotations__}),
        schedule=Schedule(
            optim.max_epoch,
            train.patience,
            train.eval_period,
            cfg.metric_best,
            minimize=cfg.metric_agg == "argmin",
        ),
        saving=Saving(train.enable_ckpt, train.ckpt_period, train.ckpt_minutes, train.auto_resume),
        batch_size=train.batch_size,
        batches_per_epoch=train.batches_per_epoch,
        batch_accumulation=optim.batch_accumulation,
        clip_norm=optim.clip_grad_norm_value if optim.clip_grad_norm else None,
        scores_smoothness=train.eval_smoothing_metrics,
        digits=cfg.round,
        wandb=dict(cfg.wandb) if cfg.wandb.use else None,
        diagnostics=[kind.diagnostics for kind in LAYERS.values() if kind.diagnostics],
    )
