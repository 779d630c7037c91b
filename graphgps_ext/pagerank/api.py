"""The public function."""

from __future__ import annotations

import warnings

from torch import Tensor

from graphgps_ext.common.compat import uncompiled
from graphgps_ext.kernels import deferred
from graphgps_ext.kernels.functional import working_dtype
from graphgps_ext.pagerank.checks import SPARE, alpha_per_channel, check_shapes
from graphgps_ext.pagerank.log import SolveLog
from graphgps_ext.pagerank.settings import DEFAULT_MAX_ITER, SolverSettings
from graphgps_ext.pagerank.solving import solve_pagerank
from graphgps_ext.tracing import layer_graph

flush = uncompiled(deferred.flush)


def ppr(
    v: Tensor,
    edge_index: Tensor,
    weight: Tensor,
    alpha: float | Tensor,
    *,
    batch: Tensor | None = None,
    symmetric: bool = False,
    eigenvector: Tensor | None = None,
    solver: str = "auto",
    tol: float | None = None,
    max_iter: int = DEFAULT_MAX_ITER,
    eigen_init: bool = True,
    ada_term: bool = True,
    backend: str = "auto",
    log: SolveLog | None = None,
) -> Tensor:
    """Compute personalized PageRank: the Z that solves Z = (1 - α) A Z + α V.

    A[i, j] is the weight of edge j → i. The result is differentiable, any number of times, in
    `v`, `weight` and `alpha`, and the memory kept for that does not grow with the steps.

    Args:
        v: Values, [N, H, C] or [N, C].
        edge_index: Edges, [2, E], from row 0 to row 1. Repeated edges add up.
        weight: [E, H] or [E], non-negative. Those into a node sum to at most 1 or, if
            `symmetric`, A has a spectral norm of at most 1. Rounding may pass that by alpha / 10.
        alpha: The restart probability in (0, 1]: a number, or a tensor [H, C].
        batch: Each node's graph, [N], sorted. Every graph is then solved by itself. Without it,
            so is each run of nodes that no edge leaves.
        symmetric: Declares that A equals its transpose.
        eigenvector: The dominant eigenvector of a symmetric A, [N, H] or [N], for EigenInit.
        solver: "power", "cg" (symmetric only), "bicgstab", or "auto" to leave it to the back end.
            If that misses `tol`, it tries float64 and then power iteration, each up to `max_iter`.
            "direct" factorises graphs that fill in little, at a cost that alpha does not change.
            "auto" does so too where that is faster.
        tol: Bound on the relative error of each graph, head and channel. By default 1e-4, or
            1e-11 in float64.
        max_iter: The most sparse products for one system. Running out gives a
            `ConvergenceWarning`.
        eigen_init: Start from the solution's part along the dominant eigenvector.
        ada_term: Stop each system when it converges, instead of with the slowest.
        backend: "cpu", "portable", "triton", or "auto" for the best on the tensors' device.
        log: A `SolveLog` that receives step counts and residuals.

    Returns:
        Z, with the shape and dtype of `v`. The solve itself runs in float32 or better.

    Examples:
        >>> edge_index, weight = torch.tensor([[0, 1], [1, 0]]), torch.ones(2)
        >>> ppr(torch.tensor([[3.0], [0.0]]), edge_index, weight, alpha=0.5).round(decimals=3)
        tensor([[2.],
                [1.]])
    """
    settings = SolverSettings(symmetric, solver, tol, max_iter, eigen_init, ada_term, SPARE, True)
    graph = layer_graph(edge_index, nodes := v.size(0), batch, find_blocks=True, backend=backend)
    check_shapes(v, weight, eigenvector, graph.num_edges)

    dtype, heads = working_dtype(v, weight), v.size(1) if v.dim() == 3 else 1
    values = v.to(dtype).reshape(nodes, heads, v.size(-1))
    weights = weight.to(dtype).reshape(graph.num_edges, heads)
    if eigenvector is not None:
        eigenvector = eigenvector.detach().to(dtype).reshape(nodes, heads).nan_to_num(0, 0, 0)
        if not symmetric:
            warnings.warn("eigenvector is ignored: it needs symmetric=True.", stacklevel=2)
    alphas = alpha_per_channel(alpha, values)
    z = solve_pagerank(graph, values, weights, alphas, eigenvector, settings, log, weight.dtype)
    if not graph.is_traced:
        flush()  # The checks have waited for the device already.
    return z.contiguous().view(v.shape).to(v.dtype)
