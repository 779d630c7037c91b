"""A linear map of a gated product, which keeps only the two factors for the backward pass."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from graphgps_ext.common.compat import in_func_transform, is_tracing, uncompiled
from graphgps_ext.kernels.functional import is_first_order
from graphgps_ext.nn.sparse_input import FEWEST_ROWS, project, without_autocast


def gated_linear(
    gates: Tensor, values: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: bool = False
) -> Tensor:
    """Return (gates ⊙ values) Wᵀ + bias in the type of `values`, or that with GELU(gates)."""
    weight, bias = weight.to(values.dtype), None if bias is None else bias.to(values.dtype)
    with without_autocast(values):
        if not (is_tracing() or in_func_transform()) and len(values) >= FEWEST_ROWS:
            return _apply(gates, values, weight, bias, gelu)
        product = opened(gates, gelu) * values
        return project(lambda rows: functional.linear(rows, weight, bias), product)


def opened(gates: Tensor, gelu: bool) -> Tensor:
    return functional.gelu(gates.contiguous()) if gelu else gates  # A CPU is slow on strided rows.


class _GatedLinear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, values: Tensor, weight: Tensor, bias: Tensor | None, gelu: bool
    ) -> Tensor:
        ctx.gelu = gelu
        ctx.save_for_backward(gates, values, weight)
        return functional.linear(opened(gates, gelu) * values, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        gates, values, weight = ctx.saved_tensors
        factor = opened(gates, ctx.gelu)
        with without_autocast(grad):
            grad_weight, grad_product = grad.T @ (factor * values), grad @ weight
        if not ctx.gelu:
            grad_gates, grad_values = grad_product * values, grad_product * factor
        elif is_first_order():  # A block's memory peaks here, so this works in place.
            grad_values, grad_gates = factor.mul_(grad_product), grad_product.mul_(values)
            torch.ops.aten.gelu_backward.grad_input(grad_gates, gates, grad_input=grad_gates)
        else:
            grad_gates = torch.ops.aten.gelu_backward(grad_product * values, gates)
            grad_values = grad_product * factor
        grad_bias = grad.sum(0) if ctx.needs_input_grad[3] else None
        return grad_gates, grad_values, grad_weight, grad_bias, None


_apply = uncompiled(lambda *arguments: _GatedLinear.apply(*arguments))
