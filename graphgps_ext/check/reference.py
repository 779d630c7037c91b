"""The layers of `problems.py` from their formulas, on dense matrices and with no back end."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, pad
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, remove_self_loops, softmax, to_dense_adj

from graphgps_ext.nn import ALSConv, ALSPlusConv, HoGAConv
from graphgps_ext.nn.flow import LEAK_RATE, MANY_EDGES


def dense_forward(layer: Any, data: Data) -> Tensor:
    return {ALSConv: als, ALSPlusConv: als_plus, HoGAConv: hoga}[type(layer)](layer, data)


def with_loops(edge_index: Tensor, edge_attr: Tensor | None, nodes: int) -> tuple[Tensor, Any]:
    return add_self_loops(*remove_self_loops(edge_index, edge_attr), "mean", nodes)


def attention(edge_index: Tensor, scores: Tensor, nodes: int) -> Tensor:
    """Return the attention weights as dense matrices [H, N, N]."""
    source, target = edge_index
    weight = softmax(scores, target, num_nodes=nodes)
    empty = weight.new_zeros(nodes, nodes, weight.size(1))
    return empty.index_put((target, source), weight, accumulate=True).permute(2, 0, 1)


def pagerank(matrices: Tensor, alpha: Tensor, v: Tensor) -> Tensor:
    columns = [
        torch.linalg.solve(torch.eye(len(v)) - (1 - restart) * matrix, restart * value)
        for matrix, restarts, values in zip(matrices, alpha, v.permute(1, 2, 0))
        for restart, value in zip(restarts, values)
    ]
    return torch.stack(columns, dim=1).view_as(v)


def als(layer: Any, data: Data) -> Tensor:
    x, scorer, shape, nodes = data.x, layer.scorer, layer.scorer.shape, data.num_nodes
    first, *others = (linear(x).unflatten(1, shape) for linear in layer.values)
    query = scorer.query(x).unflatten(1, shape) + scorer.bias
    if layer.settings.symmetric:
        source, target = edges = with_loops(data.edge_index, None, nodes)[0]
        matrices = attention(edges, (query[target] * query[source]).sum(2) / shape[1] ** 0.5, nodes)
        product = matrices * matrices.mT
        matrices = torch.where(product > 0, product, 1).sqrt() * (product > 0)
    else:
        source, target = edges = data.edge_index
        mixed = query[target] + first[source] + scorer.edge(data.edge_attr).unflatten(1, shape)
        matrices = attention(edges, (leaky_relu(mixed, 0.2) * scorer.vector).sum(2), nodes)

    z, alpha = pagerank(matrices, layer.alpha, first), layer.alpha
    for value in others:
        z = (1 - alpha) * torch.einsum("hij,jhc->ihc", matrices, z) + alpha * value
    return layer.norm(z.flatten(1) + layer.bias)


def shells(edge_index: Tensor, nodes: int, max_hops: int) -> Tensor:
    """Return the shells as matrices [kinds, N, N], for graphs whose shells can all be listed."""
    adjacency = to_dense_adj(edge_index, max_num_nodes=nodes)[0]
    paths, unreached, kinds = torch.eye(nodes), 1 - torch.eye(nodes), []
    for hop in range(1, max_hops + 1):
        paths = paths @ adjacency * unreached
        unreached = unreached * (paths == 0)
        kinds += [paths == 1] if hop == 1 else [paths == 1, paths > 1]
    return torch.stack(kinds)


def als_plus(layer: Any, data: Data) -> Tensor:
    """Compute ALS+ with no norm, on a simple undirected graph."""
    x, flows, nodes, (source, target) = data.x, layer.flows, data.num_nodes, data.edge_index
    members = shells(data.edge_index, nodes, layer.max_hops).to(x)
    means = members / members.sum(2, keepdim=True).clamp(min=1)
    near = torch.einsum("kij,jkc->ikc", means, layer.shell(x).view(nodes, len(means), -1))
    values, fed = layer.value(x), layer.feed(near := near.flatten(1))
    values = values + pad(fed, (values.size(1) - fed.size(1), 0))

    ends = flows.ends(x).unflatten(1, flows.vector.shape)
    height = pad(flows.drift(x), (flows.currents, 0))
    scores = (leaky_relu(ends[source] + ends[target], 0.2) * flows.vector).sum(2)
    scores = scores + flows.edge(data.edge_attr) + height[source] - height[target]
    conductance = x.new_zeros(nodes, nodes, layer.heads).index_put((target, source), scores.exp())
    total = (flows.leak_start + LEAK_RATE * flows.leak(x)).exp() + conductance.sum(1)
    moves = (1 - layer.min_alpha) * (conductance / total[:, None]).permute(2, 0, 1)
    crowding = (target.bincount(minlength=nodes).to(x) / MANY_EDGES).clamp(min=1)[:, None]
    is_current = torch.arange(layer.heads) < flows.currents
    scale = (flows.leak_start / 2).exp() / torch.where(is_current, total, 2 * crowding)
    sources = (values.view_as(ends) * scale[:, :, None]).transpose(0, 1)
    far = torch.linalg.solve(torch.eye(nodes) - moves, sources).transpose(0, 1).flatten(1)

    out = x + layer.output(torch.cat([far, near], dim=1) * (1 + layer.gate(x)))
    messages = (layer.sender(x)[source] + data.edge_attr).relu() * layer.message_scale
    return out.index_add(0, target, messages)


def hoga(layer: Any, data: Data) -> Tensor:
    """Compute HoGA with one head."""
    out, attend = layer.bias, layer.attend
    for hop, (linear, scorer) in enumerate(zip(attend.values, attend.scorers), 1):
        pairs = data.edge_index if hop == 1 else data.khop_edge_index[:, data.khop_hop == hop]
        edges, features = with_loops(pairs, data.edge_attr if hop == 1 else None, data.num_nodes)
        value = linear(data.x)
        scores = (value @ scorer.source.T)[edges[0]] + (value @ scorer.target.T)[edges[1]]
        scores = scores if features is None else scores + scorer.edge(features)
        out = out + attention(edges, leaky_relu(scores, 0.2), data.num_nodes)[0] @ value / hop
    return out
