"""The portable solver, which takes all the systems of a batch through each pass together."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.kernels import deferred
from graphgps_ext.kernels.factors import Factors
from graphgps_ext.kernels.portable.iteration import iterative_pass
from graphgps_ext.kernels.portable.matrix import by_node
from graphgps_ext.kernels.portable.routes import Router
from graphgps_ext.kernels.portable.systems import Systems
from graphgps_ext.kernels.rescue import solve_or_rescue
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import (
    KRYLOV_PASSES,
    Method,
    Plan,
    Report,
    SolveStats,
    System,
    resolution,
)

LOOSE_TOLERANCE = 1e-6


class Problem(NamedTuple):
    """M z = b, with b = alpha v in the wide type."""

    systems: Systems
    b: Tensor
    target: Tensor
    least_size: Tensor | float  # A smaller solution is measured as if it had this size.
    scale: Tensor | None  # by which each system was divided

    def measure(self, z: Tensor) -> Estimate:
        r = self.b - self.systems.multiply(z)
        r_norm, size = self.systems.norm(r), self.systems.size(z).clamp(min=self.least_size)
        return Estimate(z, r, r_norm, size, r_norm / size)

    def result(self, z: Tensor, dtype: torch.dtype) -> Tensor:
        return (z if self.scale is None else z * self.systems.spread(self.scale)).to(dtype).detach()


class Estimate(NamedTuple):
    z: Tensor
    r: Tensor
    r_norm: Tensor
    size: Tensor  # NaN if v is not finite
    residual: Tensor


def solve(
    graph: Structure,
    system: System,
    v: Tensor,
    plan: Plan,
    report: Report,
    factors: Factors | None = None,
) -> tuple[Tensor, SolveStats]:
    """Solve, with `factors` if they are given, and try again where that is allowed and needed."""
    router = Router(Systems(graph, system), plan, factors)
    # One pass with factors leaves only rounding, which is far below such a tolerance.
    is_safe = router.factors and plan.tol > LOOSE_TOLERANCE and not plan.for_alpha_gradient
    if is_safe and plan.may_report_late:
        problem, estimate, steps = first_pass(router, v)
        stats = SolveStats(steps, estimate.residual, estimate.residual <= problem.target)
        deferred.post(partial(report_late, report, stats), stats.converged)
        return problem.result(estimate.z, v.dtype), stats
    return solve_or_rescue(partial(attempt, router), graph, system, v, plan, report)


def report_late(report: Report, stats: SolveStats, converged: Tensor) -> None:
    if not converged.all():  # A finite residual is a failure, which takes a step to show.
        report(stats._replace(steps=stats.residual.isfinite().long()))


def attempt(
    first: Router, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    """Solve once. Mostly one pass does it, and the host waits once to hear that."""
    router = first if plan is first.plan else Router(Systems(graph, system), plan)
    problem, estimate, steps = first_pass(router, v)
    z, stats = estimate.z, SolveStats(steps, estimate.residual, estimate.residual <= problem.target)
    if not stats.converged.all():
        z, stats = refine(problem, router, plan, estimate, steps)
        if not stats.converged.all():
            report(stats)
    return problem.result(z, v.dtype), stats


def first_pass(router: Router, v: Tensor) -> tuple[Problem, Estimate, Tensor]:
    systems, plan, (nodes, heads, channels) = router.systems, router.plan, v.shape
    limits = torch.finfo(systems.wide)
    target, scale = plan.residual_target(systems.alpha), None
    least_size: Tensor | float = limits.tiny
    b = by_node(systems.alpha.new_empty(heads * nodes, channels), heads)
    if v.dtype == systems.wide:  # No wider type keeps the squares in range.
        scale = systems.largest(v).clamp(min=limits.tiny)
        v, least_size = (
            torch.div(v, systems.spread(scale), out=b),
            resolution(v.dtype) * systems.alpha / target,
        )
    problem = Problem(systems, torch.mul(v, systems.alpha, out=b), target, least_size, scale)
    route = router.next_route()
    estimate = problem.measure(0 * b if route is None else route.solve(systems, b).to(b.dtype))
    steps = torch.full_like(estimate.size, 0 if route is None else route.steps, dtype=torch.long)
    return problem, estimate, steps


def refine(
    problem: Problem, router: Router, plan: Plan, estimate: Estimate, steps: Tensor
) -> tuple[Tensor, SolveStats]:
    """Make further passes for the systems that need them. The others stay as they are."""
    systems, target = problem.systems, problem.target
    pending, iterative_passes = estimate.residual > target, 0
    while pending.any():
        unit = torch.where(pending, estimate.r_norm, torch.inf)
        r = (estimate.r / systems.spread(unit)).to(systems.system.weight.dtype)
        if route := router.next_route():
            y, useful, steps = route.solve(systems, r), pending, steps + route.steps * pending
            must_gain = True
        else:
            method = plan.method if iterative_passes < KRYLOV_PASSES else Method.POWER
            standing = pending, steps, target, estimate.size / unit
            y, useful, steps = iterative_pass(systems, method, plan, r, *standing)
            must_gain, iterative_passes = method == Method.POWER, iterative_passes + 1
        change = torch.where(systems.spread(useful), y * systems.spread(unit), 0)
        before, estimate = estimate.r_norm, problem.measure(estimate.z + change)
        pending &= (estimate.residual > target) & (steps < plan.max_iter)
        if must_gain:  # Otherwise it has met rounding, or weights that diverge.
            pending &= estimate.r_norm < before

    poison = systems.total(0 * problem.b)  # NaN for a system whose values are not finite
    stats = SolveStats(steps * (poison == 0), estimate.residual, estimate.residual <= target)
    return estimate.z + systems.spread(poison), stats
