"""The back ends' operations, made differentiable.

A backward pass that is itself differentiated, `torch.func` and a traced graph take `formulas`.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from graphgps_ext.common.compat import in_func_transform, uncompiled
from graphgps_ext.kernels import formulas
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import Backend, ScoreTerms


def working_dtype(*tensors: Tensor) -> torch.dtype:
    """Return the type that kernels compute in: float32, or float64 if any input is."""
    return torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32


def is_first_order() -> bool:
    """Tell whether nothing will differentiate or transform the current backward pass."""
    return not (torch.is_grad_enabled() or in_func_transform())


def takes_formulas(graph: SparseGraph) -> bool:
    return graph.is_traced or in_func_transform()


@uncompiled
def _apply(function: Any, *arguments: Any) -> Any:
    return function.apply(*arguments)


def propagate(graph: SparseGraph, weight: Tensor, x: Tensor) -> Tensor:
    """Return A x, where A[i, j] is the weight of edge j → i."""
    return (formulas.product if takes_formulas(graph) else partial(_apply, _Propagate))(
        graph, weight, x
    )


def edge_scores(graph: SparseGraph, terms: ScoreTerms, projection: Tensor | None = None) -> Tensor:
    """Return one score per edge and head, without keeping anything new of size edges × channels.

    With `projection` [H × C, D], the edge term is given as features [E, D].
    """
    if takes_formulas(graph):
        return formulas.scores(graph, terms, projection)
    return _apply(_Scores, graph, projection, *terms)


def restart_step(graph: SparseGraph, weight: Tensor, x: Tensor, v: Tensor, alpha: Tensor) -> Tensor:
    """Return (1 - α) A x + α v."""
    if takes_formulas(graph):
        return (1 - alpha) * formulas.product(graph, weight, x) + alpha * v
    return _apply(_RestartStep, graph, weight, x, v, alpha)


def message_sums(
    graph: SparseGraph, x: Tensor, edge: Tensor, weight: Tensor | None = None
) -> Tensor:
    """Return Σ weight · ReLU(x_j + edge) over each node's edges j → i. `weight` is [E, 1]."""
    if weight is None and not takes_formulas(graph):
        return _apply(_MessageSums, graph, x, edge)
    messages = formulas.messages(graph, x, edge)
    return formulas.summed(
        messages if weight is None else messages * weight, graph.target, x.size(0)
    )


def normalise(graph: SparseGraph, scores: Tensor, symmetric: bool = False) -> tuple[Tensor, Tensor]:
    """Turn scores into edge weights. Also return each node's log-sum-exp L, without a gradient.

    The weights are a softmax over incoming edges or, if `symmetric`, exp(s - (L_i + L_j) / 2).
    """
    if takes_formulas(graph):
        return formulas.normalise(graph, scores, symmetric)
    return _apply(_Normalise, graph, scores, symmetric)[:2]


def symmetrise(graph: SparseGraph, scores: Tensor) -> Tensor:
    """Return the mean of each edge's score and its opposite's."""
    return (formulas.symmetrise if takes_formulas(graph) else partial(_apply, _Symmetrise))(
        graph, scores
    )


class _Propagate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, weight: Tensor, x: Tensor) -> Tensor:
        ctx.graph = graph
        ctx.save_for_backward(weight, x if weight.requires_grad else None)
        return graph.backend.product(graph, weight, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        graph, (weight, x) = ctx.graph, ctx.saved_tensors
        _, needs_weight, needs_x = ctx.needs_input_grad
        kernels, grad = graph.backend if is_first_order() else formulas, grad.contiguous()
        return (
            None,
            kernels.scores(graph, ScoreTerms(grad, x)) if needs_weight else None,
            kernels.product(graph, weight, grad, transposed=True) if needs_x else None,
        )


class _RestartStep(torch.autograd.Function):
    """`restart_step`, keeping less than `lerp`, which keeps both operands even for a fixed α."""

    @staticmethod
    def forward(
        ctx: Any, graph: SparseGraph, weight: Tensor, x: Tensor, v: Tensor, alpha: Tensor
    ) -> Tensor:
        _, needs_weight, _, _, needs_alpha = ctx.needs_input_grad
        kept = x if needs_weight or needs_alpha else None, v if needs_alpha else None
        ctx.save_for_backward(weight, *kept, alpha)
        ctx.graph = graph
        return graph.backend.restart(graph, weight, x, v, alpha)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        graph, (weight, x, v, alpha) = ctx.graph, ctx.saved_tensors
        if is_first_order():
            return None, *graph.backend.restart_gradients(graph, weight, x, v, alpha, grad)
        spread = formulas.product(graph, weight, grad, transposed=True)
        grad_weight = None if x is None else formulas.weight_gradient(graph, (1 - alpha) * grad, x)
        grad_alpha = None if v is None else (v * grad - x * spread).sum(0)
        return None, grad_weight, (1 - alpha) * spread, alpha * grad, grad_alpha


class _MessageSums(torch.autograd.Function):
    """`message_sums`, keeping no messages."""

    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, x: Tensor, edge: Tensor) -> Tensor:
        ctx.graph = graph
        ctx.save_for_backward(x, edge)
        return graph.backend.message_sums(graph, x, edge)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        kernels = ctx.graph.backend if is_first_order() else formulas
        return None, *kernels.message_gradients(ctx.graph, *ctx.saved_tensors, grad)


