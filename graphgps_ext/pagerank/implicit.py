"""The solve as an autograd function whose backward pass is one more solve."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.interface import ScoreTerms
from graphgps_ext.kernels.system import System
from graphgps_ext.pagerank.log import SolveLog, warn_unconverged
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
    return _PageRank.apply(graph, v, weight, alpha, eigenvector, settings, log)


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
        z, stats = graph.backend.solve(
            graph, system, v, replace(plan, for_alpha_gradient=needs_alpha)
        )
        log.forward, log.backward = stats, None
        if not stats.converged.all():
            for name, tensor in ("values", v), ("edge weights", weight), ("alphas", alpha):
                if not tensor.isfinite().all():
                    raise InputError(
                        f"PageRank was given NaN or infinite {name}. Check the node and edge "
                        "features; if they are finite, training has diverged."
                    )
            warn_unconverged("forward", ~stats.converged, stats, alpha, plan)

        kept = v if needs_alpha else None, z if needs_weight or needs_alpha else None
        ctx.save_for_backward(weight, alpha, eigenvector, *kept)
        ctx.graph, ctx.plan, ctx.symmetric, ctx.log = graph, plan, settings.symmetric, log
        return z

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        graph, (weight, alpha, eigenvector, v, z) = ctx.graph, ctx.saved_tensors
        _, _, needs_weight, needs_alpha, *_ = ctx.needs_input_grad
        # With Y = (1 - α) Aᵀ Y + grad, this is α Y.
        system = System(weight, alpha, ctx.symmetric, True, eigenvector)
        grad_v, stats = graph.backend.solve(graph, system, grad, ctx.plan)
        ctx.log.backward = stats
        # A gradient that arrives infinite passes through as NaN: loss scaling looks for that.
        failed = ~stats.converged & (stats.steps > 0)
        if failed.any():
            warn_unconverged("backward", failed, stats, alpha, ctx.plan)

        grad_weight = grad_alpha = None
        if needs_weight:
            grad_weight = graph.backend.scores(graph, ScoreTerms(grad_v * (1 / alpha - 1), z))
        if needs_alpha:
            spread = graph.backend.product(graph.incoming, weight, z)
            grad_alpha = spread.sub_(v).mul_(grad_v).sum(0) / -alpha
        return None, grad_v, grad_weight, grad_alpha, None, None, None
