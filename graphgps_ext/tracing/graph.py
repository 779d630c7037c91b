"""A graph whose size follows from its inputs' shapes."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from graphgps_ext.common.compat import is_tracing, operator
from graphgps_ext.kernels import SparseGraph, shared_graph
from graphgps_ext.kernels.cache import derived_from_input
from graphgps_ext.kernels.indices import check_edges


class TracedGraph:
    """Stands in for a `SparseGraph`.

    Where that drops the given loops for its own, this keeps them, and layers give them no weight.
    """

    is_traced, kept = True, None

    def __init__(
        self, given: Tensor, num_nodes: int, batch: Tensor | None, self_loops: bool, backend: str
    ) -> None:
        self.given, self.num_nodes, self.batch = given, num_nodes, batch
        self.has_added_loops, self.backend_name, self.device = self_loops, backend, given.device
        ends: Tensor = checked_edges(given, num_nodes)
        ends = with_loops(ends, num_nodes) if self_loops else ends
        self.source, self.target = ends[0], ends[1]
        self.num_edges = self.source.size(0)

    @property
    def reverse(self) -> Tensor:
        return opposite_edges(self.given, self.num_nodes, self.has_added_loops)


def layer_graph(
    edge_index: Tensor,
    num_nodes: int,
    batch: Tensor | None = None,
    *,
    self_loops: bool = False,
    find_blocks: bool = False,
    backend: str = "auto",
) -> Any:
    """Return the batch's shared `SparseGraph`, or a `TracedGraph` for a tracer."""
    if is_tracing():
        return TracedGraph(edge_index, num_nodes, batch, self_loops, backend)
    options: Any = {"self_loops": self_loops, "find_blocks": find_blocks, "backend": backend}
    return shared_graph(edge_index, num_nodes, batch, **options)


def with_loops(edge_index: Tensor, num_nodes: int) -> Tensor:
    loops = torch.arange(num_nodes, device=edge_index.device).expand(2, -1)
    return torch.cat([edge_index.long(), loops], dim=1)


def real_graph(
    given: Tensor, num_nodes: int, batch: Tensor | None, self_loops: bool, backend: str
) -> SparseGraph:
    """Build the structure of a `TracedGraph` inside an operator, once for all the layers."""
    if self_loops:
        key = with_loops, num_nodes
        given = derived_from_input([given], key, lambda edges: with_loops(edges, num_nodes))
    return shared_graph(given, num_nodes, batch, find_blocks=True, backend=backend)


@operator(lambda edge_index, _: edge_index.new_empty(edge_index.shape, dtype=torch.long))
def checked_edges(edge_index: Tensor, num_nodes: int) -> Tensor:
    check_edges(edge_index, num_nodes)
    return edge_index.to(torch.long, memory_format=torch.contiguous_format, copy=True)


@operator(
    lambda given, nodes, loops: given.new_empty(given.size(1) + nodes * loops, dtype=torch.long)
)
def opposite_edges(given: Tensor, num_nodes: int, self_loops: bool) -> Tensor:
    return real_graph(given, num_nodes, None, self_loops, "auto").reverse.to(torch.long, copy=True)
