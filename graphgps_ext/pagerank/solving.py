"""The solve for layers: an autograd function, or a custom operator for a traced graph."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from graphgps_ext.common.compat import HAS_OPERATORS, operator
from graphgps_ext.kernels import deferred, formulas
from graphgps_ext.pagerank.checks import check_values
from graphgps_ext.pagerank.implicit import Operator, first_mode, solve_eagerly
from graphgps_ext.pagerank.log import SolveLog
from graphgps_ext.pagerank.settings import SolverSettings
from graphgps_ext.tracing import TracedGraph
from graphgps_ext.tracing.graph import real_graph


def solve_pagerank(
    graph: Any,
    v: Tensor,
    weight: Tensor,
    alpha: Tensor,
    eigenvector: Tensor | None,
    settings: SolverSettings,
    log: SolveLog | None,
    checked_as: torch.dtype | None = None,
) -> Tensor:
    """Do `ppr` for callers that already hold a graph, and tensors of one dtype.

    With `checked_as`, the weights are a user's, of that type, and are checked first. A traced solve
    leaves the `log` as it is.
    """
    if not graph.is_traced:
        check = partial(check_values, graph, settings.symmetric, checked_as) if checked_as else None
        return solve_eagerly(
            graph, v, weight, alpha, eigenvector, settings, log or SolveLog(), check
        )
    return pagerank(
        *(v, weight, alpha, eigenvector, graph.given, graph.batch),
        *(graph.has_added_loops, graph.backend_name, settings.symmetric, settings.solver),
        *(settings.tol, settings.max_iter, settings.eigen_init, settings.ada_term, settings.spare),
        *(checked_as, alpha.requires_grad, False),
    )


@operator(lambda v, *_: v.new_empty(v.shape))
def pagerank(
    v: Tensor,
    weight: Tensor,
    alpha: Tensor,
    eigenvector: Tensor | None,
    edge_index: Tensor,
    batch: Tensor | None,
    self_loops: bool,
    backend: str,
    symmetric: bool,
    solver: str,
    tol: float | None,
    max_iter: int,
    eigen_init: bool,
    ada_term: bool,
    spare: float,
    checked_as: torch.dtype | None,
    learns_alpha: bool,
    transposed: bool,
) -> Tensor:
    """Solve on the edges of a `TracedGraph`. Saved programs hold these arguments, so keep them."""
    graph = real_graph(edge_index, len(v), batch, self_loops, backend)
    settings = SolverSettings(symmetric, solver, tol, max_iter, eigen_init, ada_term, spare, True)
    check = partial(check_values, graph, symmetric, checked_as) if checked_as else None
    plan, mode = settings.plan(v.dtype), first_mode(settings, v, eigenvector)
    solving = Operator(graph, plan, symmetric, SolveLog(), check, transposed, transposed)
    z = solving.solve(v, weight, alpha, mode, needs_alpha=learns_alpha)
    deferred.flush()
    return z.contiguous()


def keep_for_gradients(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:6], output)
    ctx.options = inputs[6:]


def gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    v, weight, alpha, eigenvector, edge_index, batch, z = ctx.saved_tensors
    self_loops, backend, *settings, _, _, transposed = ctx.options
    graph: Any = TracedGraph(edge_index, v.size(0), batch, self_loops, backend)
    adjoint = edge_index, batch, self_loops, backend, *settings, None, False, not transposed
    grad_v = pagerank(grad, weight, alpha, eigenvector, *adjoint)
    grad_weight = formulas.weight_gradient(graph, grad_v * (1 / alpha - 1), z, transposed)
    grad_alpha = None
    if ctx.needs_input_grad[2]:
        grad_alpha = ((v - formulas.product(graph, weight, z, transposed)) * grad_v).sum(0) / alpha
    return grad_v, grad_weight, grad_alpha, *[None] * (3 + len(ctx.options))


if HAS_OPERATORS:
    pagerank.register_autograd(gradients, setup_context=keep_for_gradients)
