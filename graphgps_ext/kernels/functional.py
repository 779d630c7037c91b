"""The back ends' operations, made differentiable."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import ScoreTerms


def working_dtype(*tensors: Tensor) -> torch.dtype:
    """The type that kernels compute in: float32, or float64 if any input is."""
    return torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32


def propagate(graph: SparseGraph, weight: Tensor, x: Tensor) -> Tensor:
    """A x, where A[i, j] is the weight of edge j → i."""
    return _Propagate.apply(graph, weight, x)


def edge_scores(graph: SparseGraph, terms: ScoreTerms) -> Tensor:
    """One score per edge and head, without keeping anything of size edges × channels."""
    return _Scores.apply(graph, *terms)


def normalise(graph: SparseGraph, scores: Tensor, symmetric: bool = False) -> tuple[Tensor, Tensor]:
    """Edge weights from scores, and each node's log-sum-exp L, which is not differentiable.

    The weights are a softmax over incoming edges or, if `symmetric`, exp(s - (L_i + L_j) / 2).
    """
    return _Normalise.apply(graph, scores, symmetric)


class _Propagate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, weight: Tensor, x: Tensor) -> Tensor:
        ctx.graph = graph
        ctx.save_for_backward(weight, x if weight.requires_grad else None)
        return graph.backend.product(graph.incoming, weight, x)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        graph, (weight, x) = ctx.graph, ctx.saved_tensors
        _, needs_weight, needs_x = ctx.needs_input_grad
        grad = grad.contiguous()
        return (
            None,
            graph.backend.scores(graph, ScoreTerms(grad, x)) if needs_weight else None,
            graph.backend.product(graph.outgoing, weight, grad) if needs_x else None,
        )


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, *terms: Tensor) -> Tensor:
        ctx.graph = graph
        ctx.save_for_backward(*terms)
        return graph.backend.scores(graph, ScoreTerms(*terms))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        terms = ScoreTerms(*ctx.saved_tensors)
        return None, *ctx.graph.backend.score_gradients(ctx.graph, terms, grad)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, graph: SparseGraph, scores: Tensor, symmetric: bool
    ) -> tuple[Tensor, Tensor]:
        softmax, log_sum = graph.backend.softmax(graph, scores)
        weight = softmax
        if symmetric:
            # Equal to the formula, but large scores cost it no precision.
            weight = (softmax * softmax.index_select(0, graph.reverse)).sqrt()
        ctx.graph, ctx.symmetric = graph, symmetric
        ctx.save_for_backward(softmax, weight)
        ctx.mark_non_differentiable(log_sum)
        return weight, log_sum

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        graph, (softmax, weight) = ctx.graph, ctx.saved_tensors
        grad_log = grad * weight
        if ctx.symmetric:
            grad_log = (grad_log + grad_log.index_select(0, graph.reverse)) / 2
        return None, graph.backend.softmax_gradient(graph, softmax, grad_log), None
