"""Sparse products and sums by segment, each in one operation.

`embedding_bag` is a CSR product that exists on every device, adds in a fixed order and, unlike
`torch.sparse`, allows repeated and unsorted entries.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.indices import MAX_SIZE
from graphgps_ext.kernels.interface import Rows


def widest_float(tensor: Tensor) -> torch.dtype:
    return torch.float32 if tensor.is_mps else torch.float64


def bags(
    table: Tensor, members: Tensor, starts: Tensor, mode: str = "sum", weight: Tensor | None = None
) -> Tensor:
    """The sum or max of the rows of `table` that each run of `members` names, or else 0."""
    if not (len(members) and table.numel()):
        return table.new_zeros(len(starts), table.size(1))
    # A table that needs a gradient would be given a backward pass's bookkeeping.
    return embedding_bag(members, table.detach(), starts, mode=mode, per_sample_weights=weight)


def over_edges(rows: Rows, values: Tensor, mode: str = "sum") -> Tensor:
    """Reduces the edge values [E, ...] of each row to [N, ...]."""
    reduced = bags(values.flatten(1), rows.edges, rows.offsets[:-1], mode)
    return reduced.view(len(reduced), *values.shape[1:])


def by_head(x: Tensor) -> Tensor:
    """[N, H, C] as [H × N, C]. The results of `by_node` need no copy for it."""
    return x.transpose(0, 1).flatten(0, 1)


def by_node(flat: Tensor, heads: int) -> Tensor:
    return flat.view(heads, len(flat) // heads, flat.size(1)).transpose(0, 1)


class HeadMatrices:
    """A block-diagonal matrix with one block per head."""

    def __init__(self, rows: Rows, weight: Tensor) -> None:
        self.heads = heads = weight.size(1)
        self.columns, self.starts = derived(
            [rows.offsets], (HeadMatrices, heads), lambda: blocks(rows, heads)
        )
        self.values = weight.detach().T.index_select(1, rows.edges)  # [H, E], in the rows' order
        self.typed = {weight.dtype: self.values.flatten()}

    def power(self, x: Tensor, exponent: int) -> Tensor:
        if x.dtype not in self.typed:
            self.typed[x.dtype] = self.values.flatten().to(x.dtype)
        flat = by_head(x)
        for _ in range(exponent):
            flat = bags(flat, self.columns, self.starts, weight=self.typed[x.dtype])
        return by_node(flat, self.heads)

    def __matmul__(self, x: Tensor) -> Tensor:
        return self.power(x, 1)


def blocks(rows: Rows, heads: int) -> tuple[Tensor, Tensor]:
    columns, starts = rows.neighbours, rows.offsets[:-1]
    if heads == 1:
        return columns, starts
    nodes, edges = len(starts), len(columns)
    dtype = torch.int32 if max(nodes, edges) * heads <= MAX_SIZE else torch.int64
    head = torch.arange(heads, dtype=dtype, device=columns.device)[:, None]
    return columns.add(head, alpha=nodes).flatten(), starts.add(head, alpha=edges).flatten()
