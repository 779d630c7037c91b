"""Checks of edge lists and batch vectors, with a single wait for the device."""

from __future__ import annotations

import torch
from torch import Tensor

from graphgps_ext.errors import InputError

MAX_SIZE = torch.iinfo(torch.int32).max
INTEGER_TYPES = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


def check_edges(edge_index: Tensor, num_nodes: int, name: str = "edge_index") -> None:
    check_edge_shape(edge_index, num_nodes, name)
    if edge_index.numel():
        check_range(torch.stack(edge_index.aminmax()).tolist(), num_nodes, name)


def check_edge_shape(edge_index: Tensor, num_nodes: int, name: str = "edge_index") -> None:
    if edge_index.dim() != 2 or len(edge_index) != 2 or edge_index.dtype not in INTEGER_TYPES:
        raise InputError(
            f"{name} must be an integer tensor of shape [2, edges], "
            f"not {edge_index.dtype} {list(edge_index.shape)}."
        )
    if edge_index.size(1) + num_nodes > MAX_SIZE:
        raise InputError(f"A batch can hold {MAX_SIZE:,} nodes and edges in all; split this one.")


def check_range(extremes: list[int], num_nodes: int, name: str = "edge_index") -> None:
    for node in extremes:
        if not 0 <= node < num_nodes:
            raise InputError(
                f"{name} names node {node}, which is out of range: there are {num_nodes} nodes, "
                "numbered from 0."
            )


def usable_batch(batch: Tensor | None, num_nodes: int) -> Tensor | None:
    if batch is None or num_nodes == 0:
        return None
    if batch.shape != (num_nodes,) or batch.dtype not in INTEGER_TYPES:
        raise InputError(
            f"batch must hold one integer for each of the {num_nodes} nodes, "
            f"not {batch.dtype} {list(batch.shape)}."
        )
    return batch.long().contiguous()


def check_values(
    edge_index: Tensor, num_nodes: int, batch: Tensor | None, more: Tensor | None, may_cross: bool
) -> tuple[int, list[int]]:
    """Check the indices. Return the number of graphs, and `more`, which shares the one read."""
    asked = {
        "extremes": [*edge_index.aminmax()] if edge_index.numel() else [],
        "batch": [] if batch is None else [batch[0], batch[-1], (batch[1:] < batch[:-1]).any()],
        "crossing": []
        if batch is None or not may_cross
        else [crossing_edges(edge_index, batch).any()],
        "more": [] if more is None else [*more.view(-1)],
    }
    tensors = [tensor for group in asked.values() for tensor in group]
    numbers = iter(torch.stack(tensors).tolist() if tensors else ())
    found = {name: [int(next(numbers)) for _ in group] for name, group in asked.items()}

    check_range(found["extremes"], num_nodes)
    if batch is None:
        return 1, found["more"]
    first, last, unsorted = found["batch"]
    if first < 0 or unsorted:
        raise InputError("batch must be sorted and not negative, as PyG's DataLoader makes it.")
    if any(found["crossing"]):
        start, end = edge_index[:, crossing_edges(edge_index, batch)][:, 0].tolist()
        raise InputError(f"The edge {start} → {end} joins two different graphs of the batch.")
    return last + 1, found["more"]


def crossing_edges(edge_index: Tensor, batch: Tensor) -> Tensor:
    """Find edges between graphs, safely: an index out of range would end a GPU's work."""
    ends = edge_index.long().clamp(0, len(batch) - 1)
    source, target = batch.index_select(0, ends.flatten()).view(ends.shape)
    return source != target


def blocks_of(edge_index: Tensor, num_nodes: int) -> Tensor:
    """Return a batch vector that starts a new graph wherever no edge passes over.

    Any indices are safe.
    """
    change = torch.zeros(num_nodes + 1, dtype=torch.int32, device=edge_index.device)
    one = change.new_ones(()).expand(edge_index.size(1))
    for end, sign in (torch.minimum, 1), (torch.maximum, -1):
        change[1:].index_add_(0, end(*edge_index).clamp_(0, num_nodes - 1), one, alpha=sign)
    return (change[:-1].cumsum(0) == 0).cumsum(0) - 1
