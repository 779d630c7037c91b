"""Sparse products and sums by segment, each in one operation.

`embedding_bag` is a CSR product that exists on every device, adds in a fixed order and, unlike
`torch.sparse`, allows repeated and unsorted entries.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.indices import MAX_SIZE
from graphgps_ext.kernels.structure import Rows


def widest_float(tensor: Tensor) -> torch.dtype:
    return torch.float32 if tensor.is_mps else torch.float64


def bags(
    table: Tensor, members: Tensor, starts: Tensor, mode: str = "sum", weight: Tensor | None = None
) -> Tensor:
    """Return the sum or max of the rows of `table` that each run of `members` names, or else 0."""
    if not (len(members) and table.numel()):
        return table.new_zeros(len(starts), table.size(1))
    # A table that needs a gradient would be given a backward pass's bookkeeping.
    return embedding_bag(members, table.detach(), starts, mode=mode, per_sample_weights=weight)


def over_edges(rows: Rows, values: Tensor, mode: str = "sum") -> Tensor:
    """Reduce the edge values [E, ...] of each row to [N, ...]."""
    reduced = bags(values.flatten(1), rows.edges, rows.offsets[:-1], mode)
    return reduced.view(len(reduced), *values.shape[1:])


def by_head(x: Tensor) -> Tensor:
    """Return [N, H, C] as [H × N, C]. The results of `by_node` need no copy for it."""
    return x.transpose(0, 1).flatten(0, 1)


def by_node(flat: Tensor, heads: int) -> Tensor:
    return flat.view(heads, len(flat) // heads, flat.size(1)).transpose(0, 1)


class HeadMatrices:
    """A block-diagonal matrix with one block per head. `values` [H, E] are in the rows' order."""

    def __init__(self, offsets: Tensor, neighbours: Tensor, values: Tensor) -> None:
        self.heads, self.values = len(values), values
        self.columns, self.starts = derived(
            [offsets], (HeadMatrices, self.heads), lambda: blocks(offsets, neighbours, self.heads)
        )
        self.typed = {values.dtype: values.flatten()}

    @classmethod
    def of(cls, rows: Rows, weight: Tensor) -> HeadMatrices:
        return cls(rows.offsets, rows.neighbours, weight.detach().T.index_select(1, rows.edges))

    def in_type(self, dtype: torch.dtype) -> Tensor:
        if dtype not in self.typed:
            self.typed[dtype] = self.values.flatten().to(dtype)
        return self.typed[dtype]

    def power(self, x: Tensor, exponent: int) -> Tensor:
        flat, weight = by_head(x), self.in_type(x.dtype)
        for _ in range(exponent):
            flat = bags(flat, self.columns, self.starts, weight=weight)
        return by_node(flat, self.heads)

    def __matmul__(self, x: Tensor) -> Tensor:
        return self.power(x, 1)


def blocks(offsets: Tensor, columns: Tensor, heads: int) -> tuple[Tensor, Tensor]:
    starts = offsets[:-1].detach()
    if heads == 1:
        return columns, starts
    nodes, edges = len(starts), len(columns)
    dtype = torch.int32 if max(nodes, edges) * heads <= MAX_SIZE else torch.int64
    head = torch.arange(heads, dtype=dtype, device=columns.device)[:, None]
    return columns.add(head, alpha=nodes).flatten(), starts.add(head, alpha=edges).flatten()
