"""Lending a config to GraphGym, whose builders, layers and registries read global state.

This is the only module of the pipeline that touches `cfg`, besides the network builders.
"""

from __future__ import annotations

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch.nn import GELU
from torch_geometric import seed_everything
from torch_geometric.graphgym import register
from torch_geometric.graphgym.models.head import GNNNodeHead
from yacs.config import CfgNode

from graphgps_ext.common.compat import has
from graphgps_ext.common.config import Config
from graphgps_ext.graphgym import register_plugin
from graphgps_ext.graphgym.global_config import assert_cfg, cfg, set_cfg
from graphgps_ext.machine.cores import usable_cores
from graphgps_ext.pipeline import losses, optimization
from graphgps_ext.pipeline.networks import encoders, heads, lrgb_networks, node_networks
from graphgps_ext.pipeline.options import add_options

T = TypeVar("T")
_lock = threading.RLock()

register_plugin()
if not has("torch-geometric", "2.4"):
    GNNNodeHead._apply_index = heads.rows_of_split


@contextmanager
def lent(config: Config, seed: int = 0) -> Iterator[None]:
    """Fill `cfg`, register our components and seed the generators, and undo it all afterwards.

    Other threads wait meanwhile, so a block should be one piece of work, such as a training step.
    """
    with _lock, ExitStack() as undo:
        undo.callback(fill_cfg, dict(cfg))
        fill_cfg(config.as_node)
        for registry, entries in components(config):
            for name in [name for name in entries if name not in registry]:  # A user's own stays.
                registry[name] = entries[name]
                undo.callback(registry.pop, name)
        remember_generators(undo)
        seed_everything(seed)
        if config.get("train.deterministic") and not torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(True)
            undo.callback(torch.use_deterministic_algorithms, False)
        yield


def call_with(config: Config, function: Callable[[], T]) -> tuple[T, Config]:
    """Call a function that may write to `cfg`. Return its result, and the config as it left it."""
    with lent(Config(config)):
        return function(), Config(cfg)


def default_settings() -> CfgNode:
    """Return every key with its default: GraphGym's, those that plugins register, and ours."""
    with _lock:
        set_cfg(defaults := CfgNode())
    add_options(defaults)
    return defaults


def completed_by_graphgym(config: Config) -> Config:
    return call_with(config, partial(assert_cfg, cfg))[1]


@contextmanager
def torch_threads(config: Config) -> Iterator[None]:
    """Let torch use the config's number of threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(config.num_threads, usable_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fill_cfg(settings: dict[str, Any]) -> None:
    cfg.clear()
    cfg.update(settings)


def components(config: Config) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """List the registries, each with what only our commands add. A host has its own of these."""
    return [
        (register.act_dict, {"gelu": GELU}),
        (register.network_dict, node_networks.NETWORKS | lrgb_networks.NETWORKS),
        (register.node_encoder_dict, encoders.NODE_ENCODERS),
        (register.edge_encoder_dict, encoders.EDGE_ENCODERS),
        (register.head_dict, heads.HEADS),
        (register.pooling_dict, {"mean_and_sum": heads.mean_and_sum}),
        (register.loss_dict, {"graphgps_ext": partial(losses.protocol_loss, config)}),
        (register.optimizer_dict, optimization.OPTIMIZERS),
        (register.scheduler_dict, optimization.SCHEDULERS),
    ]


def remember_generators(undo: ExitStack) -> None:
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
    undo.callback(torch.set_rng_state, torch.get_rng_state())
    if torch.cuda.is_initialized():
        undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
    elif torch.version.cuda:  # Asking for its state would start CUDA. Nothing is drawn from it yet.
        undo.callback(torch.cuda.manual_seed_all, torch.initial_seed())
