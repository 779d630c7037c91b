"""Setting up the compiled solver and running it on several threads."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from graphgps_ext.kernels.cpu import threads
from graphgps_ext.kernels.cpu.layout import DEGREE_CLASSES, Layout
from graphgps_ext.kernels.cpu.memory import arrays, empty_like, empty_vectors
from graphgps_ext.kernels.cpu.methods import Vectors
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.cpu.spans import plan_spans
from graphgps_ext.kernels.cpu.team import Team
from graphgps_ext.kernels.cpu.tiles import Scratch, SolveJob, solve_tiles
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Plan, SolveStats, System

# Heads that share a vector need 16 weights per edge, which pays only while those stay in cache.
MOST_EDGES_TO_SHARE = 2**16


def solve(
    graph: Structure, system: System, v: Tensor, plan: Plan, interrupted: np.ndarray
) -> tuple[Tensor, SolveStats]:
    rows = arrays(graph.rows(system.transposed))
    graph_offsets = arrays(graph.graph_offsets)
    nodes, edges = int(np.diff(graph_offsets).max()), int(np.diff(rows[0][graph_offsets]).max())
    share = edges <= MOST_EDGES_TO_SHARE

    alpha = system.alpha.double()[None]
    target = plan.residual_target(alpha)
    shape = graph.num_graphs, *v.shape[1:]
    z, steps, residual = empty_like(v), alpha.new_empty(shape), alpha.new_empty(shape)
    job = SolveJob(
        graph_offsets=graph_offsets,
        spans=plan_spans(v.size(1), v.size(2), share),
        weight=arrays(system.weight),
        v=arrays(v),
        eigenvector=arrays(v.new_empty(0, 0) if system.eigenvector is None else system.eigenvector),
        alpha=arrays(alpha),
        target=arrays(target),
        budget=np.full(shape, float(plan.max_iter)),
        method=int(plan.method),
        norm=int(system.norm),
        resume=False,
        interrupted=interrupted,
        z=arrays(z),
        steps=arrays(steps),
        residual=arrays(residual),
    )

    def run(job: SolveJob) -> None:
        allocate = partial(scratch, nodes, edges, share, job.v.dtype)
        tiles = graph.num_graphs * len(job.spans)
        if threads.HAS_OPENMP and not share and tiles < torch.get_num_threads():
            solve_together(rows, job, allocate())
        else:
            alone = Team(0, 1, 0, empty_vectors((0,), np.float64))
            # This thread's heap has warm pages. Those of the others are given back at once.
            spare = [allocate() for _ in range(threads.thread_count(tiles))]
            threads.run_threads(
                lambda counter: solve_tiles(counter, rows, job, spare.pop(), alone), len(spare)
            )

    run(job)
    stats = SolveStats(steps.long(), residual, residual <= target)
    if plan.ada_term or not steps.numel():
        return z, stats

    # Tiles are not solved in step, so the quick ones now make up what they would have run.
    rest = arrays(steps.max() - steps)
    finest = arrays(plan.residual_target(0 * alpha))
    run(job._replace(target=finest, budget=rest, resume=True, residual=np.empty(shape)))
    return z, stats._replace(steps=stats.steps + steps.long())


def solve_together(rows: RowArrays, job: SolveJob, shared: Scratch) -> None:
    """Solve each tile with all threads, for large tiles that are too few to give each one."""
    parts, barrier = (
        empty_vectors((torch.get_num_threads(),), np.float64),
        threads.barrier_address(),
    )

    def work(member: int, size: int) -> None:
        layout = shared.layout._replace(class_starts=shared.layout.class_starts.copy())
        own, counter = shared._replace(layout=layout), np.zeros(1, np.int64)
        solve_tiles(counter, rows, job, own, Team(member, size, barrier, parts))

    threads.run_team(work)


def scratch(nodes: int, edges: int, share: bool, dtype: np.dtype) -> Scratch:
    nodes |= 1  # An odd length keeps the vectors out of each other's cache sets.
    return Scratch(
        vectors=empty_vectors((len(Vectors._fields) + 1, nodes), dtype),
        exact=empty_vectors((2, nodes), np.float64),
        layout=Layout(
            nodes=np.empty(nodes, np.uint32),
            places=np.empty(nodes, np.uint32),
            offsets=np.empty(nodes + 1, np.int64),
            neighbours=np.empty(edges, np.uint32),
            weight=np.empty(edges, dtype),
            lane_weight=empty_vectors((edges if share else 0,), dtype),
            watched=np.empty(nodes, np.uint8),
            class_starts=np.empty(DEGREE_CLASSES + 1, np.uint32),
        ),
    )
