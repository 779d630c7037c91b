"""One step of each iterative method on a tile: one graph and one span of 16 lanes.

The methods solve M y = r with M = I - (1 - alpha) A. Each lane is a system of its own, and an
inactive lane's y and r stay as they are. A step returns the next rho, r's norm and y's size.
"""

from typing import NamedTuple

from graphgps_ext.kernels.cpu.lanes import (
    Lanes,
    Pointer,
    absolute,
    like,
    maximum,
    square_root,
    where,
)
from graphgps_ext.kernels.cpu.team import Team, next_piece, pooled, stages, wait
from graphgps_ext.kernels.jit import helper, inlined
from graphgps_ext.kernels.system import LARGEST_COEFFICIENT, Norm

MAX_NORM, ONE_NORM, TWO_NORM = map(int, Norm)


class Tile(NamedTuple):
    length: int
    team: Team
    low: int  # this thread's first row
    high: int
    watched: Pointer
    late: Pointer  # what a stage holds back
    nodes: Pointer
    offsets: Pointer
    neighbours: Pointer
    weight: Pointer
    lane_weight: Pointer
    several_heads: bool
    damping: Lanes
    norm: int


class Vectors(NamedTuple):
    y: Pointer
    r: Pointer
    p: Pointer
    v: Pointer
    t: Pointer
    shadow: Pointer
    swept: Pointer


@inlined
def weighted_sum(weight: Pointer, neighbours: Pointer, x: Pointer, k: int, stop: int) -> Lanes:
    total = like(x, 0)
    if stop - k >= 16:
        # One running sum would wait on itself; short rows overlap with each other instead.
        second = third = fourth = total
        while k + 4 <= stop:
            total += weight[k] * x[neighbours[k]]
            second += weight[k + 1] * x[neighbours[k + 1]]
            third += weight[k + 2] * x[neighbours[k + 2]]
            fourth += weight[k + 3] * x[neighbours[k + 3]]
            k += 4
        total += second + third + fourth
    while k < stop:
        total += weight[k] * x[neighbours[k]]
        k += 1
    return total


@inlined
def row_product(tile: Tile, x: Pointer, row: int) -> Lanes:
    start, stop = tile.offsets[row], tile.offsets[row + 1]
    if tile.several_heads:
        return weighted_sum(tile.lane_weight, tile.neighbours, x, start, stop)
    return weighted_sum(tile.weight, tile.neighbours, x, start, stop)


@inlined
def overwrite(tile: Tile, swept: Pointer, row: int, value: Lanes) -> None:
    """Write a row, or hold it back until the end of this stage if others of the team read it."""
    if tile.team.size > 1 and tile.watched[row]:
        tile.late[row] = value
    else:
        swept[row] = value


@inlined
def publish(tile: Tile, low: int, high: int, swept: Pointer) -> None:
    if tile.team.size > 1:
        wait(tile.team)
        for i in range(low, high):
            if tile.watched[i]:
                swept[i] = tile.late[i]


@inlined
def team_sum(tile: Tile, total: Lanes) -> Lanes:
    return pooled(tile.team, total, False)


@inlined
def add_to_norm(tile: Tile, total: Lanes, value: Lanes) -> Lanes:
    if tile.norm == MAX_NORM:
        return maximum(total, absolute(value))
    return total + (absolute(value) if tile.norm == ONE_NORM else value * value)


@inlined
def finish_norm(tile: Tile, total: Lanes) -> Lanes:
    total = pooled(tile.team, total, tile.norm == MAX_NORM)
    return square_root(total) if tile.norm == TWO_NORM else total


@inlined
def add_to_size(tile: Tile, total: Lanes, value: Lanes) -> Lanes:
    return total + (absolute(value) if tile.norm == ONE_NORM else value * value)


@inlined
def finish_size(tile: Tile, total: Lanes) -> Lanes:
    total = team_sum(tile, total)
    if tile.norm == ONE_NORM:
        return total
    return square_root(total / tile.length if tile.norm == MAX_NORM else total)


@inlined
def coefficient(active: Lanes, numerator: Lanes, denominator: Lanes) -> Lanes:
    ratio = numerator / denominator
    return where(active & (absolute(ratio) <= LARGEST_COEFFICIENT), ratio, 0)


@helper
def multiply(tile: Tile, x: Pointer, out: Pointer, partner: Pointer) -> tuple[Lanes, Lanes]:
    """Set out = M x, and return out · partner and out · out."""
    wait(tile.team)
    with_partner = with_itself = like(x, 0)
    for i in range(tile.low, tile.high):
        value = x[i] - tile.damping * row_product(tile, x, i)
        out[i] = value
        with_partner += value * partner[i]
        with_itself += value * value
    return team_sum(tile, with_partner), team_sum(tile, with_itself)


