"""Means over each node's shells. They are found once for all the layers of a batch."""

from __future__ import annotations

import torch
from torch import Tensor

from graphgps_ext.compat import uncompiled
from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.functional import propagate

MOST_EDGES_ON_HOST = 10_000  # An estimate of where a GPU's many operations begin to pay.


def shell_kinds(max_hops: int) -> int:
    """The neighbours, and for each further distance those with one shortest path or several."""
    return 2 * max_hops - 1


@uncompiled
def shell_means(graph: SparseGraph, x: Tensor, max_hops: int) -> Tensor:
    """For x [N, kinds × C], each kind's mean of its own C channels, or 0 where it has no nodes."""
    key = find_shells, max_hops, x.dtype
    shells, weight = derived([graph.source], key, lambda: find_shells(graph, max_hops, x.dtype))
    channels = x.size(1) // shell_kinds(max_hops)
    return propagate(shells, weight, x.reshape(shells.num_nodes, 1, channels)).reshape(x.shape)


def find_shells(
    graph: SparseGraph, max_hops: int, dtype: torch.dtype
) -> tuple[SparseGraph, Tensor]:
    """With a copy of each node for every kind, one sparse product serves all kinds."""
    pairs = shell_pairs(torch.stack([graph.source, graph.target]), graph.num_nodes, max_hops)
    shells = SparseGraph(pairs, graph.num_nodes * shell_kinds(max_hops), graph.backend)
    shares = 1 / shells.incoming.offsets.diff().to(dtype)
    return shells, shares.index_select(0, shells.target)[:, None]


def shell_pairs(edge_index: Tensor, num_nodes: int, max_hops: int) -> Tensor:
    from graphgps_ext.transforms.samplers import GraphSampler, sorted_shells  # They load Numba.

    if edge_index.is_cuda and edge_index.size(1) > MOST_EDGES_ON_HOST:
        return sorted_shells(edge_index, num_nodes, max_hops)
    pairs = GraphSampler(edge_index, num_nodes, None).shells(max_hops)
    return torch.from_numpy(pairs).to(edge_index.device).T
