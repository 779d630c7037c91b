"""The message-passing layers of `custom_gnn` and `GPSModel`: registered ones, and baselines.

Each is called with a batch, and returns what its network adds to the node features.
"""

import copy
from collections.abc import Callable
from functools import partial

from torch import Tensor
from torch.nn import BatchNorm1d, Linear, Module, ReLU, Sequential
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.models.layer import new_layer_config

from graphgps_ext.errors import InputError, check_at_least, check_between, check_built_in
from graphgps_ext.graphgym.adapters import Adapter
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import LAYERS, registered_name
from graphgps_ext.graphgym.weights import edge_weights
from graphgps_ext.kernels import shared_graph
from graphgps_ext.kernels.functional import message_sums, working_dtype
from graphgps_ext.nn.dropout import Dropout
from graphgps_ext.nn.gated_gcn import GatedGCN


class OurLayer(Adapter):
    def __init__(self, name: str, width: int, dropout: float = 0.0) -> None:
        super().__init__(name, width, width, dropout)

    def forward(self, batch: Data) -> Tensor:
        return self.update(batch.x, batch)


class RegistryLayer(Module):
    """Any other layer in GraphGym's registry."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__()
        options = new_layer_config(width, width, 1, has_act=False, has_bias=True, cfg=cfg)
        options.edge_dim = width if cfg.dataset.edge_encoder else cfg.share.dim_edge
        self.layer = register.layer_dict[name](options)

    def forward(self, batch: Data) -> Tensor:
        return self.layer(copy.copy(batch)).x


class BaselineLayer(Module):
    def __init__(self, conv: Module, *inputs: str) -> None:
        super().__init__()
        self.conv, self.inputs = conv, ("x", "edge_index", *inputs)

    def forward(self, batch: Data) -> Tensor:
        return self.conv(*(batch[name] for name in self.inputs))


class WeightedLayer(BaselineLayer):
    def forward(self, batch: Data) -> Tensor:
        return self.conv(batch.x, batch.edge_index, edge_weights(batch).get("edge_weight"))


class GatedLayer(GatedGCN):
    def forward(self, batch: Data) -> Tensor:  # type: ignore[override]
        nodes, edges = super().forward(batch.x, batch.edge_index, batch.edge_attr)
        batch.edge_attr = batch.edge_attr + edges
        return nodes


class GCNPlus(Module):
    """The layer of Luo, Shi and Wu (2025): BatchNorm(Σ ReLU(W x_j + e_ij))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        require_edge_encoder("GCN+")
        self.linear = pyg.Linear(width, width, bias=False, weight_initializer="glorot")
        self.norm = BatchNorm1d(width)

    def forward(self, batch: Data) -> Tensor:
        graph, dtype = shared_graph(batch.edge_index, len(batch.x)), working_dtype(batch.x)
        sent = self.linear(batch.x).to(dtype)
        return self.norm(message_sums(graph, sent, batch.edge_attr.to(dtype)))


def activation() -> Module:
    return register.act_dict[cfg.gnn.act]()


def require_edge_encoder(layer: str) -> None:
    if not cfg.dataset.edge_encoder:
        raise InputError(
            f"{layer} needs embedded edge features. Set dataset.edge_encoder True and, for your "
            "own data, dataset.edge_encoder_name LinearEdge, or DummyEdge if it has none."
        )


def gcn(width: int) -> Module:
    return WeightedLayer(pyg.GCNConv(width, width))


def appnp(width: int) -> Module:
    options = cfg.gnn.appnp
    check_between(0, 1, **{"gnn.appnp.alpha": options.alpha})
    check_at_least(1, **{"gnn.appnp.steps": options.steps})
    propagate = pyg.APPNP(options.steps, options.alpha)
    steps = [(Linear(width, width), "x -> x"), (propagate, "x, edge_index, weight -> x")]
    return WeightedLayer(pyg.Sequential("x, edge_index, weight", steps))


def gine(*mlp: Module) -> Module:
    require_edge_encoder("GINE")
    return BaselineLayer(pyg.GINEConv(Sequential(*mlp)), "edge_attr")


def gated(width: int, act: Module, dropout: float) -> Module:
    require_edge_encoder("GatedGCN")
    return GatedLayer(width, act, dropout)


def activated(layer: Callable[[int], Module], width: int) -> Module:
    return Sequential(layer(width), activation(), Dropout(cfg.gnn.dropout))


def dropped(layer: Callable[[int], Module], width: int) -> Module:
    return Sequential(layer(width), Dropout(cfg.gt.dropout))


def custom_gine(width: int) -> Module:
    drop = Dropout(cfg.gnn.dropout)
    return gine(Linear(width, width), activation(), drop, Linear(width, width), drop)


def gps_gine(width: int) -> Module:
    return gine(BatchNorm1d(width), Linear(width, width))


Builder = Callable[[int], Module]
# By their lower-case names in gnn.layer_type, and before the + of gt.layer_type.
CUSTOM_GNN_LAYERS: dict[str, Builder] = {
    "appnp": partial(activated, appnp),
    "gcnconv": partial(activated, gcn),
    "gcnplus": partial(activated, GCNPlus),
    "gineconv": custom_gine,
    "gatedgcnconv": lambda width: gated(width, ReLU(), cfg.gnn.dropout),
}
GPS_LAYERS: dict[str, Builder] = {
    "appnp": partial(dropped, appnp),
    "gcn": partial(dropped, gcn),
    "gine": partial(dropped, gps_gine),
    "customgatedgcn": lambda width: gated(width, activation(), cfg.gt.dropout),
}


def takes_edge_weights() -> bool:
    """Tell whether the config's network does. Others can read them as an edge feature."""
    given = cfg.gt.layer_type.split("+")[0] if cfg.model.type == "GPSModel" else cfg.gnn.layer_type
    if name := registered_name(given):
        return LAYERS[name].weighted and not cfg.model.type.endswith("_grand")
    return cfg.model.type != "gnn" and given.lower() in ("gcn", "gcnconv", "appnp")


def custom_gnn_layer(name: str, width: int) -> Module:
    if ours := registered_name(name):
        layer = OurLayer(ours, width, cfg.gnn.dropout)
        return layer if layer.is_whole_block else activated(lambda _: layer, width)
    return find_layer("gnn.layer_type", name, CUSTOM_GNN_LAYERS, activated)(width)


def gps_layer(name: str, width: int) -> Module:
    if ours := registered_name(name):
        return dropped(partial(OurLayer, ours), width)
    return find_layer("local layer in gt.layer_type", name, GPS_LAYERS, dropped)(width)


def find_layer(
    key: str, given: str, baselines: dict[str, Builder], wrap: Callable[[Builder, int], Module]
) -> Builder:
    registry = {name.lower(): partial(RegistryLayer, name) for name in register.layer_dict}
    known: dict[str, Builder] = {name: partial(wrap, layer) for name, layer in registry.items()}
    check_built_in(key, given.lower(), known | baselines)
    return (known | baselines)[given.lower()]
