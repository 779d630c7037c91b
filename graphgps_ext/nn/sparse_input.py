"""Wide, mostly zero input features, such as bags of words, at the cost of their non-zeros."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn.dense.linear import is_uninitialized_parameter

from graphgps_ext.common.compat import in_func_transform, is_tracing
from graphgps_ext.kernels.cache import building, derived
from graphgps_ext.kernels.functional import working_dtype

# Above this share of non-zeros a CPU's dense product wins. A GPU's wins far sooner.
SPARSE_BELOW = 0.05
# BLAS rounds smaller products in another way, which the solver would magnify up to its tolerance.
# Padding gives a tiny graph the same output alone as in a batch.
FEWEST_ROWS = 32


def sparse_if_faster(x: Tensor, is_private: bool = False) -> Tensor:
    """Make `x` sparse if that pays, once for as long as it lives, as in full-batch training.

    Edits through NumPy or `.data` leave no trace, so each call reads `x`, unless it `is_private`.
    """
    if (
        x.layout != torch.strided
        or x.requires_grad
        or x.device.type != "cpu"
        or in_func_transform()
        or is_tracing()
    ):
        return x

    def convert() -> list[Tensor]:
        return [x.to_sparse()] if x.count_nonzero() < SPARSE_BELOW * x.numel() else []

    kept = derived([x], sparse_if_faster, convert)
    if kept and not is_private and not has_entries(x, kept[0]):
        with building():
            kept[:] = convert()
    return kept[0] if kept else x


def has_entries(x: Tensor, sparse: Tensor) -> bool:
    values = sparse.values()
    if (x.shape, x.dtype) != (sparse.shape, sparse.dtype) or x.count_nonzero() != len(values):
        return False
    return torch.equal(x[tuple(sparse.indices())], values)


def weight_for(linear: Any, x: Tensor) -> Tensor:
    """Return a linear layer's weight. A lazy layer takes its width from `x`."""
    if is_uninitialized_parameter(linear.weight):
        linear(torch.empty(0, x.size(1), dtype=linear.weight.dtype, device=x.device))
    return linear.weight


def project(linear: Any, x: Tensor) -> Tensor:
    if x.layout == torch.strided:
        if is_tracing() or len(x) >= FEWEST_ROWS:
            return linear(x)
        return linear(functional.pad(x, (0, 0, 0, FEWEST_ROWS - len(x))))[: len(x)]
    dtype, weight = working_dtype(x), weight_for(linear, x)
    with torch.autocast(x.device.type, enabled=False):
        out = torch.sparse.mm(x.to(dtype), weight.to(dtype).T.contiguous())
    return out if linear.bias is None else out + linear.bias


def without_autocast(x: Tensor) -> torch.autocast:
    return torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False)  # Others may have none.


def wide_product(linear: Any, x: Tensor) -> Tensor:
    """Apply a linear layer in float32 or better, whatever its own type and autocast say."""
    dtype = working_dtype(x)
    weight = weight_for(linear, x).to(dtype)
    bias = None if linear.bias is None else linear.bias.to(dtype)
    with without_autocast(x):
        return project(lambda rows: functional.linear(rows, weight, bias), x.to(dtype))


class InputLinear(torch.nn.Linear):
    """A network's first layer."""

    def forward(self, x: Tensor) -> Tensor:
        x = sparse_if_faster(x)
        return super().forward(x) if x.layout == torch.strided else project(self, x).to(x.dtype)
