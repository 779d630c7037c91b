"""The solver for small graphs. A program holds one system in its registers, from start to end."""

import torch
import triton
import triton.language as tl

from graphgps_ext.kernels import system as rules
from graphgps_ext.kernels.triton.blocks import Value

POWER, _, BICGSTAB = (tl.constexpr(int(method)) for method in rules.Method)
MAX_NORM, ONE_NORM, TWO_NORM = (tl.constexpr(int(norm)) for norm in rules.Norm)
KRYLOV_PASSES, AIM = tl.constexpr(rules.KRYLOV_PASSES), tl.constexpr(rules.AIM)
SETBACK_LIMIT = tl.constexpr(rules.SETBACK_LIMIT)
LARGEST_COEFFICIENT = tl.constexpr(rules.LARGEST_COEFFICIENT)
RESOLUTION = tl.constexpr(rules.resolution(torch.float64))
# Each form of these that Triton specialised on would cost seconds of compiling.
NUMBERS = (
    *("graphs", "heads", "channels"),
    *("for_alpha_gradient", "max_iter", "has_mode", "method", "norm"),
)

# The functions take these tuples:
#   edges:  neighbours, edges, the head's weights, their stride, and the graph's first node
#   matrix: `edges`; the columns and weights [HELD × NODES] of each row's first edges; where the
#           rows start, their lengths, and the longest
#   gauge:  the norm, and the number of nodes


@triton.jit
def coefficient(active: Value, numerator: Value, denominator: Value) -> Value:
    ratio = numerator / denominator
    return tl.where(active & (tl.abs(ratio) <= LARGEST_COEFFICIENT), ratio, 0)


@triton.jit
def entries(edges: Value, place: Value, exists: Value) -> Value:
    neighbours, numbers, weight, heads, first = edges
    number = tl.load(numbers + place, exists, 0).to(tl.int64)
    column = tl.load(neighbours + place, exists, first) - first
    return column, tl.load(weight + number * heads, exists, 0)


@triton.jit
def row_bounds(offsets: Value, row: Value, count: Value) -> Value:
    begin = tl.load(offsets + row, row < count, 0)
    return begin, tl.load(offsets + row + 1, row < count, 0) - begin


