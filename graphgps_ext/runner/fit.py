"""One training run."""

import logging
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.datasets.own import Schema
from graphgps_ext.graphgym.data import Masks
from graphgps_ext.runner.configure import Run
from graphgps_ext.runner.loaders import split_loaders
from graphgps_ext.runner.progress import Progress
from graphgps_ext.runner.results import RunFolder
from graphgps_ext.runner.task import MONITOR, Task
from graphgps_ext.runner.tracking import tracking


def fit(
    model: Module, graphs: Sequence[Data], masks: Masks, schema: Schema, run: Run, folder: RunFolder
) -> None:
    title, metric = f"{folder.path.parent.name}/{run.name}", cfg.metric_best
    progress = Progress(folder.path / "logging.log", title, cfg.optim.max_epoch, metric)
    task = Task(model, schema, folder, progress)
    training, *evaluation = split_loaders(graphs, masks, run.seed)
    with closing(progress), tracking(folder, title) as logger, warnings.catch_warnings():
        # Lightning's advice names its own arguments, which a config cannot set.
        warnings.filterwarnings("ignore", module="lightning")
        progress.say(
            f"seed {run.seed}, split {run.split_index}, {task.parameter_count:,} parameters, "
            f"{describe(graphs)}, on {cfg.accelerator}"
        )
        if schema.classes:  # A misspelt one would otherwise go unseen.
            listed = textwrap.shorten(", ".join(schema.classes), 200)
            progress.say(f"{len(schema.classes)} classes: {listed}")
        build_trainer(folder, logger).fit(task, training, evaluation)
        val, test = task.best["val"], task.best["test"]
        folder.finish(seed=run.seed, split_index=run.split_index, best_epoch=val["epoch"])
        progress.say(
            f"best epoch {val['epoch']} of {task.current_epoch}: "
            f"val {metric} {val[metric]:.4f}, test {metric} {test[metric]:.4f}"
        )


def describe(graphs: Sequence[Data]) -> str:
    if len(graphs) > 1:
        return f"{len(graphs):,} graphs"
    return f"{graphs[0].num_nodes:,} nodes, {graphs[0].num_edges:,} edges"


def build_trainer(folder: RunFolder, logger: Logger | None) -> Trainer:
    for name in "lightning.pytorch", "lightning.fabric":
        logging.getLogger(name).setLevel(logging.WARNING)
    callbacks: list[Callback] = []
    if patience := cfg.train.patience:
        callbacks.append(
            EarlyStopping(MONITOR, patience=patience, mode="max", check_on_train_epoch_end=True)
        )
    if cfg.train.enable_ckpt:
        when: dict[str, Any] = {"save_on_train_epoch_end": True, "enable_version_counter": False}
        where, period = folder.path / "ckpt", cfg.train.ckpt_period
        callbacks.append(ModelCheckpoint(where, "best", MONITOR, mode="max", **when))
        callbacks.append(ModelCheckpoint(where, "latest", every_n_epochs=period, **when))
    return Trainer(
        accelerator=cfg.accelerator,
        devices=1,
        plugins=[LightningEnvironment()],  # One process, whatever cluster it finds itself in.
        max_epochs=cfg.optim.max_epoch,
        gradient_clip_val=cfg.optim.clip_grad_norm_value if cfg.optim.clip_grad_norm else None,
        accumulate_grad_batches=cfg.optim.batch_accumulation,
        callbacks=callbacks,
        enable_checkpointing=cfg.train.enable_ckpt,
        logger=logger or False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        inference_mode=False,
    )
