"""Gaussian elimination in float64 for small graphs, at a cost that does not depend on alpha.

I - (1 - alpha) A is diagonally dominant or positive definite, so it needs no pivoting. On trees and
molecules elimination adds almost no entries, and costs as much as a few sparse products.
"""

from __future__ import annotations

from functools import partial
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
from graphgps_ext.kernels.factors import (
    count_matrices,
    has_alpha_per_head,
    matrix_entries,
    shared_with_backward,
)
from graphgps_ext.kernels.jit import claim, helper, inlined, kernel
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Norm, Plan, SolveStats, System

MAX_NORM, ONE_NORM = int(Norm.MAX), int(Norm.ONE)
MOST_NUMBERS = 2**27  # in all the matrices together: 1 GB


class Matrices(NamedTuple):
    """Eliminated matrices. Each array has a column for each of them."""

    entries: ndarray  # [E], those of -(1 - alpha) A
    numbers: ndarray  # [slots], as elimination leaves them
    inverse_pivots: ndarray  # [N]


class SubstitutionJob(NamedTuple):
    """The operands of a solve with eliminated matrices, each of which counts as a head."""

    graph_offsets: ndarray
    spans: ndarray
    rows: RowArrays
    transposed: int
    norm: int
    v: ndarray
    alpha: ndarray  # float64 [1, H, C]
    z: ndarray
    residual: ndarray


def solve_by_elimination(
    graph: Structure, system: System, v: Tensor, plan: Plan
) -> tuple[Tensor, SolveStats] | None:
    """Solve small graphs directly. Too costly ones count as not converged, or give None if all."""
    ordering = derived([graph.source], plan_elimination, lambda: plan_elimination(graph))
    numbers = count_matrices(system) * (graph.num_edges + 2 * ordering.columns[-1])
    if not (ordering.is_planned.any() and v.numel() and numbers <= MOST_NUMBERS):
        return None
    build, key = partial(eliminated, graph, system, ordering), shared_with_backward(graph, system)
    # A matrix for each channel would take more memory than the rest of a layer.
    matrices = derived(key, Matrices, build) if has_alpha_per_head(system.alpha) else build()
    offsets, alpha = arrays(graph.graph_offsets), system.alpha.double()[None]
    z, residual = empty_like(v), alpha.new_full((graph.num_graphs, *v.shape[1:]), np.inf)
    shape = matrices.entries.shape[1], alpha.numel() // matrices.entries.shape[1]
    tensors = (array.reshape(len(array), *shape) for array in arrays((v, alpha, z, residual)))
    spans, rows = plan_spans(*shape, share=True), arrays(graph.rows(system.transposed))
    job = SubstitutionJob(offsets, spans, rows, int(system.transposed), int(system.norm), *tensors)
    nodes = int(np.diff(offsets)[ordering.is_planned].max())

    def work(counter: ndarray) -> None:
        substitute(counter, ordering, matrices, job, empty_vectors((nodes,), np.float64))

    threads.run_threads(work, threads.thread_count(graph.num_graphs * len(spans)))
    steps = residual.new_zeros(residual.shape).long()
    return z, SolveStats(steps, residual, residual <= plan.residual_target(alpha))


def eliminated(graph: Structure, system: System, ordering: Ordering) -> Matrices:
    entries = arrays(matrix_entries(system))
    numbers = np.zeros((len(entries), 2 * ordering.columns[-1]))
    parts = entries, numbers, np.ones((len(entries), graph.num_nodes))
    structure = arrays(graph.graph_offsets), arrays(graph.incoming), ordering
    count = threads.thread_count(graph.num_graphs * len(entries))
    threads.run_threads(lambda counter: eliminate(counter, *structure, *parts), count)
    return Matrices(*(np.ascontiguousarray(part.T) for part in parts))


