"""The solve as an autograd function whose backward pass is one more solve."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_ext.kernels import SparseGraph, deferred
from graphgps_ext.kernels.system import Plan, SolveStats, System
from graphgps_ext.pagerank.log import SolveLog, report_backward, report_forward
from graphgps_ext.pagerank.settings import SolverSettings


@torch.compiler.disable
def solve_pagerank(
    graph: SparseGraph,
    v: Tensor,
    weight: Tensor,
    alpha: Tensor,
    eigenvector: Tensor | None,
    settings: SolverSettings,
    log: SolveLog,
) -> Tensor:
    """`ppr` for callers that already hold a structure and valid weights, all of one dtype."""
    if not settings.eigen_init:
        eigenvector = None
    elif not settings.symmetric:
        # A 1 = 1. Backward, the same vector gives the guess the column sums of the solution.
        eigenvector = v.new_ones(v.shape[:2])
    z = _PageRank.apply(graph, v, weight, alpha, eigenvector, settings, log)
    if not z.requires_grad:  # This is no training step, so it may be the last solve.
        deferred.flush()
    return z


class _PageRank(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        graph: SparseGraph,
        v: Tensor,
        weight: Tensor,
        alpha: Tensor,
        eigenvector: Tensor | None,
        settings: SolverSettings,
        log: SolveLog,
    ) -> Tensor:
        _, _, needs_weight, needs_alpha, *_ = ctx.needs_input_grad
        plan = settings.plan(v.dtype)
        system = System(weight, alpha, settings.symmetric, False, eigenvector)
        z, log.forward = _solve(graph, system, v, replace(plan, for_alpha_gradient=needs_alpha))
        log.backward = None
        kept = v if needs_alpha else None, z if needs_weight or needs_alpha else None
        ctx.save_for_backward(weight, alpha, eigenvector, *kept)
        ctx.graph, ctx.plan, ctx.symmetric, ctx.log = graph, plan, settings.symmetric, log
        return z

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        graph, (weight, alpha, eigenvector, v, z) = ctx.graph, ctx.saved_tensors
        # With Y = (1 - α) Aᵀ Y + grad, this is α Y.
        system = System(weight, alpha, ctx.symmetric, True, eigenvector)
        grad_v, ctx.log.backward = _solve(graph, system, grad, ctx.plan)
        grad_weight = grad_alpha = None
        if z is not None:
            grad_weight, grad_alpha = graph.backend.solve_gradients(graph, system, z, v, grad_v)
        return None, grad_v, grad_weight, grad_alpha, None, None, None


def _solve(graph: SparseGraph, system: System, v: Tensor, plan: Plan) -> tuple[Tensor, SolveStats]:
    report = report_backward
    if not system.transposed:
        report = partial(report_forward, v.detach(), system.weight.detach())
    # The report may come later, and must not keep the autograd graph alive until then.
    return graph.backend.solve(graph, system, v, plan, partial(report, system.alpha.detach(), plan))
