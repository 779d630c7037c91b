"""Telling the user how a solve went."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

from torch import Tensor

from graphgps_ext.errors import InputError
from graphgps_ext.kernels.system import Plan, SolveStats


class ConvergenceWarning(RuntimeWarning):
    """A solve stopped before it met its tolerance.

    Examples:
        >>> import warnings
        >>> warnings.simplefilter("error", ConvergenceWarning)  # Stop a run that misses it.
    """


@dataclass
class SolveLog:
    """Receives the statistics of the latest forward solve, and of its backward solve.

    Args:
        forward: None, or `steps`, `residual` and `converged`, each as [graphs, heads, channels].
        backward: The same for the backward solve.

    Examples:
        >>> edge_index, weight = torch.tensor([[0, 1], [1, 0]]), torch.ones(2)
        >>> z = ppr(torch.randn(2, 8), edge_index, weight, alpha=0.1, log=(log := SolveLog()))
        >>> bool(log.forward.converged.all())
        True
    """

    forward: SolveStats | None = None
    backward: SolveStats | None = None


def report_forward(v: Tensor, weight: Tensor, alpha: Tensor, plan: Plan, stats: SolveStats) -> None:
    for name, tensor in ("values", v), ("edge weights", weight), ("alphas", alpha):
        if not tensor.isfinite().all():
            raise InputError(
                f"PageRank was given NaN or infinite {name}. Check the node and edge features; "
                "if they are finite, training has diverged."
            )
    warn_unconverged("forward", ~stats.converged, stats, alpha, plan)


def report_backward(alpha: Tensor, plan: Plan, stats: SolveStats) -> None:
    if (failed := stats.failed).any():
        warn_unconverged("backward", failed, stats, alpha, plan)


def warn_unconverged(
    direction: str, failed: Tensor, stats: SolveStats, alpha: Tensor, plan: Plan
) -> None:
    worst = (stats.residual / alpha)[failed].max()
    if (stats.steps[failed] >= plan.max_iter).any():
        remedy = f"Raise max_iter (now {plan.max_iter}), tol or alpha."
    else:
        remedy = (
            "More steps would not help. Raise tol or alpha, and check that the weights are "
            "normalised: if symmetric, their spectral norm must be at most 1."
        )
    warnings.warn(
        f"The {direction} PageRank solve did not converge for {int(failed.sum())} of "
        f"{failed.numel()} systems: the error may be {worst:.1e}, and the aim is {plan.tol:.1e}. "
        + remedy,
        ConvergenceWarning,
        stacklevel=2,
    )


def as_one_graph(stats: SolveStats) -> SolveStats:
    """Report the worst of the blocks that were found, for a caller who has named no graphs."""
    if len(stats.steps) == 1:
        return stats
    steps, residual, converged = stats
    return SolveStats(steps.amax(0, True), residual.amax(0, True), converged.all(0, True))
