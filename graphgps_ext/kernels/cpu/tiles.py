"""The compiled solver. A thread or a team takes a tile from start to end, while it is in cache."""

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray

from graphgps_ext.kernels.cpu import methods
from graphgps_ext.kernels.cpu.lanes import (
    Lanes,
    Pointer,
    absolute,
    any_lane,
    lanes_pointer,
    like,
    maximum,
    pointer,
    where,
)
from graphgps_ext.kernels.cpu.layout import Layout, copy_structure, copy_weights
from graphgps_ext.kernels.cpu.methods import (
    Tile,
    Vectors,
    add_to_norm,
    add_to_size,
    finish_norm,
    finish_size,
    row_product,
    team_sum,
)
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.cpu.spans import Span, load_span, spread_heads, store_span
from graphgps_ext.kernels.cpu.team import Team, pooled, wait
from graphgps_ext.kernels.jit import claim, helper, kernel
from graphgps_ext.kernels.system import AIM, KRYLOV_PASSES, SETBACK_LIMIT, Method, resolution

POWER, CG, BICGSTAB = map(int, Method)
RESOLUTION = resolution(torch.float64)


class SolveJob(NamedTuple):
    graph_offsets: ndarray
    spans: ndarray
    weight: ndarray
    v: ndarray
    eigenvector: ndarray  # empty without EigenInit
    alpha: ndarray  # float64 [1, H, C]
    target: ndarray  # float64 [1, H, C]
    budget: ndarray  # float64 [G, H, C], the steps that each system may take
    method: int
    norm: int
    resume: bool  # start from z instead of zero
    interrupted: ndarray  # [1], a flag that may be set at any time
    z: ndarray
    steps: ndarray
    residual: ndarray


class Scratch(NamedTuple):
    """A team's memory, sized for the largest graph."""

    vectors: ndarray  # [8, N, 16]: the `Vectors`, and the rows that a team holds back
    exact: ndarray  # float64 [2, N, 16]: the right-hand side and the solution
    layout: Layout


@kernel
def solve_tiles(
    counter: ndarray, rows: RowArrays, job: SolveJob, scratch: Scratch, team: Team
) -> None:
    """Solve tiles until none is left. Lone threads share the counter, and team members do not."""
    spans, layout = job.spans, scratch.layout
    task, last_graph, last_weights, low, high = claim(counter), -1, (-1, -1), 0, 0
    while task < len(job.budget) * len(spans) and not is_interrupted(job, team):
        graph, k = divmod(task, len(spans))
        span = Span(spans[k, 0], spans[k, 1], spans[k, 2], spans[k, 3])
        first, stop = job.graph_offsets[graph], job.graph_offsets[graph + 1]
        if graph != last_graph:
            wait(team)
            low, high = copy_structure(rows, first, stop, layout, team)
        if graph != last_graph or (span.head, span.heads) != last_weights:
            copy_weights(rows, low, high, job.weight, span, layout)
        tile = Tile(
            stop - first,
            team,
            low,
            high,
            pointer(layout.watched),
            lanes_pointer(scratch.vectors[7]),
            pointer(layout.nodes),
            pointer(layout.offsets),
            pointer(layout.neighbours),
            pointer(layout.weight),
            lanes_pointer(layout.lane_weight),
            span.heads > 1,
            like(job.v, 1 - load_span(job.alpha, 0, span)),
            job.norm,
        )
        solve_tile(tile, job, scratch, graph, span)
        task, last_graph, last_weights = claim(counter), graph, (span.head, span.heads)


@helper
def is_interrupted(job: SolveJob, team: Team) -> bool:
    """Tell whether a signal has come, so that all members of a team agree."""
    return any_lane(pooled(team, like(job.alpha, job.interrupted[0]), True) > 0)


