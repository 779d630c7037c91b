"""Sampled graphs, and HoGA's attention matrices in dense form from a layer's parameters."""

import torch
from torch.nn.functional import leaky_relu
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, remove_self_loops

from graphgps_ext import KHopSample
from support import dense


def sampled(graph, samples=1):
    edge_index, nodes = graph
    data = Data(torch.randn(nodes, 6), edge_index, torch.randn(edge_index.size(1), 2))
    return KHopSample(3, samples)(data)


def hop_matrices(attend, data, x, edge_attr=None):
    """For each hop, its weights [H, N, N] and its values [N, H, C]."""
    nodes, (heads, channels) = len(x), attend.shape
    samples = max(data.khop_sample.tolist(), default=0) + 1
    for hop, (linear, scorer) in enumerate(zip(attend.values, attend.scorers), 1):
        value, matrices = (x @ linear.weight.T).view(nodes, heads, channels), []
        for head in range(heads):
            own = (data.khop_hop == hop) & (data.khop_sample == head % samples)
            pairs = (data.edge_index, edge_attr) if hop == 1 else (data.khop_edge_index[:, own],)
            pairs, features = add_self_loops(*remove_self_loops(*pairs), "mean", nodes)
            scores = edge_scores(attend.kind, scorer, x, value, pairs, features)
            matrices.append(dense.matrix(pairs, dense.weights(pairs, scores, nodes), nodes)[head])
        yield torch.stack(matrices), value


def edge_scores(kind, scorer, x, value, pairs, features):
    edge = None if features is None else features @ scorer.edge.weight.T
    if kind == "gat":
        ends = (value * scorer.source).sum(2)[pairs[0]] + (value * scorer.target).sum(2)[pairs[1]]
        return leaky_relu(ends if edge is None else ends + edge, 0.2)
    query = (x @ scorer.query.weight.T).view(value.shape) + scorer.bias
    edge = None if edge is None else edge.view(-1, *value.shape[1:])
    if kind == "gatv2":
        return dense.scores(pairs, query, value, edge, scorer.vector)
    return dense.scores(pairs, query, value + scorer.bias, edge) / value.size(2) ** 0.5
