"""The message-passing layers of `custom_gnn` and `GPSModel`: ours, and the baselines.

Each is called with a batch, and returns what its network adds to the node features.
"""

from collections.abc import Callable
from functools import partial

from torch import Tensor
from torch.nn import BatchNorm1d, Linear, Module, ReLU, Sequential
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError, check_at_least, check_between
from graphgps_ext.graphgym.layers import LAYERS, Adapter
from graphgps_ext.nn.dropout import Dropout
from graphgps_ext.nn.gated_gcn import GatedGCN


class OurLayer(Adapter):
    def __init__(self, name: str, width: int) -> None:
        super().__init__(name, width, width)

    def forward(self, batch: Data) -> Tensor:
        return self.convolve(batch.x, batch)


class PyGLayer(Module):
    def __init__(self, conv: Module, *inputs: str) -> None:
        super().__init__()
        self.conv, self.inputs = conv, ("x", "edge_index", *inputs)

    def forward(self, batch: Data) -> Tensor:
        return self.conv(*(batch[name] for name in self.inputs))


class GatedLayer(GatedGCN):
    def forward(self, batch: Data) -> Tensor:  # type: ignore[override]
        nodes, edges = super().forward(batch.x, batch.edge_index, batch.edge_attr)
        batch.edge_attr = batch.edge_attr + edges
        return nodes


def activation() -> Module:
    return register.act_dict[cfg.gnn.act]()


def require_edge_encoder(layer: str) -> None:
    if not cfg.dataset.edge_encoder:
        raise InputError(
            f"{layer} needs embedded edge features. Set dataset.edge_encoder True and, for your "
            "own data, dataset.edge_encoder_name LinearEdge."
        )


def gcn(width: int) -> Module:
    return PyGLayer(pyg.GCNConv(width, width))


def appnp(width: int) -> Module:
    options = cfg.gnn.appnp
    check_between(0, 1, **{"gnn.appnp.alpha": options.alpha})
    check_at_least(1, **{"gnn.appnp.steps": options.steps})
    propagate = pyg.APPNP(options.steps, options.alpha)
    steps = [(Linear(width, width), "x -> x"), (propagate, "x, edge_index -> x")]
    return PyGLayer(pyg.Sequential("x, edge_index", steps))


def gine(*mlp: Module) -> Module:
    require_edge_encoder("GINE")
    return PyGLayer(pyg.GINEConv(Sequential(*mlp)), "edge_attr")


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


Builders = dict[str, Callable[[int], Module]]
PLAIN: Builders = {"appnp": appnp, **{name: partial(OurLayer, name) for name in LAYERS}}
# By their lower-case names in gnn.layer_type, and before the + of gt.layer_type.
CUSTOM_GNN_LAYERS: Builders = {
    **{name: partial(activated, layer) for name, layer in (PLAIN | {"gcnconv": gcn}).items()},
    "gineconv": custom_gine,
    "gatedgcnconv": lambda width: gated(width, ReLU(), cfg.gnn.dropout),
}
GPS_LAYERS: Builders = {
    **{name: partial(dropped, layer) for name, layer in (PLAIN | {"gcn": gcn}).items()},
    "gine": partial(dropped, gps_gine),
    "customgatedgcn": lambda width: gated(width, activation(), cfg.gt.dropout),
}