@triton.jit
def read_matrix(
    offsets: Value, edges: Value, count: Value, NODES: tl.constexpr, HELD: tl.constexpr
) -> Value:
    slot = tl.arange(0, HELD * NODES)
    begin, length = row_bounds(offsets, slot % NODES, count)
    columns, weights = entries(edges, begin + slot // NODES, slot // NODES < length)
    begins, lengths = row_bounds(offsets, tl.arange(0, NODES), count)
    return edges, columns, weights, begins, lengths, tl.max(lengths)


@triton.jit
def times(matrix: Value, damping: Value, x: Value) -> Value:
    """Return (I - damping A) x."""
    edges, columns, weights, begins, lengths, longest = matrix
    HELD: tl.constexpr = columns.shape[0] // x.shape[0]
    spread = tl.sum(tl.reshape(weights * tl.gather(x, columns, 0), (HELD, x.shape[0])), 0)
    for step in range(HELD, longest):
        column, weight = entries(edges, begins + step, step < lengths)
        spread += weight * tl.gather(x, column, 0)
    return x - damping * spread


@triton.jit
def two_sums(first: Value, second: Value) -> Value:
    """Sum two vectors, so that the warps meet once for both."""
    return tl.split(tl.sum(tl.join(first, second), 0))


@triton.jit
def measure(gauge: Value, r: Value, dual: Value, y: Value) -> Value:
    """Return r · dual, r's norm and y's size."""
    norm, count = gauge
    rho, total = two_sums(r * dual, tl.where(norm == ONE_NORM, tl.abs(y), y * y))
    if norm == MAX_NORM:
        extent = tl.max(tl.abs(r), 0)
    else:
        extent = tl.sum(tl.where(norm == TWO_NORM, r * r, tl.abs(r)), 0)
    mean_square = tl.where(norm == MAX_NORM, total / count.to(total.dtype), total)
    # A maximum would drop a NaN.
    r_norm = tl.where(norm == TWO_NORM, tl.sqrt(extent), extent) + 0 * rho
    return rho, r_norm, tl.where(norm == ONE_NORM, total, tl.sqrt(mean_square))


@triton.jit
def run_pass(
    matrix: Value, gauge: Value, damping: Value, method: Value,
    b: Value, y: Value, aim: Value, x_size: Value, budget: Value,
) -> Value:  # fmt: skip
    """Iterate from the guess y. Return what to add to the solution, and the steps spent."""
    r = b - times(matrix, damping, y)
    rho, r_norm, y_size = measure(gauge, r, r, y)
    p, shadow, at_start, limit = r, r, r_norm, r_norm * SETBACK_LIMIT
    steps, cost = tl.full((), 1, tl.int32), tl.where(method == BICGSTAB, 2, 1)
    while (
        (r_norm > aim * tl.maximum(x_size, y_size)) & (r_norm <= limit) & (steps + cost <= budget)
    ):
        image = times(matrix, damping, p)
        partner = tl.where(method == BICGSTAB, shadow, p)
        length = tl.where(method == POWER, 1, coefficient(True, rho, tl.sum(image * partner)))
        y, r = y + length * p, r - length * image
        dual, ratio = r, tl.full((), 1, rho.dtype)
        if method == BICGSTAB:
            again = times(matrix, damping, r)
            overlap, square = two_sums(again * r, again * again)
            omega = coefficient(True, overlap, square)
            y, r, p = y + omega * r, r - omega * again, p - omega * image
            dual, ratio, limit = shadow, length / omega, limit * damping
        before = rho
        rho, r_norm, y_size = measure(gauge, r, dual, y)
        p = r + tl.where(method == POWER, 0, coefficient(True, rho * ratio, before)) * p
        steps, limit = steps + cost, limit * damping
    return tl.where(r_norm <= at_start, y, 0), steps


@triton.jit
def solve_system(
    offsets: Value, edges: Value, count: Value, given: Value, plan: Value, results: Value,
    NODES: tl.constexpr, HELD: tl.constexpr,
) -> None:  # fmt: skip
    v, stride, alpha, eigenvector, has_mode = given
    target, max_iter, method, norm = plan
    z, steps_out, residual_out, converged_out = results
    matrix, gauge = read_matrix(offsets, edges, count, NODES, HELD), (norm, count)
    row = tl.arange(0, NODES).to(tl.int64)
    value = tl.load(v + row * stride, row < count, 0)
    mode = tl.load(eigenvector + row * edges[3], row < count * has_mode, 0)
    overlap, square = two_sums(mode * value, mode * mode + 0 * value)
    scale = tl.max(tl.abs(value)) + 0 * square  # NaN unless all are finite.
    b = value.to(tl.float64) / scale.to(tl.float64)

    r, x = b.to(alpha.dtype), tl.zeros((NODES,), tl.float64)
    y = r + mode * coefficient(square > 0, (1 / alpha - 1) * overlap / scale, square)
    x_size, previous = tl.full((), 0, alpha.dtype), tl.full((), float("inf"), alpha.dtype)
    steps, passes = tl.full((), 0, tl.int32), tl.full((), 0, tl.int32)
    residual, pending = scale, scale > 0
    while pending:
        now = tl.where(passes < KRYLOV_PASSES, method, POWER)
        gain, spent = run_pass(
            matrix, gauge, 1 - alpha, now, r, y, AIM * target, x_size, max_iter - steps
        )
        x += gain.to(tl.float64)
        r = (b - times(matrix, 1 - alpha.to(tl.float64), x)).to(alpha.dtype)
        _, r_norm, x_size = measure(gauge, r, r, x.to(alpha.dtype))
        x_size = tl.maximum(x_size, RESOLUTION / target)
        residual, steps = r_norm / x_size, steps + spent
        pending = (residual > target) & (max_iter > steps) & ((now != POWER) | (previous > r_norm))
        y, previous, passes = r, r_norm, passes + 1

    result = x * alpha.to(tl.float64) * scale.to(tl.float64)
    tl.store(z + row * stride, result.to(alpha.dtype), row < count)
    tl.store(steps_out, steps.to(tl.int64))
    tl.store(residual_out, residual.to(tl.float64))
    tl.store(converged_out, residual <= target)


@triton.jit(do_not_specialize=NUMBERS)
def solve_small(
    offsets: Value, neighbours: Value, numbers: Value, weight: Value, is_small: Value,
    starts: Value, v: Value, eigenvector: Value, alphas: Value,
    z: Value, steps_out: Value, residual_out: Value, converged_out: Value,
    graphs: Value, heads: Value, channels: Value,
    tol: Value, for_alpha_gradient: Value, max_iter: Value,
    has_mode: Value, method: Value, norm: Value,
    FEW: tl.constexpr, NODES: tl.constexpr, HELD: tl.constexpr,
) -> None:  # fmt: skip
    """Solve each system in one program. The first channels, whose alpha is least, start first."""
    graph, column = tl.program_id(0) % graphs, tl.program_id(0) // graphs
    first = tl.load(starts + graph)
    count = (tl.load(starts + graph + 1) - first).to(tl.int32)
    if tl.load(is_small + graph):
        head, width, alpha = column // channels, heads * channels, tl.load(alphas + column)
        place, system = first * width + column, graph.to(tl.int64) * width + column
        edges = neighbours, numbers, weight + head, heads, first.to(tl.int32)
        given = v + place, width, alpha, eigenvector + first * heads + head, has_mode
        target = tl.where(for_alpha_gradient != 0, alpha, 1) * alpha * tol
        plan = tl.maximum(target, RESOLUTION), max_iter, method, norm
        results = z + place, steps_out + system, residual_out + system, converged_out + system
        if FEW and count <= FEW:
            solve_system(offsets + first, edges, count, given, plan, results, FEW, HELD)
        else:
            solve_system(offsets + first, edges, count, given, plan, results, NODES, HELD)
