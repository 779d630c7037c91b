"""Wide, mostly zero input features, such as bags of words, at the cost of their non-zeros."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn.dense.linear import is_uninitialized_parameter

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.functional import working_dtype

# Above this share of non-zeros a CPU's dense product wins. A GPU's wins far sooner.
SPARSE_BELOW = 0.05
# BLAS rounds smaller products in another way, which the solver would magnify up to its tolerance.
# Padding gives a tiny graph the same output alone as in a batch.
FEWEST_ROWS = 32


def sparse_if_faster(x: Tensor) -> Tensor:
    """Converts once for as long as `x` lives, which is all of full-batch training."""
    if x.layout != torch.strided or x.requires_grad or not x.is_cpu:
        return x

    def convert() -> Tensor | None:
        return x.to_sparse() if x.count_nonzero() < SPARSE_BELOW * x.numel() else None

    sparse = derived([x], sparse_if_faster, convert)
    return x if sparse is None else sparse


def weight_for(linear: Any, x: Tensor) -> Tensor:
    """A lazy layer takes its width from `x`."""
    if is_uninitialized_parameter(linear.weight):
        linear(torch.empty(0, x.size(1), dtype=linear.weight.dtype, device=x.device))
    return linear.weight


def project(linear: Any, x: Tensor) -> Tensor:
    if x.layout == torch.strided:
        if len(x) >= FEWEST_ROWS:
            return linear(x)
        return linear(torch.nn.functional.pad(x, (0, 0, 0, FEWEST_ROWS - len(x))))[: len(x)]
    dtype, weight = working_dtype(x), weight_for(linear, x)
    with torch.autocast(x.device.type, enabled=False):
        out = torch.sparse.mm(x.to(dtype), weight.to(dtype).T.contiguous())
    return out if linear.bias is None else out + linear.bias


class InputLinear(torch.nn.Linear):
    """A network's first layer."""

    def forward(self, x: Tensor) -> Tensor:
        x = sparse_if_faster(x)
        return super().forward(x) if x.layout == torch.strided else project(self, x).to(x.dtype)
