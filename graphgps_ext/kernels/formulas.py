"""The back ends' operations in plain torch, which has derivatives of every order.

Second derivatives and `torch.func` take these. They keep tensors of size edges × channels.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphgps_ext.kernels.interface import NEGATIVE_SLOPE, ScoreTerms
from graphgps_ext.kernels.portable.matrix import widest_float
from graphgps_ext.kernels.structure import Structure


def at(x: Tensor, nodes: Tensor) -> Tensor:
    return x.index_select(0, nodes.long())


def summed(values: Tensor, nodes: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, nodes.long(), values)


def product(graph: Structure, weight: Tensor, x: Tensor, transposed: bool = False) -> Tensor:
    source, target = (graph.target, graph.source) if transposed else (graph.source, graph.target)
    return summed(weight[:, :, None] * at(x, source), target, graph.num_nodes)


def weight_gradient(graph: Structure, grad: Tensor, x: Tensor, transposed: bool = False) -> Tensor:
    """Return the gradient of `product` with respect to the weights."""
    return scores(graph, ScoreTerms(x, grad) if transposed else ScoreTerms(grad, x))


def scores(graph: Structure, terms: ScoreTerms, projection: Tensor | None = None) -> Tensor:
    query, key = at(terms.query, graph.target), at(terms.key, graph.source)
    edge = edge_term(terms, projection)
    if terms.vector is None:
        return (query * key if edge is None else query * key * edge).sum(2)
    mixed = query + key if edge is None else query + key + edge
    return (leaky_relu(mixed, NEGATIVE_SLOPE) * terms.vector).sum(2)


def messages(graph: Structure, x: Tensor, edge: Tensor) -> Tensor:
    return (at(x, graph.source) + edge).relu()


def message_gradients(
    graph: Structure, x: Tensor, edge: Tensor, grad: Tensor
) -> tuple[Tensor, Tensor]:
    grad_edge = at(grad, graph.target) * (messages(graph, x, edge) > 0)
    return summed(grad_edge, graph.source, graph.num_nodes), grad_edge


def incoming_sums(graph: Structure, values: Tensor) -> Tensor:
    wide = values.to(widest_float(values))
    return summed(wide, graph.target, graph.num_nodes).to(values.dtype)


def symmetrise(graph: Structure, scores: Tensor) -> Tensor:
    return (scores + at(scores, graph.reverse)) / 2


def normalise(graph: Structure, scores: Tensor, symmetric: bool) -> tuple[Tensor, Tensor]:
    floor = scores.new_full((graph.num_nodes, scores.size(1)), torch.finfo(scores.dtype).min)
    index = graph.target.long()[:, None].expand_as(scores)
    peak = floor.scatter_reduce(0, index, scores.detach(), "amax")
    shifted = scores - at(peak, graph.target)
    total = incoming_sums(graph, shifted.exp())
    log_weight = shifted - at(torch.where(total > 0, total, 1).log(), graph.target)
    weight = (symmetrise(graph, log_weight) if symmetric else log_weight).exp()
    return weight, peak + total.detach().log()


def softmax_gradient(graph: Structure, weight: Tensor, grad_log: Tensor) -> Tensor:
    return grad_log - weight * at(incoming_sums(graph, grad_log), graph.target)


def score_gradients(
    graph: Structure, terms: ScoreTerms, projection: Tensor | None, grad: Tensor
) -> tuple[Tensor | None, ...]:
    """Return the gradients of the projection and of each term."""
    query, key, grad = at(terms.query, graph.target), at(terms.key, graph.source), grad[:, :, None]
    edge = edge_term(terms, projection)
    if terms.vector is None:
        to_edge, grad_vector = grad * query * key, None
        grad = grad if edge is None else grad * edge
        to_query, to_key = grad * key, grad * query
    else:
        mixed = query + key if edge is None else query + key + edge
        sloped = torch.where(mixed > 0, grad, NEGATIVE_SLOPE * grad)
        to_query = to_key = to_edge = sloped * terms.vector
        grad_vector = (sloped * mixed).sum(0)
    grad_projection = None
    if terms.edge is not None and projection is not None:
        flat = to_edge.flatten(1)
        grad_projection, to_edge = flat.T @ terms.edge.to(flat.dtype), flat @ projection
    return (
        grad_projection,
        summed(to_query, graph.target, graph.num_nodes),
        summed(to_key, graph.source, graph.num_nodes),
        None if edge is None else to_edge,
        grad_vector,
    )


def edge_term(terms: ScoreTerms, projection: Tensor | None) -> Tensor | None:
    if terms.edge is None or projection is None:
        return terms.edge
    projected = terms.edge.to(projection.dtype) @ projection.T
    return projected.to(projection.dtype).unflatten(1, terms.query.shape[1:])
