"""What our layers are measured against, written as is usual in torch and PyG."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import Linear, Module, functional
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, softmax

from graphgps_ext import ALSConv

TOLERANCE, MOST_STEPS = 1e-4, 300  # Our default, and the ALS paper's limit.


def csr_matrices(rows: Tensor, columns: Tensor, weight: Tensor, nodes: int) -> list[Tensor]:
    """One matrix per head, with the 32-bit indices that torch multiplies fastest."""
    matrices = []
    with warnings.catch_warnings(action="ignore"):
        for values in weight.detach().T:
            csr = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, (nodes, nodes))
            csr = csr.to_sparse_csr()
            parts = csr.crow_indices().int(), csr.col_indices().int(), csr.values()
            matrices.append(torch.sparse_csr_tensor(*parts, csr.shape))
    return matrices


def gather_scatter(edge_index: Tensor, weight: Tensor, x: Tensor) -> Tensor:
    source, target = edge_index
    return scatter(weight[:, :, None] * x.index_select(0, source), target, dim_size=len(x))


def fixed_point(step: Callable[[Tensor], Tensor], x: Tensor, tolerance: Tensor | float) -> Tensor:
    """Until no column moves by more than `tolerance` of its norm: no stricter than our test."""
    for _ in range(MOST_STEPS):
        before, x = x, step(x)
        if ((x - before).norm(dim=0) <= tolerance * x.norm(dim=0)).all():
            break
    return x


class GatherScatterPageRank(torch.autograd.Function):
    """Power iteration with the implicit gradient."""

    @staticmethod
    def forward(ctx, edge_index: Tensor, v: Tensor, weight: Tensor, alpha: Tensor) -> Tensor:
        z = GatherScatterPageRank.solve(edge_index, v, weight, alpha)
        ctx.save_for_backward(edge_index, v, weight, alpha, z)
        return z

    @staticmethod
    def backward(ctx, grad: Tensor) -> tuple[Tensor | None, ...]:
        edge_index, v, weight, alpha, z = ctx.saved_tensors
        grad_v = GatherScatterPageRank.solve(edge_index.flip(0), grad, weight, alpha)
        y, (source, target) = grad_v / alpha, edge_index
        grad_weight = ((1 - alpha) * y).index_select(0, target).mul_(z.index_select(0, source))
        grad_alpha = ((v - gather_scatter(edge_index, weight, z)) * y).sum(0)
        return None, grad_v, grad_weight.sum(-1), grad_alpha

    @staticmethod
    def solve(edge_index: Tensor, v: Tensor, weight: Tensor, alpha: Tensor) -> Tensor:
        def step(z: Tensor) -> Tensor:
            return gather_scatter(edge_index, weight, z).lerp_(v, alpha)

        return fixed_point(step, v, TOLERANCE * alpha)


class GatherScatterALS(ALSConv):
    """The asymmetric GATv2 form without added loops, and with none of our kernels."""

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr=None, batch=None) -> Tensor:
        v, *short_range = (linear(x).unflatten(1, (self.heads, -1)) for linear in self.values)
        (query, key, _, vector), (source, target) = self.scorer(x, v, None)[0], edge_index
        mixed = query.index_select(0, target) + key.index_select(0, source)
        if edge_attr is not None:
            mixed = mixed + self.scorer.edge(edge_attr).view_as(mixed)
        mixed = functional.leaky_relu(mixed, 0.2)
        weight = softmax((mixed * vector).sum(-1), target, num_nodes=len(x))
        z = GatherScatterPageRank.apply(edge_index, v, weight, self.alpha)
        for value in short_range:
            z = gather_scatter(edge_index, weight, z).lerp(value, self.alpha)
        return self.norm(z.flatten(1) + self.bias)


class IGNN(Module):
    """Gu et al.'s H = ReLU(A H W + X U), on a CSR matrix. W is scaled to keep it a contraction."""

    def __init__(self, edge_index: Tensor, nodes: int, in_channels: int, width: int) -> None:
        super().__init__()
        (source, target), weight = gcn_norm(edge_index, num_nodes=nodes)
        (self.matrix,) = csr_matrices(target, source, weight[:, None], nodes)
        self.inject, self.mix = Linear(in_channels, width), Linear(width, width, bias=False)

    def forward(self, x: Tensor, *_: Tensor) -> Tensor:
        mix = self.mix.weight * (0.99 / self.mix.weight.abs().sum(1, keepdim=True)).clamp(max=1)
        injected = self.inject(x)
        with torch.no_grad():
            h = fixed_point(lambda h: (self.matrix @ h @ mix.T + injected).relu(), injected, 1e-6)
            spread = self.matrix @ h

        def implicit(grad: Tensor) -> Tensor:
            """The matrix is symmetric."""
            return fixed_point(lambda g: self.matrix @ (g * (h > 0)) @ mix + grad, grad, 1e-6)

        out = (spread @ mix.T + injected).relu()
        out.register_hook(implicit)
        return out
