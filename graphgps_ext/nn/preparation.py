"""All that ALS+ derives from the edges of a batch.

For a GPU it is prepared on the host, in a loader's workers where possible, and sent in one copy.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_ext.common.compat import is_tracing, uncompiled
from graphgps_ext.kernels import SparseGraph, select_backend, shared_graph
from graphgps_ext.kernels.backends import with_fastest_backend
from graphgps_ext.kernels.cache import derived, derived_from_input
from graphgps_ext.kernels.factors import is_tangled
from graphgps_ext.kernels.indices import check_edge_shape, usable_batch
from graphgps_ext.kernels.survey import survey
from graphgps_ext.nn.packing import Packed
from graphgps_ext.nn.shells import find_shells, shells_of
from graphgps_ext.tracing import TracedGraph

Graphs = tuple[SparseGraph, SparseGraph]  # as given, and with one loop at each node


@dataclass(frozen=True)
class BatchStructure:
    """The graphs and shells of a batch, with what they were made from."""

    indices: Tensor  # as `flat_indices` returns them
    sizes: tuple[int, int, int]  # the nodes, the edges and `max_hops`
    packed: Packed

    def pin_memory(self) -> BatchStructure:
        return replace(self, packed=self.packed.pin_memory())


def prepare(
    edge_index: Tensor, num_nodes: int, batch: Tensor | None, max_hops: int
) -> BatchStructure:
    """Do all the work, from tensors on the host."""
    kernels = select_backend("cpu", edge_index.device)
    plain = SparseGraph(edge_index, num_nodes, kernels, batch)
    looped = SparseGraph(edge_index, num_nodes, kernels, batch, self_loops=True, find_blocks=True)
    for graph in plain, looped:  # The survey also groups the edges, in both directions.
        graph.facts = survey(graph, graph.graph_offsets).tolist()
    if num_nodes and not is_tangled(looped):
        _ = looped.dissection
    packed = Packed((plain, looped, find_shells(plain, max_hops) if max_hops else None))
    return BatchStructure(
        flat_indices(edge_index, batch), (num_nodes, edge_index.size(1), max_hops), packed
    )


def flat_indices(edge_index: Tensor, batch: Tensor | None) -> Tensor:
    """Join them, so that one wait brings both to the host."""
    return torch.cat([edge_index.flatten(), *([] if batch is None else [batch.flatten()])])


@uncompiled
def offer(edge_index: Tensor, prepared: BatchStructure | None) -> BatchStructure | None:
    """Remember a loader's work for these edges, and return what was first offered for them."""
    return derived([edge_index], offer, lambda: prepared)


def shared_graphs(
    edge_index: Tensor, num_nodes: int, batch: Tensor | None, max_hops: int, backend: str
) -> Any:
    """Return the batch's graphs, which all its layers share, or else those for a tracer."""
    if is_tracing():
        return [
            TracedGraph(edge_index, num_nodes, batch, loops, backend) for loops in (False, True)
        ]
    return sparse_graphs(edge_index, num_nodes, batch, max_hops, backend)


@uncompiled
def sparse_graphs(
    edge_index: Tensor, num_nodes: int, batch: Tensor | None, max_hops: int, backend: str
) -> Graphs:
    kernels, device = select_backend(backend, edge_index.device), edge_index.device
    if kernels.name == "cpu":
        where = edge_index, num_nodes, batch
        looped = shared_graph(*where, self_loops=True, find_blocks=True, backend=backend)
        return shared_graph(*where, backend=backend), looped

    def build(edges: Tensor, graphs: Tensor | None = None) -> Graphs:
        *pair, shells = on_host(edges, num_nodes, graphs, max_hops).packed.unpack(device)
        for graph in pair:
            graph.device, graph.backend, graph.builder = device, kernels, kernels
            graph.facts = graph.facts if kernels.name == "triton" else []
        if shells is not None:
            shells_of(pair[0], max_hops, found=shells)
        return with_fastest_backend(pair[0], backend), with_fastest_backend(pair[1], backend)

    given = [edge_index] if batch is None else [edge_index, batch]
    return derived_from_input(
        given, (BatchStructure, num_nodes, max_hops, backend, kernels.name), build
    )


def on_host(
    edge_index: Tensor, num_nodes: int, batch: Tensor | None, max_hops: int
) -> BatchStructure:
    """Use a loader's work, unless the model has since changed the edges."""
    check_edge_shape(edge_index, num_nodes)
    batch = usable_batch(batch, num_nodes)
    indices, offered = flat_indices(edge_index, batch).cpu(), offer(edge_index, None)
    sizes = num_nodes, edge_index.size(1), max_hops
    if offered and offered.sizes == sizes and np.array_equal(offered.indices, indices):
        return offered
    edges, graphs = indices[: edge_index.numel()], indices[edge_index.numel() :]
    return prepare(
        edges.view(edge_index.shape), num_nodes, None if batch is None else graphs, max_hops
    )
