"""The options under `gnn.alsplus`, and the layer that they describe."""

from inspect import signature
from typing import Any

from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import blaming
from graphgps_ext.graphgym.als import check_solver, solver_diagnostics
from graphgps_ext.graphgym.weights import edge_weights
from graphgps_ext.graphgym.widths import edge_dim
from graphgps_ext.nn import ALSPlusConv

KEYWORDS = {
    name: parameter.default
    for name, parameter in signature(ALSPlusConv).parameters.items()
    if name not in ("in_channels", "out_channels", "edge_dim")
}


def build(dim_in: int, dim_out: int) -> ALSPlusConv:
    check_solver("alsplus")
    options = dict(cfg.gnn.alsplus)
    edges = edge_dim(options.pop("edge_features"))
    with blaming("gnn.alsplus"):
        return ALSPlusConv(dim_in, dim_out, edge_dim=edges, **options)


def call(conv: ALSPlusConv, x: Tensor, batch: Data) -> Tensor:
    edge_attr = batch.edge_attr if conv.edge_dim else None
    return conv(x, batch.edge_index, edge_attr, batch.batch, **edge_weights(batch))


LAYER: dict[str, Any] = {
    "name": "alsplus",
    "build": build,
    "call": call,
    "weighted": True,
    "options": {"alsplus": KEYWORDS | {"edge_features": True}},
    "diagnostics": solver_diagnostics(ALSPlusConv, lambda conv: [conv.alpha]),
}
