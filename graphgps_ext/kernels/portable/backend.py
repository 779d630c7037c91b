"""The kernel interface in torch operations."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import NEGATIVE_SLOPE, Backend, Rows, ScoreTerms
from graphgps_ext.kernels.portable.matrix import HeadMatrices
from graphgps_ext.kernels.portable.solve import solve
from graphgps_ext.kernels.portable.systems import widest_float
from graphgps_ext.kernels.system import Plan, SolveStats, System

# Edges are gathered in chunks of this many numbers, so memory never reaches edges × channels.
CHUNK_NUMBERS = {"cpu": 2**18, "accelerator": 2**24}


class PortableBackend(Backend):
    name = "portable"

    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows:
        ordered, edges = ends.sort(stable=True)
        nodes = torch.arange(num_nodes + 1, dtype=ends.dtype, device=ends.device)
        offsets = torch.searchsorted(ordered, nodes, out_int32=True)
        return Rows(offsets, other_ends[edges], edges.int())

    def product(self, rows: Rows, weight: Tensor, x: Tensor) -> Tensor:
        return (HeadMatrices(rows, weight) @ x).contiguous()

    def scores(self, graph: SparseGraph, terms: ScoreTerms) -> Tensor:
        out = terms.query.new_empty(graph.num_edges, terms.query.size(1))
        for chunk, query, key, edge in gathered(graph, terms):
            if terms.vector is None:
                parts = query.mul_(key) if edge is None else query.mul_(key).mul_(edge)
            else:
                parts = leaky_relu(mix(query, key, edge), NEGATIVE_SLOPE, True).mul_(terms.vector)
            out[chunk] = parts.sum(-1)
        return out

    def score_gradients(self, graph: SparseGraph, terms: ScoreTerms, grad: Tensor) -> ScoreTerms:
        grad_query, grad_key = torch.zeros_like(terms.query), torch.zeros_like(terms.key)
        grad_vector = None if terms.vector is None else torch.zeros_like(terms.vector)
        for chunk, query, key, edge in gathered(graph, terms):
            g = grad[chunk, :, None]
            if terms.vector is not None and grad_vector is not None:
                mixed = mix(query, key, edge)
                g = torch.where(mixed > 0, g, NEGATIVE_SLOPE * g)
                grad_vector += mixed.mul_(g).sum(0)
                to_query = to_key = to_edge = g.mul_(terms.vector)
            else:
                to_query, to_key = g * key, g * query
                if edge is not None:
                    to_edge, to_query, to_key = to_query * query, to_query * edge, to_key * edge
            grad_query.index_add_(0, graph.target[chunk], to_query)
            grad_key.index_add_(0, graph.source[chunk], to_key)
            if edge is not None:
                edge.copy_(to_edge)
        return ScoreTerms(grad_query, grad_key, terms.edge, grad_vector)

    def softmax(self, graph: SparseGraph, scores: Tensor) -> tuple[Tensor, Tensor]:
        peak = scores.new_full((graph.num_nodes, scores.size(1)), torch.finfo(scores.dtype).min)
        peak.scatter_reduce_(0, graph.target.long()[:, None].expand_as(scores), scores, "amax")
        weight = (scores - peak.index_select(0, graph.target)).exp_()
        total = incoming_sums(graph, weight)
        # The peak's own term makes the sum at least 1, unless every edge is masked.
        return weight.div_(total.clamp(min=1).index_select(0, graph.target)), peak + total.log()

    def softmax_gradient(self, graph: SparseGraph, weight: Tensor, grad_log: Tensor) -> Tensor:
        return grad_log - weight * incoming_sums(graph, grad_log).index_select(0, graph.target)

    def solve(
        self, graph: SparseGraph, system: System, v: Tensor, plan: Plan
    ) -> tuple[Tensor, SolveStats]:
        return solve(graph, system, v, plan)


def gathered(
    graph: SparseGraph, terms: ScoreTerms
) -> Iterator[tuple[slice, Tensor, Tensor, Tensor | None]]:
    """Chunks of edges, each with fresh copies of its queries and keys and a view of its terms."""
    numbers = CHUNK_NUMBERS["cpu" if terms.query.is_cpu else "accelerator"]
    size = max(1, numbers // max(1, terms.query.shape[1:].numel()))
    for start in range(0, graph.num_edges, size):
        chunk = slice(start, start + size)
        yield (
            chunk,
            terms.query.index_select(0, graph.target[chunk]),
            terms.key.index_select(0, graph.source[chunk]),
            None if terms.edge is None else terms.edge[chunk],
        )


def mix(query: Tensor, key: Tensor, edge: Tensor | None) -> Tensor:
    return query.add_(key) if edge is None else query.add_(key).add_(edge)


def incoming_sums(graph: SparseGraph, values: Tensor) -> Tensor:
    # In float32 the weights around a hub would add up to visibly more than 1.
    wide = values.to(widest_float(values))
    sums = wide.new_zeros(graph.num_nodes, values.size(1)).index_add_(0, graph.target, wide)
    return sums.to(values.dtype)
