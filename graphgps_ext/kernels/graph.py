"""The checked sparse structure of a batch of graphs."""

from functools import cached_property

import torch
from torch import Tensor

from graphgps_ext.errors import InputError
from graphgps_ext.kernels.interface import Backend, Rows

MAX_SIZE = torch.iinfo(torch.int32).max
INTEGER_TYPES = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


class SparseGraph:
    """An edge list with the views of it that kernels need, each built on first use.

    The compiled kernels do not check bounds, so every index is checked here. With `self_loops`,
    existing loops are dropped and one per node is appended, as PyG's attention layers do.
    """

    def __init__(
        self,
        edge_index: Tensor,
        num_nodes: int,
        backend: Backend,
        batch: Tensor | None = None,
        self_loops: bool = False,
    ) -> None:
        check_edges(edge_index, num_nodes)
        self.backend = backend
        self.num_nodes = num_nodes
        self.device = edge_index.device
        self.graph_offsets = graph_offsets(batch, edge_index, num_nodes)

        ends = edge_index.to(torch.int32, memory_format=torch.contiguous_format, copy=True)
        if self_loops:
            loops = torch.arange(num_nodes, dtype=torch.int32, device=self.device)
            ends = torch.cat([ends[:, ends[0] != ends[1]], loops.expand(2, -1)], dim=1)
        self.source, self.target = ends[0], ends[1]

    @property
    def num_edges(self) -> int:
        return len(self.source)

    @property
    def num_graphs(self) -> int:
        return len(self.graph_offsets) - 1

    @cached_property
    def graph_of_node(self) -> Tensor:
        return torch.repeat_interleave(self.graph_offsets.diff(), output_size=self.num_nodes)

    @cached_property
    def incoming(self) -> Rows:
        return self.backend.group(self.target, self.source, self.num_nodes)

    @cached_property
    def outgoing(self) -> Rows:
        return self.backend.group(self.source, self.target, self.num_nodes)

    @cached_property
    @torch.inference_mode(False)  # Autograd saves it, even if it was first built in evaluation.
    def reverse(self) -> Tensor:
        """The place of each edge's opposite. Repeated edges pair off in their order."""
        forward = self._order_by(self.target, then=self.outgoing)
        backward = self._order_by(self.source, then=self.incoming)
        if not (
            torch.equal(self.target[forward], self.source[backward])
            and torch.equal(self.source[forward], self.target[backward])
        ):
            raise InputError(
                "Symmetric attention needs every edge in both directions, equally often, but this "
                "graph is directed. Apply PyG's ToUndirected, or use the asymmetric layer "
                "(symmetric=False; in a config, gnn.als.asym True)."
            )
        reverse = torch.empty_like(forward)
        reverse[forward] = backward
        return reverse

    def _order_by(self, ends: Tensor, then: Rows) -> Tensor:
        return self.backend.group(ends[then.edges], then.edges, self.num_nodes).neighbours


def check_edges(edge_index: Tensor, num_nodes: int, name: str = "edge_index") -> None:
    if edge_index.dim() != 2 or len(edge_index) != 2 or edge_index.dtype not in INTEGER_TYPES:
        raise InputError(
            f"{name} must be an integer tensor of shape [2, edges], "
            f"not {edge_index.dtype} {list(edge_index.shape)}."
        )
    if edge_index.size(1) + num_nodes > MAX_SIZE:
        raise InputError(f"A batch can hold {MAX_SIZE:,} nodes and edges in all; split this one.")
    if edge_index.numel():
        lowest, highest = torch.stack(edge_index.aminmax()).tolist()
        if lowest < 0 or highest >= num_nodes:
            raise InputError(
                f"{name} names node {lowest if lowest < 0 else highest}, which is out of range: "
                f"there are {num_nodes} nodes, numbered from 0."
            )


def graph_offsets(batch: Tensor | None, edge_index: Tensor, num_nodes: int) -> Tensor:
    """The first node of each graph, followed by the number of nodes."""
    if batch is None or num_nodes == 0:
        return torch.tensor([0, num_nodes], device=edge_index.device)
    if batch.shape != (num_nodes,) or batch.dtype not in INTEGER_TYPES:
        raise InputError(
            f"batch must hold one integer for each of the {num_nodes} nodes, "
            f"not {batch.dtype} {list(batch.shape)}."
        )
    if batch[0] < 0 or (batch[1:] < batch[:-1]).any():
        raise InputError("batch must be sorted and not negative, as PyG's DataLoader makes it.")
    if batch[0] != batch[-1]:
        source, target = edge_index.long()
        crossing = batch.index_select(0, source) != batch.index_select(0, target)
        if crossing.any():
            start, end = edge_index[:, crossing][:, 0].tolist()
            raise InputError(f"The edge {start} → {end} joins two different graphs of the batch.")
    return torch.nn.functional.pad(batch.bincount().cumsum(0), (1, 0))
