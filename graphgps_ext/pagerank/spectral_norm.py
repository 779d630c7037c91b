"""Proving that symmetric, non-negative weights have a spectral norm within a limit.

By Schur's test, any positive u with A u ≤ c u and Aᵀ u ≤ c u shows that the norm is at most c.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import torch
from torch import Tensor

from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph, deferred
from graphgps_ext.kernels.system import Method, Plan, System
from graphgps_ext.pagerank.log import ConvergenceWarning

POWER_STEPS = 30


def check_spectral_norm(
    graph: SparseGraph, weight: Tensor, limit: Tensor, eigenvector: Tensor | None
) -> None:
    """Refuse weights whose spectral norm cannot be shown to be within `limit` [H, 1]."""

    def times(u: Tensor, transposed: bool = False) -> Tensor:
        return graph.backend.product(graph, weight, u, transposed)

    proved = torch.zeros_like(limit, dtype=torch.bool)
    for u in candidates(graph, weight, limit, eigenvector):
        largest = torch.maximum(times(u), times(u, transposed=True))
        proved |= ((largest <= limit * u) & (u > 0)).all(0)
        if proved.all():
            return

    # A solve that diverges does so along the dominant eigenvector, which gives a lower bound.
    u = u.abs().nan_to_num(1, 1).clamp(min=torch.finfo(torch.float32).tiny)
    for _ in range(POWER_STEPS):
        u = u / u.amax(0)
        u = u + times(u)
    least = times(u).norm(dim=0) / u.norm(dim=0)
    if (least > limit).any():
        raise InputError(
            f"Symmetric weights must have a spectral norm of at most 1, but theirs is at least "
            f"{least.max():.7g}. Normalise them, for example with gcn_norm, in float32 or better."
        )
    warnings.warn(
        "The spectral norm of these weights could not be shown to be at most 1, so the error may "
        "exceed tol. Pass their eigenvector, or raise alpha.",
        ConvergenceWarning,
        stacklevel=2,
    )


def candidates(
    graph: SparseGraph, weight: Tensor, limit: Tensor, eigenvector: Tensor | None
) -> Iterator[Tensor]:
    """Yield vectors [N, H, 1], the cheap ones first."""
    ones = weight.new_ones(graph.num_nodes, len(limit), 1)
    if eigenvector is not None:
        yield eigenvector.to(weight.dtype).clamp(min=torch.finfo(weight.dtype).tiny)[:, :, None]
    yield ones
    degrees = graph.incoming.offsets.diff().clamp(min=1)
    yield ones * degrees.to(weight.dtype).sqrt()[:, None, None]  # That of gcn_norm.
    # If any vector will do, then the solution of u = A u / c + 1 does, for a c just inside.
    system = System(weight, 1 - 1 / (1 + 0.9 * (limit - 1)), True, False, None)
    plan = Plan(Method.CG, tol=1e-7, max_iter=20_000, ada_term=True)
    u, _ = graph.backend.solve(graph, system, ones, plan, lambda _: None)
    deferred.flush()
    yield u
