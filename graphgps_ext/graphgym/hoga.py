"""The options under `gnn.hoga` and `gnn.khop`, and the layer and transform that they describe."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.datasets.khop_records import KHopRecipe
from graphgps_ext.errors import blaming, check_at_least, check_choice, check_dropout
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.weights import edge_weights
from graphgps_ext.graphgym.widths import edge_dim
from graphgps_ext.kernels import BACKENDS
from graphgps_ext.nn import HoGAConv
from graphgps_ext.nn.hoga_conv import HEAD_REDUCTIONS
from graphgps_ext.nn.hop_attention import ATTENTIONS
from graphgps_ext.nn.hops import Sample, hop_weights
from graphgps_ext.transforms import KHopSample

OPTIONS: dict[str, dict[str, Any]] = {
    "hoga": {
        "heads": 1,
        "attention": "gat",
        "head_reduce": "mean",
        "beta": [],
        "attn_dropout": 0.0,
        "residual": True,
        "edge_features": True,
        "backend": "auto",
    },
    "khop": asdict(KHopSample()),
}


def transform() -> KHopSample:
    with blaming("gnn.khop"):
        return KHopSample(**cfg.gnn.khop)


def attention_options() -> dict[str, Any]:
    """Return the keywords that `HoGAConv` and the diffusion share."""
    hoga, max_hops = cfg.gnn.hoga, transform().max_hops
    check_at_least(1, **{"gnn.hoga.heads": hoga.heads})
    check_choice("gnn.hoga.attention", hoga.attention, ATTENTIONS)
    check_choice("gnn.hoga.head_reduce", hoga.head_reduce, HEAD_REDUCTIONS)
    check_choice("gnn.hoga.backend", hoga.backend, BACKENDS)
    check_dropout(**{"gnn.hoga.attn_dropout": hoga.attn_dropout})
    with blaming("gnn.hoga"):
        beta = hop_weights(hoga.beta or None, max_hops)
    shared = {key: hoga[key] for key in ("heads", "attention", "backend")}
    return shared | {"max_hops": max_hops, "beta": beta}


def build(dim_in: int, dim_out: int) -> HoGAConv:
    hoga = cfg.gnn.hoga
    return HoGAConv(
        dim_in,
        dim_out,
        head_reduce=hoga.head_reduce,
        edge_dim=edge_dim(hoga.edge_features),
        dropout=hoga.attn_dropout,
        **attention_options(),
    )


def call(conv: HoGAConv, x: Tensor, batch: Data) -> Tensor:
    sample = (getattr(batch, name, None) for name in Sample._fields)
    edge_attr = batch.edge_attr if conv.edge_dim else None
    return conv(x, batch.edge_index, *sample, edge_attr, **edge_weights(batch))


def precompute() -> KHopRecipe | None:
    # Loading can take minutes, so a mistake in any option should show here, before it.
    return KHopRecipe(transform()) if attention_options()["max_hops"] > 1 else None


LAYER: dict[str, Any] = {
    "name": "hoga",
    "build": build,
    "call": call,
    "weighted": True,
    "options": OPTIONS,
    "precompute": precompute,
}
