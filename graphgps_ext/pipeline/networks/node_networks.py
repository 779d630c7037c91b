"""The papers' node-classification networks as values of `model.type`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data

from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym import als, hoga
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.weights import edge_weights
from graphgps_ext.graphgym.widths import head_width
from graphgps_ext.nn import HoGAGAT, HoGAGRAND, MultiLayerALS, SingleLayerALS
from graphgps_ext.nn.hops import Sample
from graphgps_ext.nn.sparse_input import sparse_if_faster
from graphgps_ext.pipeline.labels import label_level


class NodeNetwork(Module):
    """A network in GraphGym's convention: a batch goes in, and predictions and labels come out."""

    def __init__(self, network: Module, *inputs: str) -> None:
        super().__init__()
        self.network, self.inputs = network, inputs

    @property
    def post_mp(self) -> Any:
        """The head, under GraphGym's name."""
        return self.network.convs[-1] if isinstance(self.network, HoGAGAT) else self.network.head

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        """Predict, and leave the last hidden features in `batch.x`, as other networks do."""
        inputs = {name: getattr(batch, name, None) for name in self.inputs}
        inputs["x"] = sparse_if_faster(batch.x, is_private=True)
        inputs |= edge_weights(batch)
        with self.post_mp.register_forward_pre_hook(lambda _, given: keep_hidden(batch, given[0])):
            return self.network(**inputs), batch.y


def keep_hidden(batch: Data, hidden: Tensor) -> None:
    if hidden.layout == torch.strided:  # A network of one layer has only its input.
        batch.x = hidden


def require_layer(name: str) -> None:
    if cfg.dataset.node_encoder or cfg.dataset.edge_encoder or label_level(cfg) != "node":
        raise InputError(
            f"model.type {cfg.model.type} predicts for nodes, and has its own encoder and head. "
            "For dataset.node_encoder, dataset.edge_encoder or gnn.head, use custom_gnn."
        )
    if cfg.gnn.layer_type.lower() != name:
        raise InputError(
            f"model.type {cfg.model.type} is built of {name} layers, but gnn.layer_type is "
            f"'{cfg.gnn.layer_type}'. Set it to {name}, or use model.type gnn."
        )


def als_options() -> dict[str, Any]:
    require_layer("als")
    return als.conv_options() | {
        "heads": cfg.gnn.als.heads,
        "head_channels": head_width(cfg.gnn.dim_inner, cfg.gnn.als.heads, "gnn.als.heads"),
        "dropout": cfg.gnn.dropout,
        "conv_dropout": cfg.gnn.als.attn_dropout,
    }


def als_single(dim_in: int, dim_out: int) -> NodeNetwork:
    network = SingleLayerALS(dim_in, dim_out, mlp_layers=cfg.gnn.layers_pre_mp, **als_options())
    return NodeNetwork(network, "x", "edge_index", "batch")


def als_multi(dim_in: int, dim_out: int) -> NodeNetwork:
    network = MultiLayerALS(dim_in, dim_out, layers=cfg.gnn.layers_mp, **als_options())
    return NodeNetwork(network, "x", "edge_index", "batch")


def hoga_options() -> dict[str, Any]:
    require_layer("hoga")
    return hoga.attention_options() | {
        "hidden_channels": cfg.gnn.dim_inner,
        "dropout": cfg.gnn.dropout,
    }


def hoga_gat(dim_in: int, dim_out: int) -> NodeNetwork:
    network = HoGAGAT(
        dim_in,
        dim_out,
        layers=cfg.gnn.layers_mp,
        head_reduce=cfg.gnn.hoga.head_reduce,
        conv_dropout=cfg.gnn.hoga.attn_dropout,
        residual=cfg.gnn.hoga.residual,
        **hoga_options(),
    )
    return NodeNetwork(network, "x", "edge_index", *Sample._fields)


def hoga_grand(dim_in: int, dim_out: int) -> NodeNetwork:
    options = hoga_options()
    if cfg.gnn.hoga.attn_dropout:
        raise InputError("hoga_grand has no attention dropout: set gnn.hoga.attn_dropout to 0.")
    with blaming("gnn.grand"):
        network = HoGAGRAND(dim_in, dim_out, **options, **cfg.gnn.grand)
    return NodeNetwork(network, "x", "edge_index", *Sample._fields)


NETWORKS = {network.__name__: network for network in (als_single, als_multi, hoga_gat, hoga_grand)}
