"""Means over each node's shells. They are found once for all the layers of a batch."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.compat import uncompiled, unwrapped
from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.cache import derived, derived_from_input
from graphgps_ext.kernels.functional import propagate
from graphgps_ext.kernels.interface import Backend

MOST_HOPS = 16
MOST_EDGES_ON_HOST = 10_000  # An estimate of where a GPU's many operations begin to pay.


def shell_kinds(max_hops: int) -> int:
    """The neighbours, and for each further distance those with one shortest path or several."""
    return 2 * max_hops - 1


class Mean(NamedTuple):
    """The mean over each node's incoming edges, or 0 where it has none."""

    graph: SparseGraph
    weight: Tensor

    @classmethod
    def over(cls, pairs: Tensor, num_nodes: int, backend: Backend, dtype: torch.dtype) -> Mean:
        graph = SparseGraph(pairs, num_nodes, backend)
        shares = 1 / graph.incoming.offsets.diff().to(dtype)
        return cls(graph, shares.index_select(0, graph.target)[:, None])

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.reshape(self.graph.num_nodes, 1, x.numel() // max(self.graph.num_nodes, 1))
        return propagate(self.graph, self.weight, rows).reshape(x.shape)


@uncompiled
def shell_means(
    graph: SparseGraph, x: Tensor, max_hops: int, edge_weight: Tensor | None = None
) -> Tensor:
    """For x [N, kinds × C], return each kind's mean of its own C channels.

    In place of a shell that is too large, it is the mean after one random step from the shell
    before. An edge of weight 0 is absent.
    """
    key, find = (find_shells, max_hops, x.dtype), partial(find_shells, graph, max_hops, x.dtype)
    if edge_weight is None or (is_present := unwrapped(edge_weight != 0)).all():
        listed, *stepping = derived([graph.source], key, find)
    else:
        listed, *stepping = derived_from_input(
            [graph.source, edge_weight], key, lambda *_: find(is_present)
        )
    return listed(x) + stepping[0](stepping[1](x)) if stepping else listed(x)


def find_shells(
    graph: SparseGraph, max_hops: int, dtype: torch.dtype, is_present: Tensor | None = None
) -> list[Mean]:
    """Return the mean over listed shells and, if some are too large, those that stand in for them.

    With a copy of each node for every kind, one sparse product serves all kinds.
    """
    edge_index, kinds = torch.stack([graph.source, graph.target]), shell_kinds(max_hops)
    edge_index = edge_index if is_present is None else edge_index[:, is_present]
    pairs, copies = shell_pairs(edge_index, graph.num_nodes, max_hops), graph.num_nodes * kinds
    mean = partial(Mean.over, backend=graph.backend, dtype=dtype)
    if not (stands_in := pairs[0] >= copies).any():
        return [mean(pairs, copies)]
    neighbours = pairs[:, pairs[1] % kinds == 0].div(kinds, rounding_mode="floor")
    return [
        mean(pairs[:, ~stands_in], copies),
        mean(pairs[:, stands_in] % copies, copies),
        mean(neighbours, graph.num_nodes),
    ]


def shell_pairs(edge_index: Tensor, num_nodes: int, max_hops: int) -> Tensor:
    from graphgps_ext.transforms.samplers import GraphSampler, sorted_shells  # They load Numba.

    if edge_index.is_cuda and edge_index.size(1) > MOST_EDGES_ON_HOST:
        return sorted_shells(edge_index, num_nodes, max_hops)
    pairs = GraphSampler(edge_index, num_nodes, None).shells(max_hops)
    return torch.from_numpy(pairs).to(edge_index.device).T
