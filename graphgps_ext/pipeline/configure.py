"""Filling `cfg` for our commands, and refusing what they cannot run before anything starts."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import assert_cfg, cfg, set_cfg
from yacs.config import CfgNode

from graphgps_ext.config_files import (
    UnknownKeyError,
    assign,
    flatten,
    given_keys,
    merge_config,
    merge_overrides,
)
from graphgps_ext.cores import default_threads, usable_cores
from graphgps_ext.errors import InputError, check_at_least, check_choice, check_dropout
from graphgps_ext.graphgym.layer_defaults import apply_layer_defaults
from graphgps_ext.graphgym.registry import selected_layers
from graphgps_ext.pipeline.fine_tuning import adopt_architecture
from graphgps_ext.pipeline.host_hints import USE_A_HOST, check_built_in, pointing_to_a_host
from graphgps_ext.pipeline.losses import LOSSES
from graphgps_ext.pipeline.parts import check_samplers
from graphgps_ext.pipeline.registration import default_config, register_builtins
from graphgps_ext.pipeline.splitting import SplitRule

# GraphGym's and the hosts' keys of which only the default is implemented.
FIXED = (
    *("print", "custom_metrics", "tensorboard_each_run", "view_emb", "gpu_mem"),
    *("benchmark", "model.thresh", "model.edge_decoding", "model.size_average"),
    *("dataset.shuffle_split", "dataset.transform", "dataset.remove_feature"),
    *("dataset.edge_train_mode", "dataset.edge_negative_sampling_ratio"),
    *("dataset.resample_disjoint", "dataset.cache_save", "dataset.cache_load"),
    *("train.mode", "train.sample_node", "val.sample_node"),
    *("train.skip_train_eval", "train.epoch_resume", "train.ckpt_clean"),
)
POSITIVE = (
    *("optim.max_epoch", "optim.batch_accumulation", "num_threads", "gnn.dim_inner"),
    *("train.eval_period", "train.ckpt_period", "train.batch_size", "devices", "num_nodes"),
    "train.train_parts",
)
NOT_NEGATIVE = (
    *("seed", "num_workers", "dataset.split_index", "train.patience", "gnn.layers_pre_mp"),
    *("optim.base_lr", "optim.weight_decay", "optim.num_warmup_epochs"),
    *("optim.clip_grad_norm_value", "train.ckpt_minutes", "train.batches_per_epoch"),
)
READ_ONLY_BY = {
    "optim.beta2": ("optim.optimizer", "adamW"),
    "gnn.virtual_node": ("model.type", "custom_gnn"),
}
# Past these, a typing mistake is likelier than a model that fits in any machine.
LARGEST = {
    **dict.fromkeys(("gnn.dim_inner", "gt.dim_hidden", "gnn.grand.key_channels"), 16_384),
    **dict.fromkeys(
        ("gnn.layers_mp", "gnn.layers_pre_mp", "gnn.layers_post_mp", "gt.layers"), 1024
    ),
    **dict.fromkeys(("posenc_LapPE.layers", "posenc_RWSE.layers"), 1024),
}
HEADS_OF_HOSTS = "edge", "link_pred", "labelled_node"
LARGEST_OPTION = dict.fromkeys(("heads", "skip_connections"), 1024)  # in any layer's group


class Run(NamedTuple):
    """One training run. Its folder is named by its seed, or by its split if splits vary."""

    name: str
    seed: int
    split_index: int

    def config(self) -> CfgNode:
        config = cfg.clone()
        config.seed, config.dataset.split_index = self.seed, self.split_index
        return config

    def split_rule(self) -> SplitRule:
        return SplitRule.of(dict(flatten(self.config())))


def reset_config() -> None:
    register_builtins()
    cfg.clear()
    set_cfg(cfg)
    cfg.num_threads = default_threads(cfg.num_threads)


def configure(
    path: Path, overrides: Sequence[str], defaults: Mapping[str, Any] | None = None
) -> None:
    """Fill `cfg` from `defaults` with dotted keys, then the file, and then the overrides."""
    assign_all(defaults or {})
    try:
        merge_config(cfg, path, overrides)
    except UnknownKeyError as error:
        raise InputError(f"{error} {USE_A_HOST}") from None
    given = given_keys(path, overrides)
    cfg.share.states_task = "dataset.task_type" in given
    cfg.share.notes = apply_layer_defaults([*given, *(defaults or {})])
    if cfg.pretrained.dir:
        with pointing_to_a_host():  # Its checkpoints have other names for the weights.
            adopt_architecture()


def configure_with(settings: Mapping[str, Any]) -> None:
    """Fill `cfg` from dotted keys."""
    assign_all(settings)
    cfg.share.notes = apply_layer_defaults(settings)


def assign_all(settings: Mapping[str, Any]) -> None:
    reset_config()
    for key, value in settings.items():
        assign(cfg, key, value, "the settings")


def configure_from(config: CfgNode, overrides: Sequence[str]) -> None:
    cfg.clear()
    cfg.update(config.clone())
    merge_overrides(cfg, overrides)


def current_config() -> CfgNode:
    return cfg.clone()


def check_and_complete() -> None:
    values, default_values = dict(flatten(cfg)), dict(flatten(default_config()))
    for key in FIXED:
        if values[key] != (only := default_values[key]):
            raise InputError(f"`train` supports only {key} {only}, not {values[key]}. {USE_A_HOST}")
    check_at_least(1, **{key: values[key] for key in POSITIVE})
    check_at_least(0, **{key: values[key] for key in NOT_NEGATIVE})
    for key, value in values.items():
        most = LARGEST.get(key) or LARGEST_OPTION.get(key.split(".")[-1])
        if most and isinstance(value, int) and value > most:
            raise InputError(f"{key} is {value:,}, and {most:,} is the most.")
    for key, (other, needed) in READ_ONLY_BY.items():
        if values[key] != default_values[key] and values[other] != needed:
            raise InputError(f"{key} needs {other} {needed}, not {values[other]}.")
    has_atoms = cfg.dataset.node_encoder and cfg.dataset.node_encoder_name.startswith("Atom")
    for key in "dataset.normalize_features", "dataset.center_features":
        if values[key] and has_atoms:
            raise InputError(f"{key} would spoil the codes that the Atom encoder reads.")
    if not 0 <= cfg.optim.beta2 < 1:
        raise InputError(f"optim.beta2 must be at least 0 and below 1, not {cfg.optim.beta2}.")
    if cfg.gnn.ffn is not None:
        check_choice("gnn.ffn", cfg.gnn.ffn, (True, False))
    if cfg.gnn.ffn and cfg.model.type != "custom_gnn":
        raise InputError(f"gnn.ffn needs model.type custom_gnn, not {cfg.model.type}.")
    check_dropout(**{"gnn.dropout": cfg.gnn.dropout})
    check_choice("metric_agg", cfg.metric_agg, ("argmax", "argmin"))
    check_choice("accelerator", cfg.accelerator, ("auto", "cpu", "cuda", "mps"))
    check_choice("precision", cfg.precision, ("32", "bf16-mixed", "16-mixed"))
    check_samplers()
    check_built_in("dataset.task", cfg.dataset.task, ("node", "graph", "link_pred"))
    complete_data_options()
    if cfg.dataset.task == "link_pred":
        complete_link_task()
    check_built_in("dataset.task_type", cfg.dataset.task_type, LOSSES)

    cfg.gnn.layers_post_mp = max(cfg.gnn.layers_post_mp, 1)
    cfg.dataset.transductive &= cfg.dataset.task == "node"
    for key in "dir", "cache_dir", "split_file":  # A stored config then works from any folder.
        cfg.dataset[key] = cfg.dataset[key] and str(Path(cfg.dataset[key]).expanduser().absolute())
    assert_cfg(cfg)
    check_components()
    torch.set_num_threads(min(cfg.num_threads, usable_cores()))


def complete_data_options() -> None:
    options = cfg.dataset
    if options.preprocess is None:  # A benchmark's protocol takes its features as they are.
        options.preprocess = options.format.lower() == "files"
    check_choice("dataset.preprocess", options.preprocess, (True, False))
    if options.to_undirected is not None:
        check_choice("dataset.to_undirected", options.to_undirected, (True, False))
    check_choice("dataset.version", options.version, (1, 2))
    if (seed := options.split_seed) is not None and (type(seed) is not int or seed < 0):
        raise InputError(f"dataset.split_seed must be a whole number from 0 on, not {seed!r}.")


def complete_link_task() -> None:
    if cfg.gnn.head not in ("default", "inductive_edge") or cfg.train.sampler != "full_batch":
        raise InputError("dataset.task link_pred needs the default gnn.head and train.sampler.")
    if cfg.dataset.split_file or cfg.dataset.split_mode not in ("standard", "random", "stratified"):
        raise InputError("dataset.task link_pred splits the links at random, by dataset.split.")
    cfg.gnn.head, cfg.dataset.split_mode = "inductive_edge", "random"


def check_components() -> None:
    choices = {
        "model.type": register.network_dict,
        "model.graph_pooling": register.pooling_dict,
        "gnn.head": [name for name in register.head_dict if name not in HEADS_OF_HOSTS],
        "gnn.stage_type": register.stage_dict,
        "gnn.act": register.act_dict,
        "optim.optimizer": register.optimizer_dict,
        "optim.scheduler": [name for name in register.scheduler_dict if name],
    }
    if cfg.model.type == "gnn" and "gnn.layer_type" not in selected_layers():
        choices["gnn.layer_type"] = register.layer_dict
    if cfg.dataset.node_encoder:
        choices["dataset.node_encoder_name"] = register.node_encoder_dict.keys() - {"Integer"}
    if cfg.dataset.edge_encoder:
        choices["dataset.edge_encoder_name"] = register.edge_encoder_dict
    if len(register.loss_dict) == 1:  # A loss of the user's own does not show its name.
        choices["model.loss_fun"] = LOSSES[cfg.dataset.task_type]
    values = dict(flatten(cfg))
    for key, known in choices.items():
        check_built_in(key, values[key], sorted(known))

    if cfg.gnn.head == "inductive_edge" and cfg.dataset.task_type != "classification":
        raise InputError("gnn.head inductive_edge needs dataset.task_type classification.")
    key, selected = (
        f"{'gt' if cfg.model.type == 'GPSModel' else 'gnn'}.layer_type",
        selected_layers(),
    )
    if selected and key not in selected:
        raise InputError(f"The network '{cfg.model.type}' ignores {min(selected)}; it reads {key}.")


def select_device() -> None:
    if cfg.accelerator == "cuda" and not torch.cuda.is_available():
        raise InputError("accelerator is cuda, but torch sees no GPU.")
    if cfg.accelerator == "auto":
        cfg.accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    if cfg.train.deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Read when cuBLAS starts.
        torch.use_deterministic_algorithms(True)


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
