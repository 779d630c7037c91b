"""Prediction heads. Like GraphGym's, they return outputs and labels."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module, Sequential
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.models.head import GNNNodeHead
from torch_geometric.graphgym.models.layer import MLP, new_layer_config
from torch_geometric.nn import global_add_pool, global_mean_pool

from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.nn.dropout import Dropout
from graphgps_ext.nn.links import with_new_negatives


class GraphHead(Module):
    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.pool, self.mlp = register.pooling_dict[cfg.model.graph_pooling], Sequential()
        for _ in range(cfg.gnn.layers_post_mp - 1):
            act = register.act_dict[cfg.gnn.act]()
            self.mlp.extend([Dropout(cfg.gnn.dropout), Linear(dim_in, dim_in), act])
        self.mlp.extend([Dropout(cfg.gnn.dropout), Linear(dim_in, dim_out)])

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        return self.mlp(self.pool(batch.x, batch.batch)), batch.y


class LinkHead(Module):
    """Scores a pair by the dot product of the embeddings, which it leaves in `batch.x`."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.resample = cfg.dataset.resample_negative
        self.has_one_graph = cfg.dataset.task == "link_pred"
        self.mlp = MLP(new_layer_config(dim_in, dim_in, cfg.gnn.layers_post_mp, False, True, cfg))

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        batch.x = self.mlp(batch.x)
        pairs, labels = batch.edge_label_index, batch.get("edge_label")
        if self.training and self.has_one_graph:  # Sparse, so a random pair is hardly ever linked.
            pairs = torch.where(labels == 1, pairs, torch.randint_like(pairs, len(batch.x)))
        elif self.training and self.resample:
            pairs, labels = with_new_negatives(pairs[:, labels == 1], batch.batch)
        return torch.mul(*(batch.x.index_select(0, ends) for ends in pairs)).sum(-1), labels


class Embedder(Module):
    """A network whose output is the input of its head, for each node or pooled for each graph."""

    def __init__(self, network: Any, level: str) -> None:
        super().__init__()
        self.network = network
        self.pool = register.pooling_dict[cfg.model.graph_pooling] if level == "graph" else None

    def forward(self, batch: Data) -> tuple[Tensor, None]:
        seen = []
        with self.network.post_mp.register_forward_pre_hook(
            lambda _, given: seen.append(getattr(given[0], "x", given[0]))
        ):
            self.network(batch)
        x = seen[0].to_dense()
        return x if self.pool is None else self.pool(x, batch.batch), None


def rows_of_split(_: Any, batch: Any) -> Any:
    """Select a head's rows as a later PyG does: a batch that names no split gives all of them."""
    rows = batch[f"{batch.split}_mask"] if "split" in batch else slice(None)
    return batch.x[rows], None if batch.y is None else batch.y[rows]


HEADS = {"inductive_node": GNNNodeHead, "mlp_graph": GraphHead, "inductive_edge": LinkHead}


def mean_and_sum(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """Pool half of the channels by their mean and half by their sum, for labels that add up."""
    averaged, summed = x.chunk(2, dim=1)
    total = global_add_pool(summed, batch, size) / cfg.model.typical_nodes
    return torch.cat([global_mean_pool(averaged, batch, size), total], dim=1)
