"""The solver's passes over a *tile*: one graph, one head and a span of its channels.

The methods solve M y = r with M = I - (1 - alpha) A, and each channel is a system of its own. The
programs that share a tile take its blocks in turn, so what a sweep returns covers only one's part.
"""

import triton
import triton.language as tl

from graphgps_ext.kernels.system import Norm
from graphgps_ext.kernels.triton.blocks import UNROLL, Value, at, block_of, both, place_at, row_sums

MAX_NORM, ONE_NORM, TWO_NORM = (tl.constexpr(int(norm)) for norm in Norm)
VECTORS = 6
Y, R, P, V, T, SHADOW = (tl.constexpr(index) for index in range(VECTORS))

# The sweeps take these tuples:
#   part:   the graph's first and last node + 1, this program's number in its team, the team's size
#   matrix: offsets, neighbours, the head's weights in their order, the graph's hubs, their number
#   work:   the tile's columns of the vectors [VECTORS, N, WIDTH], and the size of one vector
#   given:  the offsets of the tile's columns in a node tensor, their mask, and a row's length
#   mode:   the head's dominant eigenvector, its stride, and the node where it ends (0 if unknown)


@triton.jit
def run_of(task: Value, part: Value, LANES: tl.constexpr) -> Value:
    row = part[0] + task * LANES + tl.arange(0, LANES)
    return row, row < part[1]


@triton.jit
def runs_in(part: Value, LANES: tl.constexpr) -> Value:
    return tl.cdiv(part[1] - part[0], LANES)


@triton.jit
def vector(work: Value, index: Value) -> Value:
    return work[0] + work[1] * index


@triton.jit
def cells(row: Value, WIDTH: tl.constexpr) -> Value:
    return at(row, WIDTH, tl.arange(0, WIDTH))


@triton.jit
def mode_at(mode: Value, row: Value) -> Value:
    return tl.load(mode[0] + row.to(tl.int64) * mode[1], row < mode[2], 0)[:, None]


@triton.jit
def block_product(
    task: Value, part: Value, matrix: Value, x: Value, LANES: tl.constexpr, WIDTH: tl.constexpr
) -> Value:
    """A block's rows, which of them to write, and A x in them."""
    offsets, neighbours, weight, hubs, _ = matrix
    row, writes, walk = block_of(task, part[0], part[1], offsets, hubs, LANES)
    total = tl.zeros((LANES, WIDTH), x.dtype.element_ty)
    for step in range(0, walk[3], UNROLL):
        for ahead in tl.static_range(UNROLL):  # Their loads wait side by side.
            place, exists = place_at(walk, step + ahead)
            values = tl.load(
                x + cells(tl.load(neighbours + place, exists, 0), WIDTH), exists[:, None], 0
            )
            total += tl.load(weight + place, exists, 0)[:, None] * values
    return row, writes, row_sums(walk, total)


@triton.jit
def measure(
    norm: Value, rho: Value, r_norm: Value, y_size: Value, r: Value, dual: Value, y: Value
) -> Value:
    """Add a block to r · dual, to r's norm and to y's size."""
    r_term = tl.where(norm == TWO_NORM, r * r, tl.abs(r))
    r_norm = tl.where(norm == MAX_NORM, tl.maximum(r_norm, r_term), r_norm + r_term)
    return rho + r * dual, r_norm, y_size + tl.where(norm == ONE_NORM, tl.abs(y), y * y)


@triton.jit
def combined(tile: Value, by_max: Value) -> Value:
    if by_max:  # noqa: SIM108  An expression would compute both.
        result = tl.max(tile, 0)
    else:
        result = tl.sum(tile, 0)
    return result


