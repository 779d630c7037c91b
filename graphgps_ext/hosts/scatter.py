"""The part of `torch_scatter` that hosts import, on PyG's `scatter`. PyPI has no wheel of it."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor
from torch_geometric import utils


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    if index.dim() != 1 or (out is not None and reduce not in ("sum", "add")):
        raise NotImplementedError("This call needs the real torch_scatter; please install it.")
    if out is not None:
        return out.index_add_(dim, index, src)
    return utils.scatter(src, index, dim, dim_size, reduce)


def _extreme(
    reduce: str,
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the values, and where each came from; `src.size(dim)` marks an empty group."""
    values, length = scatter(src, index, dim, out, dim_size, reduce), src.size(dim)
    shape = [length if axis == dim % src.dim() else 1 for axis in range(src.dim())]
    places = torch.arange(length, device=src.device).view(shape)
    winners = torch.where(src == values.index_select(dim, index), places, length)
    origin = torch.full_like(values, length, dtype=torch.long)
    return values, origin.scatter_reduce_(dim, index.view(shape).expand_as(src), winners, "amin")


scatter_add = scatter_sum = partial(scatter, reduce="sum")
scatter_mean = partial(scatter, reduce="mean")
scatter_max = partial(_extreme, "max")
scatter_min = partial(_extreme, "min")
