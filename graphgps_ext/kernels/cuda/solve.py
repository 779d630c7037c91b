"""Setting up the solver's kernel, and launching it until every tile is done."""

import itertools

import torch
import triton
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.cuda.blocks import hubs_of
from graphgps_ext.kernels.cuda.sweeps import VECTORS
from graphgps_ext.kernels.cuda.tiles import DONE, STATE, solve_tiles
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import Rows
from graphgps_ext.kernels.system import Plan, SolveStats, System

# In nodes and edges: the most that one program solves alone, and a member's share above that.
WORK_ALONE, WORK_PER_MEMBER = 32_768, 4096
LARGEST_TEAM = 256
LAUNCHES_BETWEEN_WAITS = 30
LANES, WIDTH, WARPS, REGISTERS = 64, 8, 4, 128
MOST_STEPS = 2**24  # They are counted in float32.


def solve(graph: SparseGraph, system: System, v: Tensor, plan: Plan) -> tuple[Tensor, SolveStats]:
    rows = graph.outgoing if system.transposed else graph.incoming
    graphs, team = derived([rows.offsets], teams, lambda: teams(graph, rows))
    (nodes, heads, channels), v = v.shape, v.contiguous()
    grid = graph.num_graphs, heads * triton.cdiv(channels, WIDTH), team
    weight = system.weight.T.index_select(1, rows.edges)  # [H, E], in the order of the rows
    has_mode = system.eigenvector is not None
    eigenvector = v if system.eigenvector is None else system.eigenvector.contiguous()
    alpha, z, shape = (
        system.alpha.contiguous(),
        torch.empty_like(v),
        (len(graphs) - 1, *v.shape[1:]),
    )
    phases = v.new_empty(*grid, 2, dtype=torch.int32)  # and the number of passes
    scratch = (
        v.new_empty(grid[1], VECTORS, nodes, WIDTH),
        v.new_empty(grid[1], nodes, WIDTH, dtype=torch.float64),
        v.new_empty(*grid, STATE.value, WIDTH),
        phases,
        v.new_empty(2, *grid, 3, WIDTH),
    )

    def run(target: Tensor, budget: Tensor, resume: bool) -> tuple[Tensor, Tensor]:
        """With `resume`, go on from the solution that is in the scratch memory."""
        steps, residual = v.new_empty(shape, dtype=torch.long), target.new_empty(shape)
        for launch in itertools.count() if steps.numel() else ():
            solve_tiles[grid](
                *(rows.offsets, rows.neighbours, weight, hubs_of(rows), graphs),
                *(v, eigenvector, alpha, target, budget, z, steps, residual, *scratch),
                *(nodes, graph.num_edges, heads, channels),
                *(int(has_mode), int(plan.method), int(system.norm), int(resume), launch),
                LANES=LANES,
                WIDTH=WIDTH,
                num_warps=WARPS,
                maxnreg=REGISTERS,
            )
            waits = (launch + 1) % LAUNCHES_BETWEEN_WAITS == 0
            if team == 1 or (waits and (phases[..., 0] == DONE.value).all()):
                break
        return steps, residual

    target = plan.residual_target(alpha.double())
    steps, residual = run(target, v.new_full(shape, min(plan.max_iter, MOST_STEPS)), resume=False)
    if not plan.ada_term and steps.numel():
        # Tiles are not solved in step, so the quick ones now make up what they would have run.
        rest = (steps.max() - steps).to(v.dtype)
        steps = steps + run(plan.residual_target(0 * target), rest, resume=True)[0]
    return z, SolveStats(steps, residual, residual <= target)


def teams(graph: SparseGraph, rows: Rows) -> tuple[Tensor, int]:
    """Each graph's first node, first hub and team size, and the largest team.

    A team's size depends on its own graph alone, so batch mates never change a sum's order.
    """
    starts = graph.graph_offsets
    work = (starts + rows.offsets[starts]).diff(append=starts[:1])
    members = torch.where(work > WORK_ALONE, work // WORK_PER_MEMBER, 1).clamp(max=LARGEST_TEAM)
    table = torch.stack([starts, torch.searchsorted(hubs_of(rows), starts), members], dim=1)
    return table.int(), int(members.max())