@triton.jit
def survey(
    part: Value, given: Value, v: Value, mode: Value, zeros: Value, LANES: tl.constexpr
) -> Value:
    """mode · v, v's largest entry (NaN unless all are finite), and mode · mode."""
    overlap, peak, square = zeros, zeros, zeros
    for task in range(part[2], runs_in(part, LANES), part[3]):
        row, exists = run_of(task, part, LANES)
        value = tl.load(v + at(row, given[2], given[0]), both(exists, given[1]), 0)
        entry = mode_at(mode, row)
        # A maximum would drop a NaN, so the squares carry it.
        overlap, square = overlap + entry * value, square + entry * entry + 0 * value
        peak = tl.maximum(peak, tl.abs(value))
    return tl.sum(overlap, 0), tl.max(peak, 0), tl.sum(square, 0)


@triton.jit
def right_side(row: Value, mask: Value, given: Value, v: Value, scale: Value) -> Value:
    """In float64: v scaled to a largest entry of 1, or else 0."""
    value = tl.load(v + at(row, given[2], given[0]), both(mask, given[1] & (scale > 0)), 0)
    return value.to(tl.float64) * tl.where(scale > 0, 1 / scale.to(tl.float64), 0)[None, :]


@triton.jit
def guess(
    part: Value, given: Value, work: Value, x: Value, v: Value, scale: Value,
    mode: Value, amount: Value, LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """EigenInit: y starts with `amount` of the dominant mode, which iteration would add slowly."""
    for task in range(part[2], runs_in(part, LANES), part[3]):
        row, exists = run_of(task, part, LANES)
        here, mask = cells(row, WIDTH), exists[:, None]
        b = right_side(row, exists, given, v, scale).to(scale.dtype)
        entry = mode_at(mode, row)
        tl.store(vector(work, R) + here, b, mask)
        tl.store(vector(work, Y) + here, b + entry * amount[None, :], mask)
        tl.store(x + here, tl.zeros((LANES, WIDTH), tl.float64), mask)


@triton.jit
def start(
    part: Value, matrix: Value, work: Value, damping: Value, norm: Value, zeros: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> Value:  # fmt: skip
    """Turn the right-hand side in r into the residual of the guess in y."""
    rho, r_norm, y_size = zeros, zeros, zeros
    for task in range(part[2], runs_in(part, LANES) + matrix[4], part[3]):
        row, writes, spread = block_product(task, part, matrix, vector(work, Y), LANES, WIDTH)
        here, mask = cells(row, WIDTH), writes[:, None]
        y = tl.load(vector(work, Y) + here, mask, 0)
        r = tl.load(vector(work, R) + here, mask, 0) - y + damping[None, :] * spread
        r = tl.where(mask, r, 0)
        tl.debug_barrier()
        tl.store(vector(work, R) + here, r, mask)
        tl.store(vector(work, P) + here, r, mask)
        tl.store(vector(work, SHADOW) + here, r, mask)
        rho, r_norm, y_size = measure(norm, rho, r_norm, y_size, r, r, y)
    return tl.sum(rho, 0), combined(r_norm, norm == MAX_NORM), tl.sum(y_size, 0)


@triton.jit
def multiply(
    part: Value, matrix: Value, x: Value, out: Value, partner: Value, damping: Value, zeros: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> Value:  # fmt: skip
    """Set out = M x, and return out · partner and out · out."""
    with_partner, with_itself = zeros, zeros
    for task in range(part[2], runs_in(part, LANES) + matrix[4], part[3]):
        row, writes, spread = block_product(task, part, matrix, x, LANES, WIDTH)
        here, mask = cells(row, WIDTH), writes[:, None]
        value = tl.where(mask, tl.load(x + here, mask, 0) - damping[None, :] * spread, 0)
        with_partner += value * tl.load(partner + here, mask, 0)
        with_itself += value * value
        tl.store(out + here, value, mask)
    return tl.sum(with_partner, 0), tl.sum(with_itself, 0)


@triton.jit
def advance(
    part: Value, work: Value, direction: Value, image: Value, length: Value, has_shadow: Value,
    norm: Value, zeros: Value, LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> Value:  # fmt: skip
    """Move y along `direction`, whose product with M is `image`."""
    rho, r_norm, y_size = zeros, zeros, zeros
    for task in range(part[2], runs_in(part, LANES), part[3]):
        row, exists = run_of(task, part, LANES)
        here, mask, step = cells(row, WIDTH), exists[:, None], length[None, :]
        y = tl.load(vector(work, Y) + here, mask, 0) + step * tl.load(direction + here, mask, 0)
        r = tl.load(vector(work, R) + here, mask, 0) - step * tl.load(image + here, mask, 0)
        dual = r
        if has_shadow:
            dual = tl.load(vector(work, SHADOW) + here, mask, 0)
        tl.debug_barrier()
        tl.store(vector(work, Y) + here, y, mask)
        tl.store(vector(work, R) + here, r, mask)
        rho, r_norm, y_size = measure(norm, rho, r_norm, y_size, r, dual, y)
    return tl.sum(rho, 0), combined(r_norm, norm == MAX_NORM), tl.sum(y_size, 0)


@triton.jit
def turn(
    part: Value, work: Value, beta: Value, omega: Value, LANES: tl.constexpr, WIDTH: tl.constexpr
) -> None:
    """The next direction: p = r + beta (p - omega v)."""
    for task in range(part[2], runs_in(part, LANES), part[3]):
        row, exists = run_of(task, part, LANES)
        here, mask = cells(row, WIDTH), exists[:, None]
        p, v = tl.load(vector(work, P) + here, mask, 0), tl.load(vector(work, V) + here, mask, 0)
        p = tl.load(vector(work, R) + here, mask, 0) + beta[None, :] * (p - omega[None, :] * v)
        tl.debug_barrier()
        tl.store(vector(work, P) + here, p, mask)


@triton.jit
def keep(
    part: Value, work: Value, x: Value, useful: Value, LANES: tl.constexpr, WIDTH: tl.constexpr
) -> None:
    """Add a pass's result to the float64 solution."""
    for task in range(part[2], runs_in(part, LANES), part[3]):
        row, exists = run_of(task, part, LANES)
        here, mask = cells(row, WIDTH), exists[:, None]
        y = tl.where(useful[None, :], tl.load(vector(work, Y) + here, mask, 0), 0)
        total = tl.load(x + here, mask, 0) + y.to(tl.float64)
        tl.debug_barrier()
        tl.store(x + here, total, mask)


@triton.jit
def check(
    part: Value, matrix: Value, given: Value, work: Value, x: Value, v: Value, z: Value,
    scale: Value, alpha: Value, norm: Value, zeros: Value, LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> Value:  # fmt: skip
    """Set r and y to b - M x, computed in float64, and store z = alpha scale x."""
    rho, r_norm, x_size, exact_alpha = zeros, zeros, zeros, alpha.to(tl.float64)[None, :]
    for task in range(part[2], runs_in(part, LANES) + matrix[4], part[3]):
        row, writes, spread = block_product(task, part, matrix, x, LANES, WIDTH)
        here, mask = cells(row, WIDTH), writes[:, None]
        solution = tl.load(x + here, mask, 0)
        exact = right_side(row, writes, given, v, scale) - solution + (1 - exact_alpha) * spread
        r = tl.where(mask, exact, 0).to(zeros.dtype)
        tl.store(vector(work, R) + here, r, mask)
        tl.store(vector(work, Y) + here, r, mask)
        result = solution * exact_alpha * scale.to(tl.float64)[None, :]
        tl.store(z + at(row, given[2], given[0]), result.to(zeros.dtype), both(writes, given[1]))
        rho, r_norm, x_size = measure(norm, rho, r_norm, x_size, r, r, solution.to(zeros.dtype))
    return tl.sum(rho, 0), combined(r_norm, norm == MAX_NORM), tl.sum(x_size, 0)