class _Scores(torch.autograd.Function):
    """`edge_scores`, which projects the edge features twice, since that beats keeping them."""

    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, projection: Tensor | None, *given: Tensor) -> Tensor:
        ctx.graph, terms = graph, ScoreTerms(*given)
        ctx.save_for_backward(projection, *terms)
        return graph.backend.scores(graph, _projected(graph, terms, projection))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        graph, (projection, *saved) = ctx.graph, ctx.saved_tensors
        terms = ScoreTerms(*saved)
        if not is_first_order():
            return None, *formulas.score_gradients(graph, terms, projection, grad)
        grads = graph.backend.score_gradients(graph, _projected(graph, terms, projection), grad)
        if projection is None or terms.edge is None:
            return None, None, *grads
        flat, grad_features = grads.edge.flatten(1), None
        grad_projection = matmul(flat.T, terms.edge.to(flat.dtype))
        if ctx.needs_input_grad[4]:
            grad_features = _multiply_in_place(graph.backend, flat, projection)
        return None, grad_projection, *grads._replace(edge=grad_features)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Multiply matrices outside autocast, which `out=` keeps away on any device."""
    return torch.mm(left, right, out=left.new_empty(len(left), right.size(1)))


def _projected(graph: SparseGraph, terms: ScoreTerms, projection: Tensor | None) -> ScoreTerms:
    """Return the terms with a projected edge term, in memory of its own."""
    if terms.edge is None:
        return terms
    edge = graph.backend.empty(terms.query, graph.num_edges, *terms.query.shape[1:])
    if projection is None:
        edge.copy_(terms.edge)
    else:
        torch.mm(terms.edge.to(edge.dtype), projection.T, out=edge.flatten(1))
    return terms._replace(edge=edge)


def _multiply_in_place(backend: Backend, tall: Tensor, matrix: Tensor) -> Tensor:
    """Multiply in place if the shapes allow it and the back end prefers memory to launches."""
    if matrix.size(0) != matrix.size(1) or not backend.saves_memory_first:
        return matmul(tall, matrix)
    for rows in tall.split(4096):
        rows.copy_(matmul(rows, matrix))
    return tall


class _Symmetrise(torch.autograd.Function):
    """`symmetrise`, which is its own adjoint. Autograd would scatter, at ten times the cost."""

    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, scores: Tensor) -> Tensor:
        ctx.graph = graph
        return scores.index_select(0, graph.reverse).add_(scores).mul_(0.5)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, symmetrise(ctx.graph, grad)


class _Normalise(torch.autograd.Function):
    """`normalise`. If symmetric, the softmax is a third output, for second derivatives."""

    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, scores: Tensor, symmetric: bool) -> Any:
        softmax, log_sum = graph.backend.softmax(graph, scores)
        weight = softmax
        if symmetric:
            # Equal to the formula, but large scores cost it no precision.
            weight = softmax.index_select(0, graph.reverse).mul_(softmax).sqrt_()
        ctx.graph, ctx.symmetric = graph, symmetric
        ctx.save_for_backward(softmax, weight)
        ctx.mark_non_differentiable(log_sum)
        ctx.set_materialize_grads(False)
        return weight, log_sum, softmax if symmetric else None

    @staticmethod
    def backward(
        ctx: Any, grad: Tensor | None, _: None, grad_softmax: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        graph, (softmax, weight) = ctx.graph, ctx.saved_tensors
        grad_log = torch.zeros_like(weight) if grad is None else grad * weight
        if ctx.symmetric:
            grad_log = symmetrise(graph, grad_log)
        if grad_softmax is not None:
            grad_log = grad_log + grad_softmax * softmax
        kernels = graph.backend if is_first_order() else formulas
        return None, kernels.softmax_gradient(graph, softmax, grad_log), None
