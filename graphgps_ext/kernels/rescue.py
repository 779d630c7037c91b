"""Further attempts at systems that the first has left unsolved, where the method is our choice."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Method, Plan, Report, SolveStats, System

Solver = Callable[[Structure, System, Tensor, Plan, Report], tuple[Tensor, SolveStats]]


def solve_or_rescue(
    solve: Solver, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    """`solve` must report before it returns.

    At a very small alpha, float32 costs a Krylov method its orthogonality, so float64 comes next.
    The last attempt is plain power iteration, so no result is worse than that.
    """
    reports: list[SolveStats] = []
    z, stats = solve(graph, system, v, plan, reports.append)
    power = replace(plan, method=Method.POWER, any_method=False)
    attempts: list[tuple[torch.dtype, Tensor | None, Plan]] = [(v.dtype, None, power)]
    if v.dtype != torch.float64 and not v.is_mps:
        attempts.insert(0, (torch.float64, system.eigenvector, replace(plan, any_method=False)))
    for dtype, eigenvector, next_plan in attempts if reports and plan.any_method else ():
        if not (failed := stats.failed).any():
            break
        weight, alpha = system.weight.to(dtype), system.alpha.to(dtype)
        mode = None if eigenvector is None else eigenvector.to(dtype)
        retyped = replace(system, weight=weight, alpha=alpha, eigenvector=mode)
        again = partial(solve, graph, retyped, plan=next_plan, report=reports.append)
        z, stats = solve_again(again, graph, v.to(dtype), failed, z, stats)
    if reports and not stats.converged.all():
        report(stats)
    return z, stats


def solve_again(
    solve: Callable[[Tensor], tuple[Tensor, SolveStats]],
    graph: Structure,
    v: Tensor,
    chosen: Tensor,
    z: Tensor,
    stats: SolveStats,
) -> tuple[Tensor, SolveStats]:
    """`z` and `stats`, with the `chosen` systems replaced. The others get zeros, which are free."""
    at_nodes = chosen.index_select(0, graph.graph_of_node)
    new_z, new_stats = solve(torch.where(at_nodes, v, 0))
    merged = (torch.where(chosen, new, old) for new, old in zip(new_stats, stats))
    return torch.where(at_nodes, new_z.to(z.dtype), z), SolveStats(*merged)
