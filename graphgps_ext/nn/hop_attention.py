"""Attention over each hop of a sampled graph, which HoGA's layer and its diffusion share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import Module, ModuleList
from torch_geometric.nn import Linear

from graphgps_ext.errors import check_at_least, check_choice
from graphgps_ext.kernels import BACKENDS, SparseGraph
from graphgps_ext.kernels.functional import edge_scores, normalise, working_dtype
from graphgps_ext.kernels.interface import ScoreTerms
from graphgps_ext.nn.attention import EdgeScorer, GATScorer, edge_features
from graphgps_ext.nn.hops import Sample, hop_weights, shared_hops
from graphgps_ext.nn.pyg_layer import Inputs, score_offsets
from graphgps_ext.nn.sparse_input import project
from graphgps_ext.tracing import layer_graph

ATTENTIONS = ("gat", "gatv2", "dot")


class Attended(NamedTuple):
    """The heads of one hop that share a sample."""

    graph: SparseGraph
    weight: Tensor  # [E, heads], a softmax over each node's incoming edges and its loop
    value: Tensor  # [N, heads, channels]
    beta: float
    heads: range  # their numbers in the layer


class HopAttention(Module):
    """Attention at each hop, in which the values serve as keys. `HoGAConv` has the arguments."""

    def __init__(
        self,
        in_channels: int,
        channels: int,
        heads: int,
        max_hops: int,
        kind: str,
        beta: Sequence[float] | None,
        edge_dim: int | None,
        backend: str,
    ) -> None:
        super().__init__()
        check_choice("attention", kind, ATTENTIONS)
        check_choice("back end", backend, BACKENDS)
        check_at_least(1, heads=heads, channels=channels)
        self.beta = hop_weights(beta, max_hops)
        self.kind, self.shape = kind, (heads, channels)
        self.edge_dim, self.backend = edge_dim, backend
        self.values = ModuleList(
            Linear(in_channels, heads * channels, bias=False, weight_initializer="glorot")
            for _ in range(max_hops)
        )
        self.scorers = ModuleList(
            GATScorer(heads, channels, edges)
            if kind == "gat"
            else EdgeScorer(kind, in_channels, heads, channels, edges)
            for edges in [edge_dim] + [None] * (max_hops - 1)
        )

    def reset_parameters(self) -> None:
        for part in *self.values, *self.scorers:
            part.reset_parameters()

    def forward(self, given: Inputs, sample: Sample) -> list[Attended]:
        """Attend over each hop. Hop 1 comes first, and has all the heads."""
        x, edge_index, nodes = given.x, given.edge_index, given.x.size(0)
        known_edges = edge_index if given.sources is None else edge_index[:, :0]  # One hop at most.
        hops = [
            (edge_index,),
            *shared_hops(sample, known_edges, nodes, len(self.beta), self.shape[0]),
        ]
        graphs = [
            [
                layer_graph(edges, nodes, self_loops=True, backend=self.backend)
                for edges in samples[: self.shape[0]]
            ]
            for samples in hops
        ]
        edge_attr = edge_features(given.edge_attr, edge_index, self.edge_dim, graphs[0][0])
        offsets = score_offsets(given, graphs[0][0], working_dtype(x))

        attended: list[Attended] = []
        for samples, linear, scorer, beta in zip(graphs, self.values, self.scorers, self.beta):
            value = project(linear, x).to(working_dtype(x)).unflatten(1, self.shape)
            all_terms, projection = scorer(x, value, edge_attr)
            shares = deal_heads(value, all_terms, len(samples))
            for hand, (graph, (values, terms)) in enumerate(zip(samples, shares)):
                scores = edge_scores(graph, terms, projection)
                weight, _ = normalise(
                    graph, scores if offsets is None or attended else scores + offsets
                )
                heads = range(hand, self.shape[0], len(samples))
                attended.append(Attended(graph, weight, values, beta, heads))
        return attended


def deal_heads(value: Tensor, terms: ScoreTerms, hands: int) -> Iterator[tuple[Tensor, ScoreTerms]]:
    """Hand s gets the heads h with h mod `hands` = s. Only hop 1 has edge terms, and one hand."""
    if hands == 1:
        yield value, terms
        return
    # The gradient of each slice would be as large as the whole; that of `unbind` is one stack.
    by_head = [tensor.unbind(1) for tensor in (value, terms.query, terms.key)]
    for hand in range(hands):
        values, query, key = (torch.stack(heads[hand::hands], dim=1) for heads in by_head)
        vector = None if terms.vector is None else terms.vector[hand::hands]
        yield values, ScoreTerms(query, key, None, vector)
