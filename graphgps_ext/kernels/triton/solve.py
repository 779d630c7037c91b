"""Solving on Triton: small graphs by its own kernel, and all else as plain torch does.

A large graph fills a GPU with each sparse product, so a kernel of its own would save it little.
"""

import torch
from torch import Tensor

from graphgps_ext.kernels import deferred
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.factors import has_alpha_per_head
from graphgps_ext.kernels.portable import PORTABLE
from graphgps_ext.kernels.rescue import only, solve_or_rescue
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.survey import MOST_SMALL, Facts
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System
from graphgps_ext.kernels.triton.blocks import hubs_of
from graphgps_ext.kernels.triton.certificate import certify
from graphgps_ext.kernels.triton.launch import launch
from graphgps_ext.kernels.triton.small import solve_small

SHAPE = {"FEW": 128, "NODES": MOST_SMALL, "HELD": 8, "num_warps": 4}
MOST_STEPS = 2**31 - 3


def solve(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    is_one_large = graph.num_graphs == 1 and Facts(*graph.facts).kind != "small graphs"
    if is_one_large or not plan.ada_term or (plan.direct and has_alpha_per_head(system.alpha)):
        return PORTABLE.solve(graph, system, v, plan, report)
    if plan.may_report_late:
        return attempt(graph, system, v, plan, report)
    return solve_or_rescue(attempt_and_wait, graph, system, v, plan, report)


def attempt_and_wait(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    solution = attempt(graph, system, v, plan, report)
    deferred.flush()
    return solution


def attempt(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    v, is_small = v.contiguous(), small_graphs(graph, system.transposed)
    if Facts(*graph.facts).kind == "small graphs":
        shape, types = (graph.num_graphs, *v.shape[1:]), (torch.long, torch.float64, torch.bool)
        z, stats = v.new_empty(v.shape), [v.new_empty(shape, dtype=dtype) for dtype in types]
    else:
        large = only(~is_small[:, None, None], graph, v)
        z, found = PORTABLE.solve(graph, system, large, plan, report)
        z, stats = z.contiguous(), [part.contiguous() for part in found]
    mode = system.eigenvector
    operands = (
        *(*graph.rows(system.transposed), system.weight, is_small, graph.graph_offsets),
        *(v, v if mode is None else mode, system.alpha, z, *stats, *stats[0].shape),
        *(float(plan.tol), int(plan.for_alpha_gradient), min(plan.max_iter, MOST_STEPS)),
        *(int(mode is not None), int(plan.method), int(system.norm)),
    )
    launch(solve_small, (stats[0].numel(),), *operands, **SHAPE)
    certify(graph, is_small, system, v, plan, (z, SolveStats(*stats)), report)
    return z, SolveStats(*stats)


def small_graphs(graph: Structure, transposed: bool) -> Tensor:
    """Tell for each graph whether the kernel solves it. Its batch mates have no say."""

    def find() -> Tensor:
        is_small, hubs = graph.node_counts <= MOST_SMALL, hubs_of(graph, transposed)
        return is_small.index_fill_(0, graph.graph_of_node[hubs], False) if len(hubs) else is_small

    return derived([graph.source], (small_graphs, transposed), find)