@kernel
def eliminate(
    counter: ndarray,
    graph_offsets: ndarray,
    incoming: RowArrays,
    ordering: Ordering,
    entries: ndarray,
    all_numbers: ndarray,
    all_pivots: ndarray,
) -> None:
    (offsets, neighbours, edges), slots, task = incoming, ordering.slots, claim(counter)
    while task < len(ordering.is_planned) * len(entries):
        graph, matrix = divmod(task, len(entries))
        numbers, pivots = all_numbers[matrix], all_pivots[matrix]
        first, update = graph_offsets[graph], ordering.first_update[graph]
        stop = graph_offsets[graph + 1] if ordering.is_planned[graph] else first
        for node in range(first, stop):
            for k in range(offsets[node], offsets[node + 1]):
                if neighbours[k] == node:
                    pivots[node] += entries[matrix, edges[k]]
                else:
                    numbers[ordering.edge_slots[edges[k]]] += entries[matrix, edges[k]]
        for place in range(first, stop):
            node, end = ordering.nodes[place], ordering.columns[place + 1]
            pivots[node] = inverse = 1 / pivots[node]
            for entry in range(ordering.columns[place], end):
                below, beside = numbers[slots[entry]], numbers[opposite(slots[entry])] * inverse
                pivots[ordering.rows[entry]] -= below * beside
                for later in slots[entry + 1 : end]:
                    slot, update = ordering.updates[update], update + 1
                    numbers[slot] -= numbers[later] * beside
                    numbers[opposite(slot)] -= below * inverse * numbers[opposite(later)]
        task = claim(counter)


@inlined
def opposite(slot: int) -> np.uint32:
    return np.uint32(slot ^ 1)


@kernel
def substitute(
    counter: ndarray, ordering: Ordering, matrices: Matrices, job: SubstitutionJob, scratch: ndarray
) -> None:
    spans, x, task = job.spans, lanes_pointer(scratch), claim(counter)
    while task < len(job.residual) * len(spans):
        graph, k = divmod(task, len(spans))
        span = Span(spans[k, 0], spans[k, 1], spans[k, 2], spans[k, 3])
        first, stop = np.int64(job.graph_offsets[graph]), np.int64(job.graph_offsets[graph + 1])
        if ordering.is_planned[graph]:
            alpha = load_span(job.alpha, 0, span)
            for node in range(first, stop):
                x[node - first] = alpha * load_span(job.v, node, span)
            sweep_down_and_up(ordering, matrices, job.transposed, span, first, stop, x)
            residual = store_and_check(matrices.entries, job, span, first, stop, x)
            store_span(job.residual, graph, span, residual)
        task = claim(counter)


@helper
def sweep_down_and_up(
    plan: Ordering, matrices: Matrices, flip: int, span: Span, first: int, stop: int, x: Pointer
) -> None:
    _, numbers, inverse_pivots = matrices
    for place in range(first, stop):
        scaled = x[plan.nodes[place] - first] * spread_heads(
            inverse_pivots, plan.nodes[place], span
        )
        for entry in range(plan.columns[place], plan.columns[place + 1]):
            below = spread_heads(numbers, plan.slots[entry] ^ flip, span)
            x[plan.rows[entry] - first] -= below * scaled
    for place in range(stop - 1, first - 1, -1):
        total = x[plan.nodes[place] - first]
        for entry in range(plan.columns[place], plan.columns[place + 1]):
            beside = spread_heads(numbers, plan.slots[entry] ^ flip ^ 1, span)
            total -= beside * x[plan.rows[entry] - first]
        x[plan.nodes[place] - first] = total * spread_heads(inverse_pivots, plan.nodes[place], span)


@helper
def store_and_check(
    entries: ndarray, job: SubstitutionJob, span: Span, first: int, stop: int, x: Pointer
) -> Lanes:
    """Store the solution, and its true residual over its size, as `Norm` lays down."""
    offsets, neighbours, edges = job.rows
    alpha = load_span(job.alpha, 0, span)
    peak = total = size = like(x, 0)
    for node in range(first, stop):
        own, spread = x[node - first], like(x, 0)
        store_span(job.z, node, span, own)
        for k in range(offsets[node], offsets[node + 1]):
            spread += spread_heads(entries, edges[k], span) * x[neighbours[k] - first]
        gap = absolute(alpha * load_span(job.v, node, span) - own - spread)
        peak = maximum(peak, gap)
        total += gap if job.norm == ONE_NORM else gap * gap
        size += absolute(own) if job.norm == ONE_NORM else own * own
    if job.norm == MAX_NORM:
        total = peak * peak * (stop - first) + 0 * total
    # Only zeros are right without a size. Squares out of range leave the system to iteration.
    ratio = where(peak + size > 0, total / size + 0 * size, total)
    return ratio if job.norm == ONE_NORM else square_root(ratio)
