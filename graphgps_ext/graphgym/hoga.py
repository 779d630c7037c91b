"""The options under `gnn.hoga` and `gnn.khop`, and the layer and transform that they describe."""

from dataclasses import asdict
from typing import Any

from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import blaming, check_at_least, check_choice, check_dropout
from graphgps_ext.graphgym.shared import edge_dim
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
        "edge_features": True,
        "backend": "auto",
    },
    "khop": asdict(KHopSample()),
}


def transform() -> KHopSample:
    with blaming("gnn.khop"):
        return KHopSample(**cfg.gnn.khop)


def attention_options() -> dict[str, Any]:
    """The keywords that `HoGAConv` and the diffusion share."""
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


def sample_of(batch: Data) -> Sample:
    """A graph that a loader cuts arrives with `khop_x` instead, and is sampled at first use."""
    if "khop_x" in batch and "khop_edge_index" not in batch:
        sampled = transform()(Data(x=batch.khop_x, edge_index=batch.edge_index))
        batch.update({name: sampled[name] for name in Sample._fields})
    return Sample(*(batch.get(name) for name in Sample._fields))


def call(conv: HoGAConv, x: Tensor, batch: Data) -> Tensor:
    return conv(x, batch.edge_index, *sample_of(batch), batch.edge_attr if conv.edge_dim else None)