@helper
def sweep(
    tile: Tile, x: Pointer, swept: Pointer, out: Pointer, partner: Pointer
) -> tuple[Lanes, Lanes]:
    """Multiply, preconditioned by Gauss-Seidel. `swept` must hold a copy of x, and is spoilt.

    Rows read what earlier rows wrote, which costs nothing and saves about half of the steps.
    """
    with_partner = with_itself = like(x, 0)
    for stage in range(stages(tile.team)):
        low, high = next_piece(tile.team, tile.offsets, tile.length, stage)
        for i in range(low, high):
            spread = tile.damping * row_product(tile, swept, i)
            overwrite(tile, swept, i, spread)
            out[i] = value = x[i] - spread
            with_partner += value * partner[i]
            with_itself += value * value
        publish(tile, low, high, swept)
    return team_sum(tile, with_partner), team_sum(tile, with_itself)


@helper
def start(tile: Tile, vectors: Vectors, preconditioned: bool) -> tuple[Lanes, Lanes, Lanes]:
    """Turn the right-hand side in r into the residual of the guess in y."""
    y, r, p, v, _, shadow, swept = vectors
    for i in range(tile.low, tile.high):
        v[i] = y[i]
    source = v if preconditioned else y
    rho = r_norm = y_size = like(y, 0)
    for stage in range(stages(tile.team)):
        low, high = next_piece(tile.team, tile.offsets, tile.length, stage)
        for i in range(low, high):
            improved = r[i] + tile.damping * row_product(tile, source, i)
            overwrite(tile, v, i, improved)
            r[i] = p[i] = shadow[i] = swept[i] = residual = improved - y[i]
            rho += residual * residual
            r_norm, y_size = add_to_norm(tile, r_norm, residual), add_to_size(tile, y_size, y[i])
        publish(tile, low, high, v)
    return team_sum(tile, rho), finish_norm(tile, r_norm), finish_size(tile, y_size)


@helper
def advance(
    tile: Tile, vectors: Vectors, length: Lanes, direction: Pointer, image: Pointer, dual: Pointer
) -> tuple[Lanes, Lanes, Lanes]:
    """Move y along `direction`, whose product with M is `image`. The next rho is r · dual."""
    y, r = vectors.y, vectors.r
    rho = r_norm = y_size = like(y, 0)
    for i in range(tile.low, tile.high):
        y[i] = solution = y[i] + length * direction[i]
        r[i] = residual = r[i] - length * image[i]
        rho += residual * dual[i]
        r_norm, y_size = add_to_norm(tile, r_norm, residual), add_to_size(tile, y_size, solution)
    return team_sum(tile, rho), finish_norm(tile, r_norm), finish_size(tile, y_size)


@helper
def power_step(tile: Tile, vectors: Vectors, active: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    r, v = vectors.r, vectors.v
    multiply(tile, r, v, r)
    return advance(tile, vectors, where(active, like(r, 1), 0), r, v, r)


@helper
def cg_step(tile: Tile, vectors: Vectors, active: Lanes, rho: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    r, p, v = vectors.r, vectors.p, vectors.v
    curvature, _ = multiply(tile, p, v, p)
    next_rho, r_norm, y_size = advance(tile, vectors, coefficient(active, rho, curvature), p, v, r)
    beta = coefficient(active, next_rho, rho)
    for i in range(tile.low, tile.high):
        p[i] = r[i] + beta * p[i]
    return next_rho, r_norm, y_size


@helper
def bicgstab_step(
    tile: Tile, vectors: Vectors, active: Lanes, rho: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    y, r, p, v, t, shadow, swept = vectors
    length = coefficient(active, rho, sweep(tile, p, swept, v, shadow)[0])
    for i in range(tile.low, tile.high):
        y[i] += length * p[i]
        r[i] = swept[i] = r[i] - length * v[i]
    overlap, square = sweep(tile, r, swept, t, r)
    omega = coefficient(active, overlap, square)
    next_rho, r_norm, y_size = advance(tile, vectors, omega, r, t, shadow)
    beta = coefficient(active, next_rho * length, rho * omega)
    for i in range(tile.low, tile.high):
        p[i] = swept[i] = r[i] + beta * (p[i] - omega * v[i])
    return next_rho, r_norm, y_size
