"""All the systems of a batch side by side: node tensors [N, H, C], per-system ones [G, H, C]."""

from dataclasses import replace

import torch
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.portable.matrix import HeadMatrices, bags, by_head, by_node, widest_float
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.survey import Facts
from graphgps_ext.kernels.system import Norm, System


class Systems:
    """The operator M = I - (1 - alpha) A, with inner products and norms taken graph by graph."""

    def __init__(self, graph: Structure, system: System) -> None:
        self.graph, self.system = graph, system
        self.rows = graph.rows(system.transposed)
        self.matrices = HeadMatrices.of(self.rows, system.weight)
        self.wide = widest_float(system.weight)
        self.alpha = system.alpha.to(self.wide)
        self.damping = 1 - self.alpha

    def restricted(self, heads: Tensor, channels: Tensor) -> "Systems":
        weight, alpha = self.system.weight[:, heads], self.system.alpha[heads[:, None], channels]
        return Systems(self.graph, replace(self.system, weight=weight, alpha=alpha))

    def multiply(self, x: Tensor) -> Tensor:
        return x.addcmul(self.damping.to(x.dtype), self.power(x, 1), value=-1)

    def power(self, x: Tensor, exponent: int) -> Tensor:
        """Apply A so many times. Torch walks a hub's row edge by edge, and Triton does not."""
        if not Facts(*self.graph.facts).has_hubs:
            return self.matrices.power(x, exponent)
        weight = self.system.weight.to(x.dtype).contiguous()
        for _ in range(exponent):
            x = self.graph.builder.product(self.graph, weight, x, self.system.transposed)
        return x

    def spread(self, values: Tensor) -> Tensor:
        """Give each node its graph's value, in the memory order that products read."""
        if len(values) == 1:
            return values
        return values.transpose(0, 1).index_select(1, self.graph.graph_of_node).transpose(0, 1)

    def total(self, x: Tensor) -> Tensor:
        """Sum over each graph, in a type so wide that the order of the batch does not show."""
        if self.graph.num_graphs == 1:
            return x.sum(0, keepdim=True, dtype=self.wide).to(x.dtype)
        return self.by_graph(x.to(self.wide), "sum").to(x.dtype)

    def largest(self, x: Tensor) -> Tensor:
        """Return each system's largest magnitude. It may overlook a NaN."""
        if self.graph.num_graphs == 1 and len(x):
            return x.abs().amax(0, keepdim=True)
        return self.by_graph(x.abs(), "max")

    def by_graph(self, x: Tensor, mode: str) -> Tensor:
        """Reduce over each graph without scattering, for which a GPU's threads would queue."""
        offsets, (nodes, heads, _) = self.graph.graph_offsets, x.shape

        def segments() -> tuple[Tensor, Tensor]:
            rows = torch.arange(max(heads * nodes, heads), device=x.device)
            return rows[: heads * nodes], offsets[:-1].add(
                rows[:heads, None], alpha=nodes
            ).flatten()

        members, starts = derived([offsets], (Systems, heads), segments)
        return by_node(bags(by_head(x), members, starts, mode), heads)

    def dot(self, x: Tensor, y: Tensor) -> Tensor:
        return self.total(x * y)

    def norm(self, x: Tensor) -> Tensor:
        if self.system.norm == Norm.MAX:
            return self.largest(x)
        return self.total(x.abs()) if self.system.norm == Norm.ONE else self.dot(x, x).sqrt()

    def size(self, x: Tensor) -> Tensor:
        if self.system.norm == Norm.MAX:
            return (self.dot(x, x) / self.graph.node_counts.clamp(min=1)[:, None, None]).sqrt()
        return self.norm(x)
