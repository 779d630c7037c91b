"""The kernel interface in few torch operations, the same on every device."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphgps_ext.kernels.interface import NEGATIVE_SLOPE, Backend, ScoreTerms
from graphgps_ext.kernels.portable.matrix import HeadMatrices, over_edges, widest_float
from graphgps_ext.kernels.portable.solve import solve
from graphgps_ext.kernels.structure import Rows, Structure
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System

# Edges are gathered in chunks of this many numbers, so memory never reaches edges × channels.
CHUNK_NUMBERS = 2**25


class PortableBackend(Backend):
    name = "portable"

    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows:
        ordered, edges = ends.sort(stable=True)
        nodes = torch.arange(num_nodes + 1, dtype=ends.dtype, device=ends.device)
        offsets = torch.searchsorted(ordered, nodes, out_int32=True)
        return Rows(offsets, other_ends.index_select(0, edges), edges.int())

    def product(
        self, graph: Structure, weight: Tensor, x: Tensor, transposed: bool = False
    ) -> Tensor:
        # Detached, since autograd forbids changes to a view that a custom function returns.
        return (HeadMatrices.of(graph.rows(transposed), weight) @ x).detach()

    def scores(self, graph: Structure, terms: ScoreTerms) -> Tensor:
        out = terms.query.new_empty(graph.num_edges, terms.query.size(1))
        halves = terms.query.dtype == torch.float64  # so that it takes the memory of float32
        for chunk, query, key, edge in gathered(graph, terms, least_chunks=1 + halves):
            if terms.vector is None:
                parts = query.mul_(key) if edge is None else query.mul_(key).mul_(edge)
            else:
                parts = leaky_relu(mix(query, key, edge), NEGATIVE_SLOPE, True).mul_(terms.vector)
            torch.sum(parts, -1, out=out[chunk])
            del query, key, parts  # before the next chunk is gathered
        return out

    def score_gradients(self, graph: Structure, terms: ScoreTerms, grad: Tensor) -> ScoreTerms:
        grad_query = grad_key = grad_vector = None
        for chunk, query, key, edge in gathered(graph, terms):
            g = grad[chunk, :, None]
            if terms.vector is None:
                to_query, to_key = key.mul_(g), query * g
                if edge is not None:
                    to_edge = query.mul_(to_query)
                    to_query, to_key = to_query.mul_(edge), to_key.mul_(edge)
                    edge.copy_(to_edge)
            else:
                mixed = mix(query, key, edge)
                g = torch.ops.aten.leaky_relu_backward.grad_input(
                    g.expand_as(key), mixed, NEGATIVE_SLOPE, False, grad_input=key
                )
                part = mixed.mul_(g).sum(0)
                grad_vector = part if grad_vector is None else grad_vector + part
                to_query = to_key = torch.mul(g, terms.vector, out=g if edge is None else edge)
            grad_query = collect(grad_query, graph.incoming, graph.target, chunk, to_query)
            grad_key = collect(grad_key, graph.outgoing, graph.source, chunk, to_key)
        assert grad_query is not None and grad_key is not None
        return ScoreTerms(grad_query, grad_key, terms.edge, grad_vector)

    def softmax(self, graph: Structure, scores: Tensor) -> tuple[Tensor, Tensor]:
        peak = over_edges(graph.incoming, scores, "max").clamp_(min=torch.finfo(scores.dtype).min)
        weight = (scores - peak.index_select(0, graph.target)).exp_()
        # In float32 the weights around a hub would add up to visibly more than 1.
        total = over_edges(graph.incoming, weight.to(widest_float(weight))).to(weight.dtype)
        # The peak's own term makes the sum at least 1, unless every edge is masked.
        return weight.div_(total.clamp(min=1).index_select(0, graph.target)), peak + total.log()

    def softmax_gradient(self, graph: Structure, weight: Tensor, grad_log: Tensor) -> Tensor:
        total = over_edges(graph.incoming, grad_log)
        return grad_log.addcmul(weight, total.index_select(0, graph.target), value=-1)

    def solve(
        self, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
    ) -> tuple[Tensor, SolveStats]:
        return solve(graph, system, v, plan, report)


def gathered(
    graph: Structure, terms: ScoreTerms, least_chunks: int = 1
) -> Iterator[tuple[slice, Tensor, Tensor, Tensor | None]]:
    """Yield chunks of edges, with fresh copies of their queries and keys, and their terms."""
    size = CHUNK_NUMBERS // max(1, terms.query.shape[1:].numel())
    size = max(1, min(size, -(-graph.num_edges // least_chunks)))
    for start in range(0, max(graph.num_edges, 1), size):
        chunk = slice(start, start + size)
        yield (
            chunk,
            terms.query.index_select(0, graph.target[chunk]),
            terms.key.index_select(0, graph.source[chunk]),
            None if terms.edge is None else terms.edge[chunk],
        )


def mix(query: Tensor, key: Tensor, edge: Tensor | None) -> Tensor:
    return query.add_(key) if edge is None else query.add_(key).add_(edge)


def collect(total: Tensor | None, rows: Rows, ends: Tensor, chunk: slice, values: Tensor) -> Tensor:
    """Add a chunk's values to their `ends`. A chunk of all the edges needs no atomics for it."""
    if len(values) == len(ends):
        return over_edges(rows, values)
    if total is None:
        total = values.new_zeros(len(rows.offsets) - 1, *values.shape[1:])
    return total.index_add_(0, ends[chunk], values)
