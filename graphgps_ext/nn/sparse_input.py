"""Wide, mostly zero input features, such as bags of words, at the cost of their non-zeros."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import Linear
from torch_geometric.nn.dense.linear import is_uninitialized_parameter

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.functional import working_dtype

# Above this share of non-zeros a CPU's dense product wins. A GPU's wins far sooner.
SPARSE_BELOW = 0.05


def sparse_if_faster(x: Tensor) -> Tensor:
    """Converts once for as long as `x` lives, which is all of full-batch training."""
    if x.layout != torch.strided or x.requires_grad or not x.is_cpu:
        return x

    def convert() -> Tensor | None:
        return x.to_sparse() if x.count_nonzero() < SPARSE_BELOW * x.numel() else None

    sparse = derived([x], sparse_if_faster, convert)
    return x if sparse is None else sparse


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not (rate and training):
        return x
    if x.layout == torch.strided:
        return functional.dropout(x, rate)
    x = x.to_sparse_coo().coalesce()
    kept = functional.dropout(x.values(), rate)
    return torch.sparse_coo_tensor(
        x.indices(), kept, x.shape, is_coalesced=True, check_invariants=False
    )


def project(linear: Linear, x: Tensor) -> Tensor:
    if x.layout == torch.strided:
        return linear(x)
    if is_uninitialized_parameter(linear.weight):
        linear(torch.empty(0, x.size(1), dtype=x.dtype, device=x.device))
    dtype = working_dtype(x)
    with torch.autocast(x.device.type, enabled=False):
        out = torch.sparse.mm(x.to(dtype), linear.weight.to(dtype).T.contiguous())
    return out if linear.bias is None else out + linear.bias
