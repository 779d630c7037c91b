"""Graph attention: from node and edge features to edge weights."""

from __future__ import annotations

from typing import Optional

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch_geometric.nn import Linear
from torch_geometric.nn.inits import glorot, zeros

from graphgps_ext.common.compat import uncompiled
from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.formulas import summed
from graphgps_ext.kernels.functional import normalise, symmetrise, working_dtype
from graphgps_ext.kernels.interface import ScoreTerms
from graphgps_ext.nn.sparse_input import project, weight_for, wide_product, without_autocast

Scoring = tuple[ScoreTerms, Optional[Tensor]]  # The arguments of `edge_scores`.


class EdgeScorer(Module):
    """Scores each edge j → i from a query q_i of its own making and a given key k_j.

    - gatv2: aᵀ LeakyReLU(q_i + k_j + b + e_ij)
    - dot: Σ (q_i + b)(k_j + b) e_ij / √C

    The term e_ij, the projected edge features, is left out where there are none.
    """

    def __init__(
        self, kind: str, in_channels: int, heads: int, channels: int, edge_dim: int | None
    ) -> None:
        super().__init__()
        self.kind, self.shape = kind, (heads, channels)
        self.query = Linear(in_channels, heads * channels, bias=False)
        self.edge = None if edge_dim is None else Linear(edge_dim, heads * channels, bias=False)
        self.bias = Parameter(torch.empty(self.shape))
        self.vector = Parameter(torch.empty(self.shape)) if kind == "gatv2" else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.query.reset_parameters()
        if self.edge is not None:
            self.edge.reset_parameters()
        zeros(self.bias)
        glorot(self.vector)

    def forward(self, x: Tensor, key: Tensor | None, edge_attr: Tensor | None) -> Scoring:
        """Without `key`, the queries are the keys too."""
        dtype = working_dtype(x)
        query = project(self.query, x).to(dtype).unflatten(1, self.shape)
        key = query if key is None else key
        edge = projection = None
        if self.edge is not None and edge_attr is not None:
            edge, projection = edge_attr, weight_for(self.edge, edge_attr).to(dtype)
        if self.vector is not None:
            return ScoreTerms(query + self.bias, key, edge, self.vector.to(dtype)), projection
        scaled = (query + self.bias) / self.shape[1] ** 0.5
        return ScoreTerms(scaled, key + self.bias, edge), projection


class GATScorer(Module):
    """Scores each edge j → i as LeakyReLU(aᵀ k_i + bᵀ k_j + cᵀ e_ij), from given keys k."""

    def __init__(self, heads: int, channels: int, edge_dim: int | None) -> None:
        super().__init__()
        self.target, self.source = (Parameter(torch.empty(heads, channels)) for _ in range(2))
        self.edge = None if edge_dim is None else Linear(edge_dim, heads, bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        glorot(self.target)
        glorot(self.source)
        if self.edge is not None:
            self.edge.reset_parameters()

    def forward(self, x: Tensor, key: Tensor, edge_attr: Tensor | None) -> Scoring:
        """This is GATv2's form with one channel."""
        vectors = torch.stack([self.target, self.source], dim=2).to(key.dtype)
        with without_autocast(key):  # Rounding would move scores across the LeakyReLU's kink.
            target, source = torch.einsum("nhc,hcs->nhs", key, vectors).split(1, dim=2)
        edge = None
        if self.edge is not None and edge_attr is not None:
            edge = wide_product(self.edge, edge_attr.to(key.dtype))[:, :, None]
        return ScoreTerms(target, source, edge, key.new_ones(vectors.size(0), 1)), None


def attention_weights(
    graph: SparseGraph, scores: Tensor, symmetric: bool, dropout: float
) -> tuple[Tensor, Tensor | None]:
    """Return weights that PageRank accepts and, if symmetric, their dominant eigenvector."""
    if symmetric:
        scores = symmetrise(graph, scores)
    if dropout:
        # Dropping weights and rescaling the rest would lift the spectral radius above 1.
        dropped = torch.rand_like(scores) < dropout
        if symmetric:
            own = torch.arange(graph.num_edges, device=graph.device)
            dropped = dropped[torch.minimum(own, graph.reverse)]
        scores = scores.masked_fill(dropped, -torch.inf)
    weight, log_sum = normalise(graph, scores, symmetric)
    has_mode = symmetric and not graph.is_traced  # It only saves steps.
    return weight, dominant_eigenvector(graph, log_sum) if has_mode else None


@uncompiled
def dominant_eigenvector(graph: SparseGraph, log_sum: Tensor) -> Tensor:
    index = graph.graph_of_node[:, None].expand_as(log_sum)
    peak = log_sum.new_full((graph.num_graphs, log_sum.size(1)), torch.finfo(log_sum.dtype).min)
    peak = peak.scatter_reduce(0, index, log_sum, "amax")
    return ((log_sum - peak.gather(0, index)) / 2).exp()


def edge_features(
    edge_attr: Tensor | None, edge_index: Tensor, edge_dim: int | None, graph: SparseGraph
) -> Tensor | None:
    """Check the edge features, and give each added loop the mean of its node's edges."""
    if edge_attr is None:
        return None
    if edge_dim is None:
        raise InputError(
            "edge_attr was given to a layer built without edge_dim; set edge_dim. "
            "Edge weights go by keyword, as edge_weight=."
        )
    if edge_attr.dim() == 1:
        edge_attr = edge_attr[:, None]
    expected = edge_index.size(1), edge_attr.size(1) if edge_dim == -1 else edge_dim
    if edge_attr.shape != expected:
        raise InputError(
            f"edge_attr must have the shape [edges, edge_dim] = {list(expected)}, "
            f"not {list(edge_attr.shape)}."
        )
    if not edge_attr.is_floating_point():
        edge_attr = edge_attr.float()
    return with_loop_features(edge_attr, graph) if graph.has_added_loops else edge_attr


def with_loop_features(edge_attr: Tensor, graph: SparseGraph) -> Tensor:
    if graph.kept is not None:
        edge_attr = edge_attr.index_select(0, graph.kept)
    source, target = graph.source[: edge_attr.size(0)], graph.target[: edge_attr.size(0)]
    is_proper = (source != target)[:, None]  # A traced graph still has the given loops.
    sums = summed(edge_attr * is_proper if graph.is_traced else edge_attr, target, graph.num_nodes)
    degree = summed(is_proper.int(), target, graph.num_nodes).clamp(min=1)
    return torch.cat([edge_attr, sums / degree])
