"""Further attempts at systems that the first has left unsolved, where the method is our choice."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Method, Plan, Report, SolveStats, System

Solution = tuple[Tensor, SolveStats]
Solver = Callable[[Structure, System, Tensor, Plan, Report], Solution]


def solve_or_rescue(
    solve: Solver, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> Solution:
    """Solve, and try the failed systems again. `solve` must report before it returns.

    At a very small alpha, float32 costs a Krylov method its orthogonality, so float64 comes next.
    The last attempt is plain power iteration, so no result is worse than that.
    """
    reports: list[SolveStats] = []
    z, stats = solve(graph, system, v, plan, reports.append)
    krylov = replace(plan, any_method=False, direct=False)
    power = replace(krylov, method=Method.POWER)
    attempts: list[tuple[torch.dtype, Tensor | None, Plan]] = [(v.dtype, None, power)]
    if v.dtype != torch.float64 and not v.is_mps:
        attempts.insert(0, (torch.float64, system.eigenvector, krylov))
    for dtype, eigenvector, next_plan in attempts if reports and plan.retries else ():
        if not (failed := stats.failed).any():
            break
        weight, alpha = system.weight.to(dtype), system.alpha.to(dtype)
        mode = None if eigenvector is None else eigenvector.to(dtype)
        retyped = replace(system, weight=weight, alpha=alpha, eigenvector=mode)
        again = solve(graph, retyped, only(failed, graph, v).to(dtype), next_plan, reports.append)
        z, stats = merged(failed, graph, again, (z, stats))
    if reports and not stats.converged.all():
        report(stats)
    return z, stats


def only(chosen: Tensor, graph: Structure, v: Tensor) -> Tensor:
    """Set the other systems to zero, so that they cost nothing."""
    return torch.where(chosen.index_select(0, graph.graph_of_node), v, 0)


def merged(chosen: Tensor, graph: Structure, new: Solution, old: Solution) -> Solution:
    z = torch.where(chosen.index_select(0, graph.graph_of_node), new[0].to(old[0].dtype), old[0])
    return z, SolveStats(*(torch.where(chosen, *pair) for pair in zip(new[1], old[1])))
