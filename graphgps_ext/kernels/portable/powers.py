"""Two ways to apply powers of A: by repeated sparse products, or by squaring small graphs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.indices import MAX_SIZE
from graphgps_ext.kernels.portable.matrix import HeadMatrices
from graphgps_ext.kernels.portable.polynomial import Powers
from graphgps_ext.kernels.portable.systems import Systems

DENSE_NUMBERS = 2**24  # The most entries of the dense matrices that exist at one time, twice over.
WALKS_PER_EDGE = 4


class SparsePowers:
    """With `squared`, the even powers take half as many products."""

    def __init__(self, matrices: HeadMatrices, squared: HeadMatrices | None) -> None:
        self.matrices, self.squared, self.exponent = matrices, squared, 1

    def apply(self, x: Tensor, times: int) -> Tensor:
        if self.squared is None or self.exponent == 1:
            return self.matrices.power(x, times * self.exponent)
        return self.squared.power(x, times * self.exponent // 2)

    def double(self) -> None:
        self.exponent *= 2


def sparse_square(systems: Systems, dtype: torch.dtype) -> HeadMatrices | None:
    """A² with an entry for each walk of two edges, where those are few, as in molecules."""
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


class DensePowers:
    """For node tensors whose graphs are padded to one size. `out=` keeps autocast away."""

    def __init__(self, matrices: Tensor) -> None:
        self.matrices = matrices  # [H × G, n, n]

    def apply(self, x: Tensor, times: int) -> Tensor:
        nodes, heads, channels = x.shape
        blocks = x.transpose(0, 1).reshape(*self.matrices.shape[:2], channels)
        for _ in range(times):
            blocks = torch.bmm(self.matrices, blocks, out=torch.empty_like(blocks))
        return blocks.view(heads, nodes, channels).transpose(0, 1)

    def double(self) -> None:
        self.matrices = torch.bmm(self.matrices, self.matrices, out=torch.empty_like(self.matrices))


class Stack(NamedTuple):
    """Successive graphs that are padded to `size` nodes and multiplied together."""

    graphs: range
    nodes: slice
    edges: slice  # in the order of the rows
    size: int


def stacks_of(systems: Systems) -> list[Stack] | None:
    """None if a graph is too large. It waits for the device, once for a structure."""
    starts, offsets = systems.graph.graph_offsets, systems.rows.offsets
    heads = systems.matrices.heads

    def divide() -> list[Stack] | None:
        nodes, edges = torch.stack([starts, offsets.index_select(0, starts).long()]).tolist()
        sizes = [stop - start for start, stop in zip(nodes, nodes[1:])]
        if heads * max(sizes) ** 2 > DENSE_NUMBERS:
            return None
        cuts, largest = [0], 0
        for graph, size in enumerate(sizes):
            largest = max(largest, size)
            if (graph + 1 - cuts[-1]) * heads * largest**2 > DENSE_NUMBERS:
                cuts.append(graph)
                largest = size
        return [
            Stack(
                range(a, b), slice(nodes[a], nodes[b]), slice(edges[a], edges[b]), max(sizes[a:b])
            )
            for a, b in zip(cuts, [*cuts[1:], len(sizes)])
        ]

    # A graph has as many incoming edges as outgoing ones, so both directions share the result.
    return derived([starts], (Stack, heads), divide)


def solve_densely(
    systems: Systems, stacks: list[Stack], solve: Callable[[Powers, Tensor], Tensor], r: Tensor
) -> Tensor:
    graph, rows, (nodes, heads, channels) = systems.graph, systems.rows, r.shape
    first_node = graph.graph_offsets.index_select(0, graph.graph_of_node)
    place = torch.arange(nodes, device=r.device) - first_node
    row = (graph.source if systems.system.transposed else graph.target).index_select(0, rows.edges)
    column, parts = place.index_select(0, rows.neighbours), []
    with full_precision():
        for stack in stacks:
            count, size = len(stack.graphs), stack.size
            slot = place.add(graph.graph_of_node - stack.graphs.start, alpha=size)
            entry = column[stack.edges].add(slot.index_select(0, row[stack.edges]), alpha=size)
            powers = DensePowers(r.new_zeros(heads * count, size, size))
            weight = systems.matrices.values[:, stack.edges]
            powers.matrices.view(heads, count * size * size).index_add_(1, entry, weight)
            padded = r.new_zeros(heads, count * size, channels).transpose(0, 1)
            padded.index_copy_(0, slot[stack.nodes], r[stack.nodes])
            parts.append(solve(powers, padded).transpose(0, 1).index_select(1, slot[stack.nodes]))
    return (parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)).transpose(0, 1)


@contextmanager
def full_precision() -> Iterator[None]:
    """Without TF32 or bfloat16 inside float32 products: squaring would compound their rounding."""
    overall = "highest"
    with suppress(RuntimeError):  # It refuses to answer after the switches below were used.
        overall = torch.get_float32_matmul_precision()
    switches: Any = torch.backends.cuda.matmul, getattr(torch.backends.mkldnn, "matmul", None)
    before = [(switch, switch.fp32_precision) for switch in switches if switches[1] is not None]
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(overall)
        for switch, precision in before:
            switch.fp32_precision = precision
