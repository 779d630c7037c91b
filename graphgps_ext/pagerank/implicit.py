"""The solve as an autograd function whose backward pass is one more solve."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Optional

import torch
from torch import Tensor

from graphgps_ext.common.compat import in_func_transform, uncompiled
from graphgps_ext.kernels import SparseGraph, deferred, formulas
from graphgps_ext.kernels.functional import is_first_order
from graphgps_ext.kernels.system import Plan, System
from graphgps_ext.pagerank.log import SolveLog, as_one_graph, report_backward, report_forward
from graphgps_ext.pagerank.settings import SolverSettings

Check = Callable[[Tensor, Tensor, Optional[Tensor]], None]  # of the weights, alpha and eigenvector


class Operator(NamedTuple):
    """All of a solve but its tensors."""

    graph: SparseGraph
    plan: Plan
    symmetric: bool
    log: SolveLog
    check: Check | None = None
    transposed: bool = False
    is_derivative: bool = False

    def __call__(self, v: Tensor, weight: Tensor, alpha: Tensor, mode: Tensor | None) -> Tensor:
        function = _Transformable if in_func_transform() else _PageRank
        return function.apply(Opaque(self), v, weight, alpha, mode)

    def adjoint(self) -> Operator:
        log = SolveLog() if self.is_derivative else self.log
        return self._replace(
            log=log, check=None, transposed=not self.transposed, is_derivative=True
        )

    def solve(
        self, v: Tensor, weight: Tensor, alpha: Tensor, mode: Tensor | None, needs_alpha: bool
    ) -> Tensor:
        if self.check is not None:
            self.check(weight, alpha, mode)
        graph, plan = self.graph, replace(self.plan, for_alpha_gradient=needs_alpha)
        # The report may come later, and must not keep the autograd graph alive until then.
        report = partial(report_backward, alpha.detach(), plan)
        if not self.is_derivative:
            report = partial(report_forward, v.detach(), weight.detach(), alpha.detach(), plan)
        system = System(weight, alpha, self.symmetric, self.transposed, mode)
        z, stats = graph.backend.solve(graph, system, v, plan, report)
        stats = as_one_graph(stats) if graph.has_found_blocks else stats
        if self.is_derivative:
            self.log.backward = stats
        else:
            self.log.forward, self.log.backward = stats, None
        return z


class Opaque:
    """A wrapper that keeps `torch.func` from taking an operator apart, as it does with tuples."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator


@uncompiled
def solve_eagerly(
    graph: SparseGraph,
    v: Tensor,
    weight: Tensor,
    alpha: Tensor,
    eigenvector: Tensor | None,
    settings: SolverSettings,
    log: SolveLog,
    check: Check | None = None,
) -> Tensor:
    operator = Operator(graph, settings.plan(v.dtype), settings.symmetric, log, check)
    z = operator(v, weight, alpha, first_mode(settings, v, eigenvector))
    if not z.requires_grad:  # This is no training step, so it may be the last solve.
        deferred.flush()
    return z


def first_mode(settings: SolverSettings, v: Tensor, eigenvector: Tensor | None) -> Tensor | None:
    """Return the vector along which EigenInit starts, if any."""
    if not settings.eigen_init:
        return None
    # A 1 = 1. Backward, the same vector gives the guess the column sums of the solution.
    return eigenvector if settings.symmetric else v.new_ones(v.shape[:2])


class _PageRank(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, given: Opaque, v: Tensor, weight: Tensor, alpha: Tensor, mode: Tensor | None
    ) -> Tensor:
        _, _, needs_weight, needs_alpha, _ = ctx.needs_input_grad
        ctx.operator = given.operator
        z = given.operator.solve(v, weight, alpha, mode, needs_alpha)
        kept = v if needs_alpha else None, z if needs_weight or needs_alpha else None
        ctx.save_for_backward(weight, alpha, mode, *kept)
        return z

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        operator, (weight, alpha, mode, v, z) = ctx.operator, ctx.saved_tensors
        graph, transposed = operator.graph, operator.transposed
        # With Y = (1 - α) Aᵀ Y + grad, this is α Y.
        if is_first_order() and not transposed and isinstance(ctx, _PageRank._backward_cls):
            grad_v = operator.adjoint().solve(grad, weight, alpha, mode, needs_alpha=False)
            if z is None:
                return None, grad_v, None, None, None
            gradients = graph.backend.solve_gradients(graph, weight, alpha, z, v, grad_v)
            return None, grad_v, *gradients, None

        grad_v = operator.adjoint()(grad, weight, alpha, mode)
        grad_weight = grad_alpha = None
        if z is not None:
            grad_weight = formulas.weight_gradient(graph, grad_v * (1 / alpha - 1), z, transposed)
        if v is not None:
            gap = v - formulas.product(graph, weight, z, transposed)
            grad_alpha = (gap * grad_v).sum(0) / alpha
        return None, grad_v, grad_weight, grad_alpha, None


class _Transformable(torch.autograd.Function):
    """The form that `torch.func` needs. It costs more to call, and older torch lacks it."""

    backward = _PageRank.backward

    @staticmethod
    def forward(
        given: Opaque, v: Tensor, weight: Tensor, alpha: Tensor, mode: Tensor | None
    ) -> Tensor:
        return given.operator.solve(v, weight, alpha, mode, needs_alpha=True)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        given, v, weight, alpha, mode = inputs
        ctx.operator = given.operator
        ctx.save_for_backward(weight, alpha, mode, v, output)
        ctx.save_for_forward(weight, alpha, mode, v, output)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        operator, (weight, alpha, mode, v, z) = ctx.operator, ctx.saved_tensors
        _, of_v, of_weight, of_alpha, _ = tangents
        times_z = partial(formulas.product, operator.graph, x=z, transposed=operator.transposed)
        change = (1 - alpha) * times_z(of_weight) + of_alpha * (v - times_z(weight))
        tangent = operator._replace(log=SolveLog(), check=None, is_derivative=True)
        return tangent(of_v + change / alpha, weight, alpha, mode)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], given: Opaque, *tensors: Any) -> Any:
        """Solve a batch as more heads."""

        def fold(tensor: Tensor | None, dim: int | None, head_dim: int) -> Tensor | None:
            if tensor is None:
                return None
            stack = tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor
            return stack.movedim(dim or 0, head_dim).flatten(head_dim, head_dim + 1)

        operator = given.operator._replace(log=SolveLog())
        z = operator(*map(fold, tensors, in_dims[1:], (1, 1, 0, 1)))  # type: ignore[arg-type]
        return z.unflatten(1, (info.batch_size, -1)), 1
