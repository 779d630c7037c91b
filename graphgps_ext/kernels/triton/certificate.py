"""An independent check of each solve: the float64 residual of the very numbers that it returned.

This kernel shares no code with the solver's, and reads the numbers back from memory, so what could
go wrong there is not repeated here.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgps_ext.errors import WrongResultError
from graphgps_ext.kernels import deferred, trial
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import Norm, Plan, Report, SolveStats, System, resolution
from graphgps_ext.kernels.triton.blocks import Value
from graphgps_ext.kernels.triton.launch import launch

FINE, UNCONVERGED, WRONG = (tl.constexpr(code) for code in range(3))
MAX_NORM, ONE_NORM, TWO_NORM = (tl.constexpr(int(norm)) for norm in Norm)
INFINITY, TINY = tl.constexpr(float("inf")), tl.constexpr(2 * torch.finfo(torch.float32).tiny)
LANES, WIDEST = 32, 16


def certify(
    graph: Structure,
    is_small: Tensor,
    system: System,
    v: Tensor,
    plan: Plan,
    solved: tuple[Tensor, SolveStats],
    report: Report,
) -> None:
    (z, stats), (_, heads, channels) = solved, v.shape
    width = min(triton.next_power_of_2(max(channels, 1)), WIDEST)
    tiles = graph.num_graphs, heads * triton.cdiv(channels, width)
    codes, rows = v.new_empty(tiles), graph.rows(system.transposed)
    problem = graph.graph_offsets, is_small, *rows, system.weight, system.alpha, v
    # Rounding z to its type leaves a residual of up to one epsilon of its norm.
    slack = 2 * torch.finfo(v.dtype).eps + 4 * resolution(torch.float64)
    numbers = heads, channels, int(system.norm), plan.tol, slack
    launch(judge, tiles, *problem, z, stats.converged, stats.steps, codes, *numbers, LANES, width)
    deferred.post(partial(act_on, system.weight.detach(), partial(report, stats)), codes)


def act_on(weight: Tensor, report: Callable[[], None], verdicts: Tensor) -> None:
    codes = verdicts.numpy()
    if (codes == FINE.value).all():
        return
    if np.isin(codes, (FINE.value, UNCONVERGED.value)).all() or not weight.isfinite().all():
        report()
        return
    trial.withdraw(weight.device, "a PageRank solve failed its independent check")
    raise WrongResultError(
        "A PageRank solve by the 'triton' back end failed its independent check, so the latest "
        "step is wrong. Run again: back end 'auto' now avoids Triton on this kind of GPU. Please "
        "report this, with the output of `graphgps-ext check`."
    )


@triton.jit
def gather_norm(norm: Value, so_far: Value, term: Value) -> Value:
    return tl.where(norm == MAX_NORM, tl.maximum(so_far, term), so_far + term)


@triton.jit
def norm_term(norm: Value, x: Value) -> Value:
    """Return what x adds to a norm, keeping a NaN, which a maximum would drop."""
    return tl.where(x == x, tl.where(norm == TWO_NORM, x * x, tl.abs(x)), INFINITY)


@triton.jit
def whole_norm(norm: Value, lanes: Value) -> Value:
    total = tl.where(norm == MAX_NORM, tl.max(lanes, 0), tl.sum(lanes, 0))
    return tl.where(norm == TWO_NORM, tl.sqrt(total), total)


@triton.jit(do_not_specialize=["heads", "channels", "norm"])
def judge(
    starts: Value, is_small: Value, offsets: Value, neighbours: Value, edges: Value, weight: Value,
    alphas: Value, v: Value, z: Value, converged: Value, steps: Value, codes: Value,
    heads: Value, channels: Value, norm: Value, tol: Value, slack: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Store the worst code among the systems of a graph and a span of one head's channels."""
    graph, spans = tl.program_id(0).to(tl.int64), tl.cdiv(channels, WIDTH)
    head, channel = (
        tl.program_id(1) // spans,
        tl.program_id(1) % spans * WIDTH + tl.arange(0, WIDTH),
    )
    first = tl.load(starts + graph)
    stop = tl.where(tl.load(is_small + graph), tl.load(starts + graph + 1), first)
    columns, inside = head * channels + channel, channel < tl.where(stop > first, channels, 0)
    alpha = tl.load(alphas + columns, inside, 1).to(tl.float64)[None, :]
    zeros, width = tl.zeros((LANES, WIDTH), tl.float64), heads * channels
    r_norm, z_norm, squares = zeros, zeros, zeros
    for run in range(tl.cdiv(stop - first, LANES).to(tl.int32)):
        row = first + run * LANES + tl.arange(0, LANES)
        begin = tl.load(offsets + row, row < stop, 0)
        length = tl.load(offsets + row + 1, row < stop, 0) - begin
        spread = zeros
        for step in range(tl.max(length)):
            exists = step < length
            edge = tl.load(edges + begin + step, exists, 0).to(tl.int64)
            other = tl.load(neighbours + begin + step, exists, 0).to(tl.int64)
            factor = tl.load(weight + edge * heads + head, exists, 0).to(tl.float64)
            there = z + other[:, None] * width + columns[None, :]
            values = tl.load(there, exists[:, None] & inside[None, :], 0)
            spread += factor[:, None] * values.to(tl.float64)
        here, mask = (
            row[:, None] * width + columns[None, :],
            (row < stop)[:, None] & inside[None, :],
        )
        own = tl.load(z + here, mask, 0).to(tl.float64)
        r = alpha * tl.load(v + here, mask, 0).to(tl.float64) - own + (1 - alpha) * spread
        r_norm = gather_norm(norm, r_norm, norm_term(norm, r))
        z_norm = gather_norm(norm, z_norm, norm_term(norm, own))
        squares += own * own

    r_whole, z_whole = whole_norm(norm, r_norm), whole_norm(norm, z_norm)
    square, count = tl.sum(squares, 0), tl.maximum(stop - first, 1).to(tl.float64)
    size = tl.where(norm == MAX_NORM, tl.sqrt(square / count), z_whole)
    bound = 1.01 * tl.sum(alpha, 0) * size * tol + z_whole * slack + count * TINY
    system = graph * width + columns
    claimed = tl.load(converged + system, inside, 1) != 0
    # A solve may decline a system whose values are not finite, if it returns NaN for it.
    declined = (claimed == 0) & (tl.load(steps + system, inside, 1) == 0)
    is_nan, overflowed = square != square, square == INFINITY
    missed = is_nan | ((r_whole > bound) & (overflowed == 0))
    wrong = (claimed & missed) | (declined & (is_nan == 0))
    code = tl.where(wrong, WRONG, tl.where(claimed, FINE, UNCONVERGED))
    tl.store(
        codes + graph * tl.num_programs(1) + tl.program_id(1),
        tl.max(code).to(codes.dtype.element_ty),
    )
