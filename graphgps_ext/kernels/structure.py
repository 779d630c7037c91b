"""The checked sparse structure of a batch of graphs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from graphgps_ext.errors import InputError
from graphgps_ext.kernels import indices
from graphgps_ext.kernels.cache import building

if TYPE_CHECKING:
    from graphgps_ext.kernels.dissection import Dissection

T = TypeVar("T")


class Rows(NamedTuple):
    """Edges grouped by one of their ends (CSR), as int32."""

    offsets: Tensor  # [N + 1]
    neighbours: Tensor  # [E], the other end
    edges: Tensor  # [E], the place in the caller's edge list


class Builder(Protocol):
    """The part of a back end that builds structures, and multiplies by them."""

    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows: ...

    def survey(self, graph: Structure, starts: Tensor) -> Tensor | None: ...

    def product(self, graph: Structure, weight: Tensor, x: Tensor, transposed: bool) -> Tensor: ...


def view(build: Callable[[Any], T]) -> cached_property[T]:
    """Make a property that is built on first use."""
    return cached_property(building()(build))


class Structure:
    """An edge list with the views of it that kernels need.

    The compiled kernels do not check bounds, so every index is checked here. With `self_loops`,
    existing loops are dropped and one per node is appended, as PyG's attention layers do. With
    `find_blocks` and no `batch`, each run of nodes that no edge leaves counts as a graph.

    Attributes:
        source, target: The ends of the edges, as int32.
        graph_offsets: The first node of each graph, followed by the number of nodes.
        kept: The places of the given edges that remain, or None if all do.
        facts: The result of the back end's `survey`.
    """

    is_traced = False

    def __init__(
        self,
        edge_index: Tensor,
        num_nodes: int,
        builder: Builder,
        batch: Tensor | None = None,
        self_loops: bool = False,
        find_blocks: bool = False,
    ) -> None:
        indices.check_edge_shape(edge_index, num_nodes)
        self.builder, self.num_nodes, self.device = builder, num_nodes, edge_index.device
        self.has_added_loops = self_loops
        batch = indices.usable_batch(batch, num_nodes)
        ends = edge_index.to(torch.int32, memory_format=torch.contiguous_format, copy=True)
        self.source, self.target = ends[0], ends[1]
        self.kept: Tensor | None = None
        self.has_found_blocks = find_blocks and batch is None and num_nodes > 0
        if self.has_found_blocks:
            batch = indices.blocks_of(ends, num_nodes)
        starts = self._starts(batch, 1 if batch is None else num_nodes)

        # All that the host needs comes in one read, unless loops are about to change the edges.
        is_loop = self.source == self.target if self_loops else None
        survey = builder.survey(self, starts) if is_loop is None else is_loop.sum()
        self.num_graphs, self.facts = indices.check_values(
            edge_index, num_nodes, batch, survey, may_cross=not self.has_found_blocks
        )
        if self.num_graphs >= len(starts):  # Some have no nodes.
            starts = self._starts(batch, self.num_graphs)
        self.graph_offsets = starts[: self.num_graphs + 1]

        if is_loop is not None:
            self._replace_loops(ends, is_loop, *self.facts)
            survey = builder.survey(self, starts)
            self.facts = [] if survey is None else survey.tolist()

    def _starts(self, batch: Tensor | None, count: int) -> Tensor:
        if batch is None:
            return torch.arange(2, device=self.device) * self.num_nodes
        return torch.searchsorted(batch, torch.arange(count + 1, device=self.device))

    def _replace_loops(self, ends: Tensor, is_loop: Tensor, count: int) -> None:
        if count:
            self.kept = is_loop.byte().sort(stable=True).indices[:-count]
            ends = ends.index_select(1, self.kept)
        loops = torch.arange(self.num_nodes, dtype=torch.int32, device=self.device)
        self.source, self.target = torch.cat([ends, loops.expand(2, -1)], dim=1)

    @property
    def num_edges(self) -> int:
        return len(self.source)

    @view
    def node_counts(self) -> Tensor:
        return self.graph_offsets.diff()

    @view
    def graph_of_node(self) -> Tensor:
        return torch.repeat_interleave(self.node_counts, output_size=self.num_nodes)

    @view
    def incoming(self) -> Rows:
        return self.builder.group(self.target, self.source, self.num_nodes)

    @view
    def outgoing(self) -> Rows:
        return self.builder.group(self.source, self.target, self.num_nodes)

    def rows(self, transposed: bool) -> Rows:
        return self.outgoing if transposed else self.incoming

    @view
    def dissection(self) -> Dissection:
        from graphgps_ext.kernels.dissection import dissect  # It loads Numba.

        return dissect(self.source, self.target, self.graph_of_node)

    @view
    def reverse(self) -> Tensor:
        """The place of each edge's opposite. Repeated edges pair off in their order."""
        forward = self._order_by(self.target, then=self.outgoing)
        backward = self._order_by(self.source, then=self.incoming)
        ends = torch.stack([self.source, self.target])
        if not torch.equal(ends.index_select(1, forward), ends.flip(0).index_select(1, backward)):
            raise InputError(
                "Symmetric attention needs every edge in both directions, equally often, but this "
                "graph is directed. Apply PyG's ToUndirected, or use the asymmetric layer "
                "(symmetric=False; in a config, gnn.als.asym True)."
            )
        return torch.empty_like(forward).scatter_(0, forward.long(), backward)

    def _order_by(self, ends: Tensor, then: Rows) -> Tensor:
        ordered = ends.index_select(0, then.edges)
        return self.builder.group(ordered, then.edges, self.num_nodes).neighbours
