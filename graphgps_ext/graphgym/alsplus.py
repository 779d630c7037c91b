"""The options under `gnn.alsplus`, and the layer that they describe."""

from __future__ import annotations

import sys
from functools import partial
from inspect import signature
from typing import Any, Union

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.errors import blaming, check_choice
from graphgps_ext.graphgym.als import check_solver, solver_diagnostics
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import Transform, selected_layers
from graphgps_ext.graphgym.weights import edge_weights
from graphgps_ext.graphgym.widths import edge_dim
from graphgps_ext.machine.cores import usable_cores
from graphgps_ext.nn import ALSPlusConv, ALSPlusConvV1
from graphgps_ext.nn.preparation import offer, prepare

Conv = Union[ALSPlusConv, ALSPlusConvV1]
KEYWORDS = {
    name: parameter.default
    for name, parameter in signature(ALSPlusConv).parameters.items()
    if name not in ("in_channels", "out_channels", "edge_dim", "ffn", "dropout", "depth")
}
WORKERS = 4
# GraphGym's norms discard the sizes of the features, or mix those of a batch's graphs.
NO_NORMS = {
    **dict.fromkeys(("gnn.l2norm", "gnn.head_l2norm", "gnn.batchnorm"), False),
    **dict.fromkeys(("dataset.node_encoder_bn", "dataset.edge_encoder_bn"), False),
}


def build(dim_in: int, dim_out: int) -> Conv:
    check_solver("alsplus")
    options = dict(cfg.gnn.alsplus)
    edges = edge_dim(options.pop("edge_features"))
    check_choice("gnn.alsplus.version", version := options.pop("version"), (1, 2))
    with blaming("gnn.alsplus"):
        if version == 1:
            return ALSPlusConvV1(dim_in, dim_out, edge_dim=edges, **options)
        ffn = cfg.gnn.get("ffn") is not False
        depth = cfg.gt.layers if "gt.layer_type" in selected_layers() else cfg.gnn.layers_mp
        return ALSPlusConv(dim_in, dim_out, edge_dim=edges, ffn=ffn, depth=max(depth, 1), **options)


def call(conv: Conv, x: Tensor, batch: Data) -> Tensor:
    edge_attr = batch.edge_attr if conv.edge_dim else None
    offer(batch.edge_index, getattr(batch, "alsplus_prepared", None))
    return conv(x, batch.edge_index, edge_attr, batch.batch, **edge_weights(batch))


def runs_on_cpu() -> bool:
    """Tell whether the config asks for a CPU. Older hosts name the device in `device`."""
    return "cpu" in (cfg.get("accelerator"), cfg.get("device"))


def defaults() -> dict[str, Any]:
    if cfg.gnn.alsplus.version == 1:
        return {}
    # Without workers, a GPU would wait for each batch. Spawning them would need a script's guard.
    wants_workers = sys.platform == "linux" and not runs_on_cpu() and torch.cuda.device_count()
    return NO_NORMS | ({"num_workers": min(WORKERS, usable_cores() - 1)} if wants_workers else {})


def per_batch() -> Transform | None:
    """Return the transform that prepares a batch for a GPU. The `cpu` back end needs none."""
    options = cfg.gnn.alsplus
    if options.version == 1 or (runs_on_cpu() and options.backend in ("auto", "cpu")):
        return None
    return partial(with_preparation, options.max_hops)


def with_preparation(max_hops: int, batch: Data) -> Data:
    batch.alsplus_prepared = prepare(batch.edge_index, batch.num_nodes, batch.batch, max_hops)
    return batch


LAYER: dict[str, Any] = {
    "name": "alsplus",
    "build": build,
    "call": call,
    "per_batch": per_batch,
    "weighted": True,
    "options": {"alsplus": KEYWORDS | {"edge_features": True, "version": 2}},
    "defaults": defaults,
    "diagnostics": solver_diagnostics(
        (ALSPlusConv, ALSPlusConvV1), lambda conv: [conv.alpha] if hasattr(conv, "alpha") else []
    ),
}
