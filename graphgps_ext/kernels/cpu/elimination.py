"""The direct solver: Gaussian elimination in float64, whose cost does not depend on alpha.

I - (1 - alpha) A is diagonally dominant or positive definite, so it needs no pivoting. On trees and
molecules elimination adds almost no entries, and costs as much as a few sparse products.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.cpu import threads
from graphgps_ext.kernels.cpu.lanes import (
    Lanes,
    Pointer,
    absolute,
    lanes_pointer,
    like,
    maximum,
    square_root,
    where,
)
from graphgps_ext.kernels.cpu.memory import arrays, empty_like, empty_vectors
from graphgps_ext.kernels.cpu.ordering import Ordering, plan_elimination
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.cpu.spans import Span, load_span, plan_spans, spread_heads, store_span
from graphgps_ext.kernels.jit import claim, helper, kernel
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Norm, Plan, SolveStats, System

MAX_NORM, ONE_NORM = int(Norm.MAX), int(Norm.ONE)


class EliminationJob(NamedTuple):
    graph_offsets: ndarray
    spans: ndarray
    rows: RowArrays
    transposed: int
    norm: int
    weight: ndarray
    v: ndarray
    alpha: ndarray  # float64 [1, H, C]
    z: ndarray
    residual: ndarray


class Factors(NamedTuple):
    """One graph's systems for one span, by place."""

    diagonal: Pointer
    numbers: Pointer
    x: Pointer


def solve_directly(
    graph: Structure, system: System, v: Tensor, plan: Plan
) -> tuple[Tensor, SolveStats] | None:
    """Graphs that are too costly count as not converged. None if all are."""
    ordering = derived([graph.source], plan_elimination, lambda: plan_elimination(graph))
    if not ordering.is_planned.any():
        return None
    offsets, alpha = arrays(graph.graph_offsets), system.alpha.double()[None]
    z, residual = empty_like(v), alpha.new_full((graph.num_graphs, *v.shape[1:]), np.inf)
    spans = plan_spans(v.size(1), v.size(2), share=True)
    rows, tensors = arrays(graph.rows(system.transposed)), (system.weight, v, alpha, z, residual)
    job = EliminationJob(
        offsets, spans, rows, int(system.transposed), int(system.norm), *arrays(tensors)
    )
    nodes = int(np.diff(offsets)[ordering.is_planned].max())
    entries = int(np.diff(ordering.columns[offsets]).max())

    def work(counter: ndarray) -> None:
        scratch = tuple(empty_vectors((n,), np.float64) for n in (nodes, 2 * entries, nodes))
        eliminate_tiles(counter, ordering, job, scratch)

    threads.run_threads(work, threads.thread_count(graph.num_graphs * len(spans)))
    steps = residual.new_zeros(residual.shape).long()
    return z, SolveStats(steps, residual, residual <= plan.residual_target(alpha))


@kernel
def eliminate_tiles(
    counter: ndarray, ordering: Ordering, job: EliminationJob, scratch: tuple[ndarray, ...]
) -> None:
    factors = Factors(
        lanes_pointer(scratch[0]), lanes_pointer(scratch[1]), lanes_pointer(scratch[2])
    )
    spans, task = job.spans, claim(counter)
    while task < len(job.residual) * len(spans):
        graph, k = divmod(task, len(spans))
        span = Span(spans[k, 0], spans[k, 1], spans[k, 2], spans[k, 3])
        first, stop = np.int64(job.graph_offsets[graph]), np.int64(job.graph_offsets[graph + 1])
        if ordering.is_planned[graph]:
            assemble(ordering, job, span, first, stop, factors)
            sweep_down(ordering, first, stop, ordering.first_update[graph], factors)
            sweep_up(ordering, first, stop, factors)
            residual = store_and_check(ordering, job, span, first, stop, factors.x)
            store_span(job.residual, graph, span, residual)
        task = claim(counter)


@helper
def assemble(
    ordering: Ordering, job: EliminationJob, span: Span, first: int, stop: int, factors: Factors
) -> None:
    (diagonal, numbers, x), (offsets, neighbours, edges) = factors, job.rows
    alpha = load_span(job.alpha, 0, span)
    for slot in range(2 * (ordering.columns[stop] - ordering.columns[first])):
        numbers[slot] = like(x, 0)
    for node in range(first, stop):
        own = like(x, 1)
        for k in range(offsets[node], offsets[node + 1]):
            share = (1 - alpha) * spread_heads(job.weight, edges[k], span)
            if neighbours[k] == node:
                own -= share
            else:
                numbers[ordering.slots[edges[k]] ^ job.transposed] -= share
        place = ordering.places[node]
        diagonal[place], x[place] = own, alpha * load_span(job.v, node, span)


@helper
def sweep_down(ordering: Ordering, first: int, stop: int, update: int, factors: Factors) -> None:
    """Leaves an upper triangular system, with its diagonal inverted."""
    (diagonal, numbers, x), columns = factors, ordering.columns
    base = columns[first]
    for place in range(stop - first):
        diagonal[place] = inverse = 1 / diagonal[place]
        end = columns[first + place + 1] - base
        for entry in range(columns[first + place] - base, end):
            row = ordering.rows[base + entry]
            below, above = numbers[2 * entry] * inverse, numbers[2 * entry + 1]
            diagonal[row] -= below * above
            x[row] -= below * x[place]
            above *= inverse
            for later in range(entry + 1, end):
                slot = 2 * ordering.updates[update]
                numbers[slot] -= numbers[2 * later] * above
                numbers[slot + 1] -= below * numbers[2 * later + 1]
                update += 1


@helper
def sweep_up(ordering: Ordering, first: int, stop: int, factors: Factors) -> None:
    (diagonal, numbers, x), columns = factors, ordering.columns
    for place in range(stop - first - 1, -1, -1):
        total = x[place]
        for entry in range(columns[first + place], columns[first + place + 1]):
            total -= numbers[2 * (entry - columns[first]) + 1] * x[ordering.rows[entry]]
        x[place] = total * diagonal[place]


@helper
def store_and_check(
    ordering: Ordering, job: EliminationJob, span: Span, first: int, stop: int, x: Pointer
) -> Lanes:
    """The true residual over the solution's size, as `Norm` lays down."""
    (offsets, neighbours, edges), places = job.rows, ordering.places
    alpha = load_span(job.alpha, 0, span)
    peak = total = size = like(x, 0)
    for node in range(first, stop):
        own, spread = x[places[node]], like(x, 0)
        store_span(job.z, node, span, own)
        for k in range(offsets[node], offsets[node + 1]):
            spread += spread_heads(job.weight, edges[k], span) * x[places[neighbours[k]]]
        gap = absolute(alpha * load_span(job.v, node, span) - own + (1 - alpha) * spread)
        peak = maximum(peak, gap)
        total += gap if job.norm == ONE_NORM else gap * gap
        size += absolute(own) if job.norm == ONE_NORM else own * own
    if job.norm == MAX_NORM:
        total = peak * peak * (stop - first) + 0 * total
    # Only zeros are right without a size. Squares out of range leave the system to iteration.
    ratio = where(peak + size > 0, total / size + 0 * size, total)
    return ratio if job.norm == ONE_NORM else square_root(ratio)
