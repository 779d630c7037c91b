"""Powers of A, by repeated sparse products."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import pad

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.indices import MAX_SIZE
from graphgps_ext.kernels.portable.matrix import HeadMatrices
from graphgps_ext.kernels.portable.systems import Systems

WALKS_PER_EDGE = 4


def apply_power(systems: Systems, squared: HeadMatrices | None, x: Tensor, exponent: int) -> Tensor:
    """Multiply by a power of A. With `squared`, an even power takes half as many products."""
    if squared is None or exponent % 2:
        return systems.power(x, exponent)
    return squared.power(x, exponent // 2)


def sparse_square(systems: Systems, dtype: torch.dtype) -> HeadMatrices | None:
    """Return A² with an entry for each walk of two edges, where those are few, as in molecules."""
    graph, (offsets, neighbours, _) = systems.graph, systems.rows
    if not 0 < graph.num_edges <= min(WALKS_PER_EDGE * graph.num_nodes, MAX_SIZE / WALKS_PER_EDGE):
        return None

    def list_walks() -> tuple[Tensor, ...] | None:
        onward = offsets.diff().index_select(0, neighbours)
        before = pad(onward.cumsum(0), (1, 0))
        # Both directions have the same walks, so the host waits only once for their number.
        count = derived([graph.source], sparse_square, lambda: int(before[-1]))
        if count > WALKS_PER_EDGE * graph.num_edges:
            return None
        first = torch.repeat_interleave(onward, output_size=count)
        shift = (offsets.index_select(0, neighbours) - before[:-1]).index_select(0, first)
        second = shift.add_(torch.arange(count, device=shift.device))
        starts = before.index_select(0, offsets).int()
        return starts, neighbours.index_select(0, second), first, second

    if (walks := derived([offsets], sparse_square, list_walks)) is None:
        return None
    starts, ends, first, second = walks
    weight = systems.matrices.in_type(dtype).view_as(systems.matrices.values)
    return HeadMatrices(
        starts, ends, weight.index_select(1, first) * weight.index_select(1, second)
    )
