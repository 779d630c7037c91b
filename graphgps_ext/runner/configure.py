"""Filling `cfg` for `train`, and refusing what it cannot run before anything starts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import assert_cfg, cfg, set_cfg
from torch_geometric.graphgym.utils.device import auto_select_device

from graphgps_ext.errors import InputError, check_at_least, check_choice, check_dropout
from graphgps_ext.graphgym.builtins import register_builtins
from graphgps_ext.graphgym.config_file import UnknownKeyError, flatten, merge_config

USE_A_HOST = "Run this config in a GraphGPS checkout: graphgps-ext host PATH/main.py --cfg ..."
HOST_KEYS = ("wandb.", "gt.", "posenc_", "pretrained.", "train.mode", "dataset.slic_compactness")
# Keys for which `train` implements a single value.
FIXED = {
    "dataset.task": "node",
    "dataset.task_type": "classification",
    "dataset.transductive": True,
    "model.loss_fun": "cross_entropy",
    "train.sampler": "full_batch",
    "val.sampler": "full_batch",
    "train.auto_resume": False,
    "devices": 1,
}


class Run(NamedTuple):
    """One training run. Its folder is named by its seed, or by its split if splits vary."""

    name: str
    seed: int
    split_index: int


def configure(path: Path, overrides: Sequence[str]) -> None:
    register_builtins()
    cfg.clear()
    set_cfg(cfg)
    try:
        merge_config(cfg, path, overrides)
    except UnknownKeyError as error:
        if error.key.startswith(HOST_KEYS):
            raise InputError(
                f"Only GraphGPS has '{error.key}', set for {path}. {USE_A_HOST}"
            ) from None
        raise


def check_and_complete() -> None:
    values = dict(flatten(cfg))
    for key, value in FIXED.items():
        if values[key] != value:
            raise InputError(
                f"`train` supports only {key} {value}, not {values[key]}. {USE_A_HOST}"
            )
    for key, known in {
        "model.type": register.network_dict,
        "gnn.layer_type": register.layer_dict,
        "gnn.stage_type": register.stage_dict,
        "gnn.act": register.act_dict,
        "optim.optimizer": register.optimizer_dict,
        "optim.scheduler": [name for name in register.scheduler_dict if name],
        "metric_best": ("auto", "accuracy", "auc", "f1", "loss"),
        "metric_agg": ("argmax", "argmin"),
        "accelerator": ("auto", "cpu", "cuda", "mps"),
    }.items():
        check_choice(key, values[key], known)
    positive = "optim.max_epoch", "train.eval_period", "num_threads", "gnn.dim_inner"
    check_at_least(1, **{key: values[key] for key in positive})
    others = "seed", "dataset.split_index", "train.patience", "optim.base_lr", "optim.weight_decay"
    check_at_least(0, **{key: values[key] for key in others})
    check_dropout(**{"gnn.dropout": cfg.gnn.dropout})
    if cfg.accelerator == "cuda" and not torch.cuda.is_available():
        raise InputError("accelerator is cuda, but torch sees no GPU.")

    cfg.gnn.layers_post_mp = max(cfg.gnn.layers_post_mp, 1)
    if cfg.metric_best == "loss":
        cfg.metric_agg = "argmin"
    assert_cfg(cfg)
    auto_select_device()
    cfg.devices = 1
    # GraphGym's default of 6 threads would crowd a smaller allocation.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    torch.set_num_threads(min(cfg.num_threads, cores or 1))


def plan_runs(repeat: int) -> list[Run]:
    check_at_least(1, **{"--repeat": repeat})
    splits = cfg.run_multiple_splits
    if not splits:
        seeds = range(cfg.seed, cfg.seed + repeat)
        return [Run(str(seed), seed, cfg.dataset.split_index) for seed in seeds]
    if repeat > 1:
        raise InputError("--repeat and run_multiple_splits exclude each other; drop one of them.")
    if not all(type(split) is int and split >= 0 for split in splits) or len({*splits}) < len(
        splits
    ):
        raise InputError(f"run_multiple_splits must list different split numbers, not {splits}.")
    return [Run(str(split), cfg.seed, split) for split in splits]
