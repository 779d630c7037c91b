"""The linear systems of personalized PageRank, and the policy by which back ends solve them.

Each graph, head and channel is one system, solved in passes. A pass iterates in the working
precision until its own estimate of the residual is small enough. Its result is added to a float64
solution, whose true residual decides whether the system is done or needs another pass. So neither
float32 rounding nor a drifting Krylov recurrence can fake convergence.

The rules are these. The kernels restate them in their own languages, with the constants below.

- A system is done when its residual, in its `Norm` and over its size, meets `residual_target`.
- A size below `resolution` over that target counts as that much: the rest is rounding.
- A pass ends at `AIM` times the target, at `SETBACK_LIMIT`, or when `max_iter` is spent, and counts
  only if it has lowered the residual.
- Power iteration follows `KRYLOV_PASSES` passes, and ends a system on which it gains nothing.
- A system whose values are not finite takes no steps, and comes out NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import torch
from torch import Tensor

# After this many passes a Krylov method hands over to power iteration, which always converges.
KRYLOV_PASSES = 4
# A pass gives up when its residual is this many times what power iteration guarantees.
SETBACK_LIMIT = 1e3
# A pass aims below the target, to leave room for the drift of its estimate.
AIM = 0.8
# A larger Krylov coefficient is a breakdown, and counts as zero.
LARGEST_COEFFICIENT = 1e12
# A residual below this many epsilons, of the solution or of the largest value, is only rounding.
ROUNDING = 64


def resolution(dtype: torch.dtype) -> float:
    return ROUNDING * torch.finfo(dtype).eps


class Method(IntEnum):
    POWER = 0
    CG = 1
    BICGSTAB = 2


class Norm(IntEnum):
    """A norm in which the matrix does not expand, so that error <= residual / alpha.

    The residual is compared with the solution's size: its norm or, for MAX, its root mean square,
    so that one large entry cannot excuse errors at all the other nodes.
    """

    MAX = 0  # rows sum to at most 1
    ONE = 1  # columns sum to at most 1
    TWO = 2  # symmetric


@dataclass(frozen=True)
class System:
    """Z = (1 - alpha) A Z + alpha V, with A given by `weight`, or its transpose."""

    weight: Tensor  # [E, H]
    alpha: Tensor  # [H, C]
    symmetric: bool
    transposed: bool
    eigenvector: Tensor | None  # [N, H]; None turns EigenInit off

    @property
    def norm(self) -> Norm:
        if self.symmetric:
            return Norm.TWO
        return Norm.ONE if self.transposed else Norm.MAX


@dataclass(frozen=True)
class Plan:
    method: Method
    tol: float
    max_iter: int
    ada_term: bool
    for_alpha_gradient: bool = False
    any_method: bool = False  # A back end may use a method of its own, or factorise.
    retries: bool = False  # The user named no method, so others may follow one that fails.
    direct: bool = False  # Factorise whatever alpha is, if the graphs fill in little.
    may_report_late: bool = False  # A training step should not wait for the verdict.

    def residual_target(self, alpha: Tensor) -> Tensor:
        """Return the relative residual that bounds the error by `tol`, if rounding allows."""
        return self.ideal_target(alpha).clamp(min=resolution(alpha.dtype))

    def ideal_target(self, alpha: Any) -> Any:
        # Differentiating in alpha magnifies the solution's error by up to 1 / alpha.
        return self.tol * (alpha * alpha if self.for_alpha_gradient else alpha)


class SolveStats(NamedTuple):
    """How one solve went. Each field has the shape [graphs, heads, channels]."""

    steps: Tensor
    """Sparse products spent iterating. Checking the residual takes one more per pass."""
    residual: Tensor
    """‖αV - Z + (1-α)AZ‖ over the size of Z. The relative error is at most residual / α."""
    converged: Tensor

    @property
    def failed(self) -> Tensor:
        """The systems that did not converge. Loss scaling makes infinite ones, which pass."""
        return self.steps.masked_fill(self.converged, 0) > 0


# What a solve calls if some of its systems did not converge.
Report = Callable[[SolveStats], None]
