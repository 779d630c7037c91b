"""An independent check of each solve: the float64 residual of the very numbers that it returned.

These kernels share no code with the solver's, and take the weights as the caller gave them. They
have no barrier, no hub and no state, so what could go wrong there is not repeated here.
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
SIZES = "heads", "channels", "norm", "team"


def certify(
    graph: Structure,
    system: System,
    v: Tensor,
    plan: Plan,
    solved: tuple[Tensor, SolveStats],
    team: int,
    report: Report,
) -> None:
    (z, stats), (_, heads, channels) = solved, v.shape
    width = min(triton.next_power_of_2(max(channels, 1)), WIDEST)
    tiles = graph.num_graphs, heads * triton.cdiv(channels, width)
    sums, codes = v.new_empty(*tiles, team, 3, width, dtype=torch.float64), v.new_empty(tiles)
    shared = graph.graph_offsets, system.alpha, sums, heads, channels, int(system.norm), team
    operands = *graph.rows(system.transposed), system.weight, v, z
    launch(residual_sums, (*tiles, team), *shared, *operands, LANES, width)
    # Rounding z to its type leaves a residual of up to one epsilon of its norm.
    slack = 2 * torch.finfo(v.dtype).eps + 4 * resolution(torch.float64)
    launch(judge, tiles, *shared, stats.converged, stats.steps, codes, plan.tol, slack, width)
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
def tile_columns(channels: Value, WIDTH: tl.constexpr) -> Value:
    spans = tl.cdiv(channels, WIDTH)
    head, channel = (
        tl.program_id(1) // spans,
        tl.program_id(1) % spans * WIDTH + tl.arange(0, WIDTH),
    )
    tile = tl.program_id(0).to(tl.int64) * tl.num_programs(1) + tl.program_id(1)
    return tile, head, head * channels + channel, channel < channels


@triton.jit
def gather_norm(norm: Value, so_far: Value, term: Value) -> Value:
    return tl.where(norm == MAX_NORM, tl.maximum(so_far, term), so_far + term)


@triton.jit
def norm_term(norm: Value, x: Value) -> Value:
    """A maximum would drop a NaN."""
    return tl.where(x == x, tl.where(norm == TWO_NORM, x * x, tl.abs(x)), INFINITY)


@triton.jit(do_not_specialize=SIZES)
def residual_sums(
    starts: Value, alphas: Value, sums: Value, heads: Value, channels: Value, norm: Value,
    team: Value, offsets: Value, neighbours: Value, edges: Value, weight: Value, v: Value, z: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """One member's share of the norms of r and z, and of the sum of z's squares."""
    tile, head, columns, inside = tile_columns(channels, WIDTH)
    first, stop = tl.load(starts + tl.program_id(0)), tl.load(starts + tl.program_id(0) + 1)
    alpha = tl.load(alphas + columns, inside, 1).to(tl.float64)[None, :]
    zeros, width = tl.zeros((LANES, WIDTH), tl.float64), heads * channels
    r_norm, z_norm, squares = zeros, zeros, zeros
    for run in range(tl.program_id(2), tl.cdiv(stop - first, LANES).to(tl.int32), team):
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
    out = sums + (tile * team + tl.program_id(2)) * 3 * WIDTH + tl.arange(0, WIDTH)
    tl.store(out, tl.where(norm == MAX_NORM, tl.max(r_norm, 0), tl.sum(r_norm, 0)))
    tl.store(out + WIDTH, tl.where(norm == MAX_NORM, tl.max(z_norm, 0), tl.sum(z_norm, 0)))
    tl.store(out + 2 * WIDTH, tl.sum(squares, 0))


@triton.jit(do_not_specialize=SIZES)
def judge(
    starts: Value, alphas: Value, sums: Value, heads: Value, channels: Value, norm: Value,
    team: Value, converged: Value, steps: Value, codes: Value, tol: Value, slack: Value,
    WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """The worst code among a tile's systems."""
    tile, _, columns, inside = tile_columns(channels, WIDTH)
    zeros = tl.zeros((WIDTH,), tl.float64)
    r_norm, z_norm, squares = zeros, zeros, zeros
    for member in range(team):
        part = sums + (tile * team + member) * 3 * WIDTH + tl.arange(0, WIDTH)
        r_norm = gather_norm(norm, r_norm, tl.load(part))
        z_norm = gather_norm(norm, z_norm, tl.load(part + WIDTH))
        squares += tl.load(part + 2 * WIDTH)
    r_norm = tl.where(norm == TWO_NORM, tl.sqrt(r_norm), r_norm)
    z_norm = tl.where(norm == TWO_NORM, tl.sqrt(z_norm), z_norm)
    nodes = tl.load(starts + tl.program_id(0) + 1) - tl.load(starts + tl.program_id(0))
    count = tl.maximum(nodes, 1).to(tl.float64)
    size = tl.where(norm == MAX_NORM, tl.sqrt(squares / count), z_norm)
    alpha = tl.load(alphas + columns, inside, 1).to(tl.float64)
    bound = 1.01 * alpha * size * tol + z_norm * slack + count * TINY

    system = tl.program_id(0).to(tl.int64) * heads * channels + columns
    claimed = tl.load(converged + system, inside, 1) != 0
    # A solve may decline a system whose values are not finite, if it returns NaN for it.
    declined = (claimed == 0) & (tl.load(steps + system, inside, 1) == 0)
    is_nan, overflowed = squares != squares, squares == INFINITY
    missed = is_nan | ((r_norm > bound) & (overflowed == 0))
    wrong = (claimed & missed) | (declined & (is_nan == 0))
    code = tl.where(wrong, WRONG, tl.where(claimed, FINE, UNCONVERGED))
    tl.store(codes + tile, tl.max(code).to(codes.dtype.element_ty))
