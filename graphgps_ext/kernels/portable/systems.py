"""All the systems of a batch side by side: node tensors [N, H, C], per-system ones [G, H, C]."""

from dataclasses import replace

import torch
from torch import Tensor

from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.portable.matrix import HeadMatrices
from graphgps_ext.kernels.system import Norm, System


def widest_float(tensor: Tensor) -> torch.dtype:
    return torch.float32 if tensor.is_mps else torch.float64


class Systems:
    """The operator M = I - (1 - alpha) A, with inner products and norms taken graph by graph."""

    def __init__(self, graph: SparseGraph, system: System) -> None:
        self.graph, self.system = graph, system
        rows = graph.outgoing if system.transposed else graph.incoming
        self.matrices = HeadMatrices(rows, system.weight)
        self.wide = widest_float(system.weight)
        self.damping = 1 - system.alpha
        self.node_counts = graph.graph_offsets.diff()[:, None, None]

    def restricted(self, heads: Tensor, channels: Tensor) -> "Systems":
        weight, alpha = self.system.weight[:, heads], self.system.alpha[heads[:, None], channels]
        return Systems(self.graph, replace(self.system, weight=weight, alpha=alpha))

    def multiply(self, x: Tensor) -> Tensor:
        exact = x.dtype != self.damping.dtype
        damping = 1 - self.system.alpha.to(x.dtype) if exact else self.damping
        return x.addcmul(damping, self.matrices @ x, value=-1)

    def spread(self, values: Tensor) -> Tensor:
        """Give each node its graph's value."""
        return values if len(values) == 1 else values.index_select(0, self.graph.graph_of_node)

    def total(self, x: Tensor) -> Tensor:
        """Sums over each graph, wide enough that their order, and so the batch, does not show."""
        if self.graph.num_graphs == 1:
            return x.sum(0, keepdim=True, dtype=self.wide).to(x.dtype)
        if x.is_cuda:
            return self.by_segment(x.to(self.wide), "sum").to(x.dtype)
        sums = x.new_zeros(self.graph.num_graphs, *x.shape[1:], dtype=self.wide)
        return sums.index_add_(0, self.graph.graph_of_node, x.to(self.wide)).to(x.dtype)

    def largest(self, x: Tensor) -> Tensor:
        if self.graph.num_graphs == 1 and len(x):
            return x.abs().amax(0, keepdim=True)
        if x.is_cuda:
            return self.by_segment(x.abs(), "max")
        index = self.graph.graph_of_node[:, None, None].expand_as(x)
        peaks = x.new_zeros(self.graph.num_graphs, *x.shape[1:])
        return peaks.scatter_reduce_(0, index, x.abs(), "amax")

    def by_segment(self, x: Tensor, reduce: str) -> Tensor:
        """On a GPU, scattering makes a graph's nodes queue for one address, in any order."""
        offsets = self.graph.graph_offsets
        return torch.segment_reduce(x, reduce, offsets=offsets, unsafe=True, initial=0)

    def dot(self, x: Tensor, y: Tensor) -> Tensor:
        return self.total(x * y)

    def norm(self, x: Tensor) -> Tensor:
        if self.system.norm == Norm.MAX:
            return self.largest(x)
        return self.total(x.abs()) if self.system.norm == Norm.ONE else self.dot(x, x).sqrt()

    def size(self, x: Tensor) -> Tensor:
        if self.system.norm == Norm.MAX:
            return (self.dot(x, x) / self.node_counts).sqrt()
        return self.norm(x)
