"""Setting up the solver's kernels, and launching them until every system is done."""

import itertools

import torch
import triton
from torch import Tensor

from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System
from graphgps_ext.kernels.triton.certificate import certify
from graphgps_ext.kernels.triton.launch import launch
from graphgps_ext.kernels.triton.small import solve_small
from graphgps_ext.kernels.triton.survey import Facts, hubs_of
from graphgps_ext.kernels.triton.sweeps import VECTORS
from graphgps_ext.kernels.triton.tiles import DONE, STATE, solve_tiles

# A graph without a hub is small up to this many nodes.
MOST_SMALL = 512
SMALL_SHAPE = {"FEW": 128, "NODES": MOST_SMALL, "HELD": 8, "num_warps": 4}
# In nodes and edges: the most that one program solves alone, and a member's share above that.
WORK_ALONE, WORK_PER_MEMBER = 32_768, 4096
LARGEST_TEAM = 256
LAUNCHES_BETWEEN_WAITS = 30
LANES, WIDTH, WARPS = 64, 8, 4
MOST_STEPS = 2**24  # They are counted in float32.


def solve(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    job = Job(graph, system, v.contiguous(), plan)
    if job.stats.steps.numel():
        if job.most_small >= 0:
            job.solve_small_graphs()
        if len(job.hubs) or job.facts.most_nodes > job.most_small:
            job.solve_in_tiles()
    certify(graph, system, job.v, plan, (job.z, job.stats), job.team, report)
    return job.z, job.stats


class Job:
    """What both kernels need. Each fills in `z` and `stats` for its own graphs."""

    def __init__(self, graph: Structure, system: System, v: Tensor, plan: Plan) -> None:
        self.graph, self.system, self.v, self.plan = graph, system, v, plan
        self.rows, self.hubs = graph.rows(system.transposed), hubs_of(graph, system.transposed)
        starts, self.facts = graph.graph_offsets, Facts(*graph.facts)
        self.first_hubs = torch.searchsorted(self.hubs, starts) if len(self.hubs) else starts
        work = self.facts.most_work
        self.team = min(work // WORK_PER_MEMBER, LARGEST_TEAM) if work > WORK_ALONE else 1
        self.most_small = MOST_SMALL if plan.ada_term else -1  # Only a tile can go on later.
        mode = system.eigenvector
        self.given = starts, v, v if mode is None else mode.contiguous(), system.alpha.contiguous()
        self.options = (
            *(int(plan.for_alpha_gradient), min(plan.max_iter, MOST_STEPS)),
            *(int(mode is not None), int(plan.method), int(system.norm)),
        )
        self.z, self.stats = v.new_empty(v.shape), self.new_stats()

    def new_stats(self) -> SolveStats:
        shape = self.graph.num_graphs, *self.v.shape[1:]
        types = torch.long, torch.float64, torch.bool
        return SolveStats(*(self.v.new_empty(shape, dtype=dtype) for dtype in types))

    def solve_small_graphs(self) -> None:
        tensors = *self.rows, self.system.weight, self.first_hubs, *self.given, self.z, *self.stats
        sizes = *self.stats.steps.shape, len(self.hubs), self.most_small
        operands = *tensors, *sizes, float(self.plan.tol), *self.options
        launch(solve_small, (self.stats.steps.numel(),), *operands, **SMALL_SHAPE)

    def solve_in_tiles(self) -> None:
        v, rows, (nodes, heads, channels) = self.v, self.rows, self.v.shape
        grid = self.graph.num_graphs, heads * triton.cdiv(channels, WIDTH), self.team
        weight = self.system.weight.T.index_select(1, rows.edges)  # [H, E], in the rows' order
        matrix = rows.offsets, rows.neighbours, weight, self.hubs, self.first_hubs
        phases = v.new_empty(*grid, 2, dtype=torch.int32)  # and the number of passes
        scratch = (
            v.new_empty(grid[1], VECTORS, nodes, WIDTH),
            v.new_empty(grid[1], nodes, WIDTH, dtype=torch.float64),
            v.new_empty(*grid, STATE.value, WIDTH),
            phases,
            v.new_empty(2, *grid, 3, WIDTH),
        )
        sizes = nodes, self.graph.num_edges, heads, channels, len(self.hubs), self.most_small

        def run(stats: SolveStats, tol: float, budgets: Tensor | None) -> SolveStats:
            """With `budgets`, go on from the solution that is in the scratch memory."""
            operands = (
                *(*matrix, *self.given, v if budgets is None else budgets, self.z, *stats),
                *(*scratch, *sizes, WORK_ALONE, WORK_PER_MEMBER, tol, *self.options),
                int(budgets is not None),
            )
            for number in itertools.count():
                launch(solve_tiles, grid, *operands, number, LANES, WIDTH, num_warps=WARPS)
                waits = (number + 1) % LAUNCHES_BETWEEN_WAITS == 0
                if self.team == 1 or (waits and (phases[..., 0] == DONE.value).all()):
                    break
            return stats

        steps = run(self.stats, float(self.plan.tol), None).steps
        if not self.plan.ada_term:
            # Tiles are not solved in step, so the quick ones now make up what they would have run.
            steps += run(self.new_stats(), 0.0, (steps.max() - steps).to(v.dtype)).steps
