"""Choosing the way through a pass that a GPU would finish first."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.portable.polynomial import Polynomial, design
from graphgps_ext.kernels.portable.powers import (
    SparsePowers,
    Stack,
    solve_densely,
    sparse_square,
    stacks_of,
)
from graphgps_ext.kernels.portable.systems import Systems
from graphgps_ext.kernels.system import Norm, Plan, resolution

# A GPU does about this much dense arithmetic in the time that launching an operation takes.
FLOPS_PER_LAUNCH = 2e8
LAUNCHES_PER_STACK, LAUNCHES_PER_PASS, LAUNCHES_TO_SQUARE = 10, 40, 20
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


@dataclass(frozen=True)
class Route:
    """A polynomial, applied to dense `stacks` or else by sparse products, in the type `dtype`."""

    polynomial: Polynomial
    stacks: list[Stack] | None
    dtype: torch.dtype

    @property
    def steps(self) -> int:
        return self.polynomial.products if self.stacks is None else self.polynomial.applications

    def solve(self, systems: Systems, r: Tensor) -> Tensor:
        solve, r = self.polynomial.solver(systems.damping, self.dtype), r.to(self.dtype)
        if self.stacks is None:
            pays = self.polynomial.products > 2 * LAUNCHES_TO_SQUARE
            squared = sparse_square(systems, self.dtype) if pays else None
            return solve(SparsePowers(systems.matrices, squared), r)
        return solve_densely(systems, self.stacks, solve, r)


class Router:
    """The polynomials follow from the smallest alpha alone, so batch mates do not change them."""

    def __init__(self, systems: Systems, plan: Plan) -> None:
        self.systems, self.plan, self.spent = systems, plan, 0
        work = systems.graph.num_edges * systems.alpha.numel()
        suits = plan.any_method and systems.alpha.numel() and work <= LARGEST_PRODUCT
        alpha = systems.system.alpha  # The backward solve has the same one.
        self.alpha = derived([alpha], Router, lambda: float(alpha.amin())) if suits else 0.0

    def next_route(self) -> Route | None:
        """None from the pass on for which an iteration with tests on the way is better."""
        if not self.alpha > 0:
            return None
        systems, plan, first = self.systems, self.plan, self.spent == 0
        symmetric, dtype = systems.system.symmetric, systems.system.weight.dtype
        target = max(plan.ideal_target(self.alpha), resolution(systems.wide))
        reduction = MARGINS[systems.system.norm] * target if first else LATER_REDUCTION
        polynomial = design(self.alpha, reduction, symmetric, chebyshev=first or symmetric)
        sparse_dtype = systems.wide if first and target < FINEST_IN_FLOAT32 else dtype
        # Most GPUs multiply dense float64 slowly, so those products take a second pass instead.
        stacks = (
            None if symmetric else self.stacks_if_faster(polynomial, 1 + (sparse_dtype != dtype))
        )
        route = Route(polynomial, stacks, sparse_dtype if stacks is None else dtype)
        self.spent += route.steps
        if self.spent > plan.max_iter * (FIRST_SHARE if first else 1):
            self.alpha = 0.0
            return None
        return route

    def stacks_if_faster(self, polynomial: Polynomial, passes: int) -> list[Stack] | None:
        graph, (heads, channels) = self.systems.graph, self.systems.alpha.shape

        def launches(count: int, size: float) -> float:
            work = polynomial.doublings * size + polynomial.applications * channels
            fixed = polynomial.doublings + polynomial.applications + polynomial.updates
            return (
                LAUNCHES_PER_STACK + fixed + 2 * heads * count * size**2 * work / FLOPS_PER_LAUNCH
            )

        sparse = (polynomial.products + polynomial.updates + LAUNCHES_PER_PASS) / passes
        allowed = sparse - LAUNCHES_PER_PASS
        # Graphs of equal size are the best case, and ruling that out needs no wait.
        if launches(graph.num_graphs, graph.num_nodes / graph.num_graphs) >= allowed:
            return None
        stacks = stacks_of(self.systems)
        if stacks and sum(launches(len(stack.graphs), stack.size) for stack in stacks) < allowed:
            return stacks
        return None