@helper
def solve_tile(tile: Tile, job: SolveJob, scratch: Scratch, graph: int, span: Span) -> None:
    """Solve M x = b, where b is v scaled to a largest entry of 1, and store z = alpha scale x."""
    work, nodes = scratch.vectors, tile.nodes
    y, r, p = lanes_pointer(work[0]), lanes_pointer(work[1]), lanes_pointer(work[2])
    v, t, shadow = lanes_pointer(work[3]), lanes_pointer(work[4]), lanes_pointer(work[5])
    vectors = Vectors(y, r, p, v, t, shadow, lanes_pointer(work[6]))
    b, x = lanes_pointer(scratch.exact[0]), lanes_pointer(scratch.exact[1])
    alpha, target = load_span(job.alpha, 0, span), load_span(job.target, 0, span)
    budget = load_span(job.budget, graph, span)

    zero = scale = not_finite = like(x, 0)
    for i in range(tile.low, tile.high):
        b[i] = value = like(x, load_span(job.v, nodes[i], span))
        scale, not_finite = maximum(scale, absolute(value)), not_finite + 0 * value
    scale = pooled(tile.team, scale, True) + team_sum(tile, not_finite)
    solvable = scale > 0
    inverse = where(solvable, 1 / scale, 0)
    for i in range(tile.low, tile.high):
        b[i] = where(solvable, b[i] * inverse, 0)
        r[i], x[i] = like(r, b[i]), zero

    steps, r_norm, x_size = zero, zero + np.inf, zero
    if job.resume:
        for i in range(tile.low, tile.high):
            x[i] = load_span(job.z, nodes[i], span) * inverse / alpha
        r_norm, x_size = true_residual(tile, 1 - alpha, b, x, r)

    pending, passes = solvable & (budget > 0), 0
    while any_lane(pending):
        method = job.method if passes < KRYLOV_PASSES else POWER
        for i in range(tile.low, tile.high):
            y[i] = r[i]
        if passes == 0 and len(job.eigenvector):
            add_dominant_mode(tile, job.eigenvector, span, like(y, 1 / alpha - 1), y)
        useful, used = run_pass(job, tile, vectors, method, pending, target, x_size, budget - steps)
        for i in range(tile.low, tile.high):
            x[i] += where(useful, y[i], 0)
        steps, passes, previous = steps + used, passes + 1, r_norm
        r_norm, x_size = true_residual(tile, 1 - alpha, b, x, r)
        x_size = maximum(x_size, RESOLUTION / target)
        pending &= (r_norm > target * x_size) & (budget > steps)
        if method == POWER:
            pending &= previous > r_norm

    for i in range(tile.low, tile.high):
        store_span(job.z, nodes[i], span, alpha * scale * x[i])
    store_span(job.steps, graph, span, steps)
    store_span(job.residual, graph, span, where(solvable, r_norm / x_size, scale))


@helper
def add_dominant_mode(
    tile: Tile, eigenvector: ndarray, span: Span, gain: Lanes, y: Pointer
) -> None:
    """Amplify y's part along the eigenvector at once, as iteration would slowly (EigenInit)."""
    overlap = square = like(y, 0)
    for i in range(tile.low, tile.high):
        entry = spread_heads(eigenvector, tile.nodes[i], span)
        overlap, square = overlap + entry * y[i], square + entry * entry
    overlap, square = team_sum(tile, overlap), team_sum(tile, square)
    amount = methods.coefficient(square > 0, gain * overlap, square)
    for i in range(tile.low, tile.high):
        y[i] += spread_heads(eigenvector, tile.nodes[i], span) * amount


@helper
def run_pass(
    job: SolveJob,
    tile: Tile,
    vectors: Vectors,
    method: int,
    pending: Lanes,
    target: Lanes,
    x_size: Lanes,
    budget: Lanes,
) -> tuple[Lanes, Lanes]:
    """Iterate from the guess in y. Returns the lanes that did not get worse, and their steps."""
    rho, r_norm, y_size = methods.start(tile, vectors, method == BICGSTAB)
    at_start, limit = r_norm, SETBACK_LIMIT * r_norm
    cost = 2 if method == BICGSTAB else 1
    decay = tile.damping * tile.damping if cost == 2 else tile.damping
    active, steps = pending, where(pending, like(budget, 1), 0)
    while True:
        unmet = r_norm > AIM * target * maximum(x_size, y_size)
        active &= unmet & (r_norm <= limit) & (steps + cost <= budget)
        if is_interrupted(job, tile.team):
            return pending, budget
        if not any_lane(active):
            return pending & (r_norm <= at_start), steps
        if method == BICGSTAB:
            rho, r_norm, y_size = methods.bicgstab_step(tile, vectors, active, rho)
        elif method == CG:
            rho, r_norm, y_size = methods.cg_step(tile, vectors, active, rho)
        else:
            rho, r_norm, y_size = methods.power_step(tile, vectors, active)
        steps, limit = where(active, steps + cost, steps), limit * decay


@helper
def true_residual(
    tile: Tile, damping: Lanes, b: Pointer, x: Pointer, r: Pointer
) -> tuple[Lanes, Lanes]:
    """Set r = b - M x, computed in float64, and return r's norm and x's size."""
    wait(tile.team)
    r_norm = x_size = not_finite = like(x, 0)
    for i in range(tile.low, tile.high):
        residual = b[i] - x[i] + damping * row_product(tile, x, i)
        r[i], not_finite = like(r, residual), not_finite + 0 * residual
        r_norm, x_size = add_to_norm(tile, r_norm, residual), add_to_size(tile, x_size, x[i])
    return finish_norm(tile, r_norm) + team_sum(tile, not_finite), finish_size(tile, x_size)
