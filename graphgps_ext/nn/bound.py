"""A norm that limits the size of each row, and leaves small rows as they are."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from graphgps_ext.common.compat import in_func_transform, is_tracing, uncompiled


def bound(x: Tensor, limit: float = 1) -> Tensor:
    """Return x / sqrt(1 + the mean square of its row / limit²)."""
    if is_tracing() or in_func_transform():
        return x * (1 + x.square().mean(1, keepdim=True) / limit**2).rsqrt()
    return _apply(x, 1 / (x.size(1) * limit**2))[0]


class _Bound(torch.autograd.Function):
    """`bound` in half the operations of the formula, keeping only its results.

    Each row's factor is a second result, so that second derivatives flow through it.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: float) -> tuple[Tensor, Tensor]:
        norm = torch.linalg.vector_norm(x, dim=1, keepdim=True)
        factor = torch.ones_like(norm).addcmul_(norm, norm, value=weight).rsqrt_()
        out, ctx.weight = x * factor, weight
        ctx.save_for_backward(out, factor)
        ctx.set_materialize_grads(False)
        return out, factor

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, grad_factor: Tensor | None) -> tuple[Tensor, None]:
        out, factor = ctx.saved_tensors
        grad = torch.zeros_like(out) if grad is None else grad
        along = (grad * out).sum(1, keepdim=True)
        along = along if grad_factor is None else along + grad_factor * factor
        return grad.addcmul(out, along, value=-ctx.weight).mul_(factor), None


_apply = uncompiled(lambda *arguments: _Bound.apply(*arguments))
