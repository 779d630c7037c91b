"""Setting up the solver's kernel, and launching it until every tile is done."""

import itertools

import torch
import triton
from torch import Tensor

from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System
from graphgps_ext.kernels.triton.certificate import certify
from graphgps_ext.kernels.triton.launch import launch
from graphgps_ext.kernels.triton.survey import Facts, hubs_of
from graphgps_ext.kernels.triton.sweeps import VECTORS
from graphgps_ext.kernels.triton.tiles import DONE, STATE, solve_tiles

# In nodes and edges: the most that one program solves alone, and a member's share above that.
WORK_ALONE, WORK_PER_MEMBER = 32_768, 4096
LARGEST_TEAM = 256
LAUNCHES_BETWEEN_WAITS = 30
LANES, WIDTH, WARPS = 64, 8, 4
MOST_STEPS = 2**24  # They are counted in float32.


def solve(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    rows, hubs = graph.rows(system.transposed), hubs_of(graph, system.transposed)
    starts, work = graph.graph_offsets, Facts(*graph.facts).most_work
    first_hubs = torch.searchsorted(hubs, starts) if len(hubs) else starts
    team = min(work // WORK_PER_MEMBER, LARGEST_TEAM) if work > WORK_ALONE else 1
    (nodes, heads, channels), v = v.shape, v.contiguous()
    grid = graph.num_graphs, heads * triton.cdiv(channels, WIDTH), team
    weight = system.weight.T.index_select(1, rows.edges)  # [H, E], in the order of the rows
    has_mode = system.eigenvector is not None
    eigenvector = v if system.eigenvector is None else system.eigenvector.contiguous()
    alpha, z, shape = system.alpha.contiguous(), v.new_empty(v.shape), (grid[0], heads, channels)
    phases = v.new_empty(*grid, 2, dtype=torch.int32)  # and the number of passes
    scratch = (
        v.new_empty(grid[1], VECTORS, nodes, WIDTH),
        v.new_empty(grid[1], nodes, WIDTH, dtype=torch.float64),
        v.new_empty(*grid, STATE.value, WIDTH),
        phases,
        v.new_empty(2, *grid, 3, WIDTH),
    )

    def run(tol: float, budgets: Tensor | None) -> SolveStats:
        """With `budgets`, go on from the solution that is in the scratch memory."""
        types = torch.long, torch.float64, torch.bool
        stats = SolveStats(*(v.new_empty(shape, dtype=dtype) for dtype in types))
        for number in itertools.count() if stats.steps.numel() else ():
            launch(
                *(
                    solve_tiles,
                    grid,
                    rows.offsets,
                    rows.neighbours,
                    weight,
                    hubs,
                    first_hubs,
                    starts,
                ),
                *(v, eigenvector, alpha, v if budgets is None else budgets, z, *stats, *scratch),
                *(nodes, graph.num_edges, heads, channels, len(hubs), WORK_ALONE, WORK_PER_MEMBER),
                *(tol, int(plan.for_alpha_gradient), min(plan.max_iter, MOST_STEPS), int(has_mode)),
                *(int(plan.method), int(system.norm), int(budgets is not None), number),
                LANES=LANES,
                WIDTH=WIDTH,
                num_warps=WARPS,
            )
            waits = (number + 1) % LAUNCHES_BETWEEN_WAITS == 0
            if team == 1 or (waits and (phases[..., 0] == DONE.value).all()):
                break
        return stats

    stats = run(float(plan.tol), None)
    if not plan.ada_term and stats.steps.numel():
        # Tiles are not solved in step, so the quick ones now make up what they would have run.
        rest = (stats.steps.max() - stats.steps).to(v.dtype)
        stats = stats._replace(steps=stats.steps + run(0.0, rest).steps)
    certify(graph, system, v, plan, (z, stats), team, report)
    return z, stats
