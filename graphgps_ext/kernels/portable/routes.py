"""Choosing the way through a pass that a GPU would finish first: factors or a polynomial."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.factors import (
    LARGEST_FACTORED_ALPHA,
    Factors,
    by_fronts,
    by_library,
    factorise,
    has_alpha_per_head,
)
from graphgps_ext.kernels.portable.polynomial import Polynomial, design
from graphgps_ext.kernels.portable.powers import apply_power, sparse_square
from graphgps_ext.kernels.portable.systems import Systems
from graphgps_ext.kernels.system import Norm, Plan, resolution

LAUNCH_SECONDS, LAUNCHES_TO_SQUARE = 1e-5, 20
PRODUCT_RATE = 1e11  # edges × channels in a second
# A product over more edges × channels outlasts the launches of a Krylov step, which needs fewer.
LARGEST_PRODUCT = 2e8
# The share of max_iter that a first pass may take, since it need not bring progress.
FIRST_SHARE = 1 / 4
# A first pass aims this far below the target, since a second costs more than another step. The
# largest entry of a residual lies further from the solution's typical size than the other norms.
MARGINS = {Norm.MAX: 1 / 40, Norm.ONE: 2 / 3, Norm.TWO: 1 / 3}
LATER_REDUCTION = 1e-3
# A float32 solution has a residual of several epsilons.
FINEST_IN_FLOAT32 = 32 * torch.finfo(torch.float32).eps


class ByFactors(NamedTuple):
    factors: Factors
    steps: int

    def solve(self, systems: Systems, r: Tensor) -> Tensor:
        nodes, heads, channels = r.shape
        by_matrix = r.double().reshape(nodes, self.factors.matrices, -1).transpose(0, 1)
        y = self.factors.solve(by_matrix, systems.system.transposed)
        return y.transpose(0, 1).reshape(nodes, heads, channels)


class ByPolynomial(NamedTuple):
    polynomial: Polynomial
    dtype: torch.dtype

    @property
    def steps(self) -> int:
        return self.polynomial.products

    def solve(self, systems: Systems, r: Tensor) -> Tensor:
        pays = self.steps > 2 * LAUNCHES_TO_SQUARE
        power = partial(apply_power, systems, sparse_square(systems, self.dtype) if pays else None)
        return self.polynomial.solve(power, systems.damping, r.to(self.dtype))


class Router:
    """The polynomials follow from the smallest alpha alone, so batch mates do not change them."""

    def __init__(self, systems: Systems, plan: Plan, factors: Factors | None = None) -> None:
        self.systems, self.plan, self.passes, self.spent = systems, plan, 0, 0
        self.factors = factors or self.worthwhile_factors()

    @cached_property
    def alpha(self) -> float:
        """The smallest alpha, or 0 if the method is not ours to choose. Reading it is a wait."""
        alpha = self.systems.system.alpha  # The backward solve has the same one.
        if not (self.plan.any_method and alpha.numel()):
            return 0
        return derived([alpha], Router, lambda: float(alpha.amin()))

    def worthwhile_factors(self) -> Factors | None:
        graph, system = self.systems.graph, self.systems.system
        if self.plan.direct and (fronts := factorise(by_fronts, graph, system, math.inf)):
            return fronts
        if not (0 < self.alpha < LARGEST_FACTORED_ALPHA and has_alpha_per_head(system.alpha)):
            return None
        products = 2 * self.polynomial(first=True).steps  # forward and backward
        seconds = products * max(LAUNCH_SECONDS, self.work / PRODUCT_RATE)
        fronts = factorise(by_fronts, graph, system, seconds)
        return fronts or factorise(by_library, graph, system, seconds)

    @property
    def work(self) -> int:
        return self.systems.graph.num_edges * self.systems.alpha.numel()

    def polynomial(self, first: bool) -> ByPolynomial:
        system, wide = self.systems.system, self.systems.wide
        target = max(self.plan.ideal_target(self.alpha), resolution(wide))
        reduction = MARGINS[system.norm] * target if first else LATER_REDUCTION
        polynomial = design(self.alpha, reduction, system.symmetric, first or system.symmetric)
        is_fine = first and target < FINEST_IN_FLOAT32
        return ByPolynomial(polynomial, wide if is_fine else system.weight.dtype)

    def next_route(self) -> ByFactors | ByPolynomial | None:
        """Choose the next route, or None once an iteration that tests as it goes is better."""
        first, self.passes = self.passes == 0, self.passes + 1
        if self.factors is not None:
            return ByFactors(self.factors, steps=0 if first else 1)
        if not self.alpha > 0 or self.work > LARGEST_PRODUCT:
            return None
        route = self.polynomial(first)
        self.spent += route.steps
        if self.spent > self.plan.max_iter * (FIRST_SHARE if first else 1):
            self.alpha = 0
            return None
        return route
