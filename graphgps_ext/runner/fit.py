"""One training run."""

import logging
import warnings
from contextlib import closing

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch.nn import Module
from torch.utils.data import DataLoader
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.runner.configure import Run
from graphgps_ext.runner.node_task import MONITOR, NodeTask
from graphgps_ext.runner.progress import Progress
from graphgps_ext.runner.results import RunFolder


def fit(model: Module, graph: Data, run: Run, folder: RunFolder) -> None:
    title, metric = f"{folder.path.parent.name}/{run.name}", cfg.metric_best
    progress = Progress(folder.path / "logging.log", title, cfg.optim.max_epoch, metric)
    task = NodeTask(model, folder, progress)
    loader: DataLoader[Data] = DataLoader([graph], batch_size=None, collate_fn=lambda x: x)  # type: ignore[arg-type]
    with closing(progress), warnings.catch_warnings():
        # Lightning's advice on loader workers and hardware does not apply to a single graph.
        warnings.filterwarnings("ignore", module="lightning")
        progress.say(
            f"seed {run.seed}, split {run.split_index}, {task.parameter_count:,} parameters, "
            f"{graph.num_nodes:,} nodes, {graph.num_edges:,} edges, on {cfg.accelerator}"
        )
        build_trainer(folder).fit(task, loader, loader)
        val, test = task.best["val"], task.best["test"]
        folder.finish(seed=run.seed, split_index=run.split_index, best_epoch=val["epoch"])
        progress.say(
            f"best epoch {val['epoch']} of {task.current_epoch}: "
            f"val {metric} {val[metric]:.4f}, test {metric} {test[metric]:.4f}"
        )


def build_trainer(folder: RunFolder) -> Trainer:
    for name in "lightning.pytorch", "lightning.fabric":
        logging.getLogger(name).setLevel(logging.WARNING)
    callbacks: list[Callback] = []
    if cfg.train.patience:
        callbacks.append(EarlyStopping(MONITOR, patience=cfg.train.patience, mode="max"))
    if cfg.train.enable_ckpt:
        callbacks.append(
            ModelCheckpoint(
                folder.path / "ckpt", "best", MONITOR, mode="max", enable_version_counter=False
            )
        )
    return Trainer(
        accelerator=cfg.accelerator,
        devices=1,
        plugins=[LightningEnvironment()],  # One process, whatever cluster it finds itself in.
        max_epochs=cfg.optim.max_epoch,
        callbacks=callbacks,
        enable_checkpointing=cfg.train.enable_ckpt,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        inference_mode=False,
    )
