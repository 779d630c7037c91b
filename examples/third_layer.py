"""A layer of your own, with an option, a precomputation and a diagnostic."""

import torch
from torch_geometric.graphgym.config import cfg
from torch_geometric.nn import GraphConv
from torch_geometric.utils import degree

from graphgps_ext import Diagnostics, register_layer


def add_weights(graph):
    target = graph.edge_index[1]
    graph.damping = degree(target, graph.num_nodes)[target] ** -cfg.gnn.damped.power
    return graph


register_layer(
    "damped",
    build=GraphConv,
    call=lambda conv, x, batch: conv(x, batch.edge_index, batch.damping),
    options={"damped": {"power": 1.0}},
    precompute=lambda: add_weights,
    diagnostics=Diagnostics(GraphConv, ranges={"root": lambda c: [torch.norm(c.lin_root.weight)]}),
)
