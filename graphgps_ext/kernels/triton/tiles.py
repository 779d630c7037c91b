"""The solver's kernel, which decides on the GPU which sweep a tile needs next.

One program solves most tiles from start to end. A large one is shared by a team, whose members
must wait for each other after every sweep. So they do one sweep a launch, and leave their state in
memory. Each member pools the same sums, and so comes to the same decisions.
"""

import torch
import triton
import triton.language as tl

from graphgps_ext.kernels import system
from graphgps_ext.kernels.triton import sweeps
from graphgps_ext.kernels.triton.blocks import Value, head_columns
from graphgps_ext.kernels.triton.sweeps import MAX_NORM, ONE_NORM, SHADOW, TWO_NORM, P, R, T, V

POWER, CG, BICGSTAB = (tl.constexpr(int(method)) for method in system.Method)
KRYLOV_PASSES, AIM = tl.constexpr(system.KRYLOV_PASSES), tl.constexpr(system.AIM)
SETBACK_LIMIT = tl.constexpr(system.SETBACK_LIMIT)
LARGEST_COEFFICIENT = tl.constexpr(system.LARGEST_COEFFICIENT)
RESOLUTION = tl.constexpr(system.resolution(torch.float64))

# BiCGSTAB multiplies and advances twice in a step.
BEGIN, SURVEY, GUESS, START, MULTIPLY, ADVANCE = (tl.constexpr(phase) for phase in range(6))
MULTIPLY_AGAIN, ADVANCE_AGAIN, TURN, KEEP, CHECK, DONE = (tl.constexpr(n) for n in range(6, 12))
STATE = tl.constexpr(10)  # Numbers for each system.
MEMBERS_AT_ONCE = tl.constexpr(32)
# Each form of these that Triton specialised on would cost seconds of compiling.
NUMBERS = (
    *(
        "nodes",
        "edges",
        "heads",
        "channels",
        "all_hubs",
        "most_small",
        "work_alone",
        "work_per_member",
    ),
    *("for_alpha_gradient", "max_iter", "has_mode", "method", "norm", "resume", "launch"),
)


@triton.jit
def coefficient(active: Value, numerator: Value, denominator: Value) -> Value:
    ratio = numerator / denominator
    return tl.where(active & (tl.abs(ratio) <= LARGEST_COEFFICIENT), ratio, 0)


@triton.jit
def residual_target(alpha: Value, tol: Value, for_alpha_gradient: Value) -> Value:
    return tl.maximum(tl.where(for_alpha_gradient != 0, alpha, 1) * alpha * tol, RESOLUTION)


@triton.jit
def size_floor(target: Value) -> Value:
    return RESOLUTION / target


@triton.jit
def is_small(graph: Value, nodes: Value, first_hubs: Value, all_hubs: Value, most: Value) -> Value:
    """Whether `small.py` solves it. Its batch mates have no say."""
    first_hub = tl.load(first_hubs + graph, all_hubs > 0, 0)
    return (nodes <= most) & (first_hub == tl.load(first_hubs + graph + 1, all_hubs > 0, 0))


@triton.jit
def any_of(mask: Value) -> Value:
    return tl.max(mask.to(tl.int32)) > 0


@triton.jit
def pooled(sums: Value, members: Value, by_max: Value, zeros: Value, WIDTH: tl.constexpr) -> Value:
    """A team's three results, from memory [members, 3, WIDTH]."""
    first, second, third = zeros, zeros, zeros
    for low in range(0, members, MEMBERS_AT_ONCE):
        member = low + tl.arange(0, MEMBERS_AT_ONCE)
        places, exists = sums + sweeps.cells(3 * member, WIDTH), (member < members)[:, None]
        first += tl.sum(tl.load(places, exists, 0), 0)
        part = sweeps.combined(tl.load(places + WIDTH, exists, 0), by_max)
        second = tl.where(by_max, tl.maximum(second, part), second + part)
        third += tl.sum(tl.load(places + 2 * WIDTH, exists, 0), 0)
    return first, second, third


@triton.jit(do_not_specialize=NUMBERS)
def solve_tiles(
    offsets: Value, neighbours: Value, weight: Value, hubs: Value, first_hubs: Value, starts: Value,
    v: Value, eigenvector: Value, alphas: Value, budgets: Value,
    z: Value, steps_out: Value, residual_out: Value, converged_out: Value,
    vectors: Value, solution: Value, states: Value, phases: Value, sums: Value,
    nodes: Value, edges: Value, heads: Value, channels: Value,
    all_hubs: Value, most_small: Value, work_alone: Value, work_per_member: Value,
    tol: Value, for_alpha_gradient: Value, max_iter: Value,
    has_mode: Value, method: Value, norm: Value, resume: Value, launch: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """The grid is graphs × spans × the largest team. `solve.py` describes the arguments."""
    graph, span, member = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    first, stop = tl.load(starts + graph).to(tl.int32), tl.load(starts + graph + 1).to(tl.int32)
    first_hub = tl.load(first_hubs + graph, all_hubs > 0, 0).to(tl.int32)
    hub_count = tl.load(first_hubs + graph + 1, all_hubs > 0, 0).to(tl.int32) - first_hub
    # A team's size depends on its own graph alone, so batch mates never change a sum's order.
    amount = stop - first + tl.load(offsets + stop) - tl.load(offsets + first)
    members = tl.where(amount > work_alone, amount // work_per_member, 1)
    members = tl.minimum(members, tl.num_programs(2))
    team = (graph.to(tl.int64) * tl.num_programs(1) + span) * tl.num_programs(2)
    resumed = launch > 0
    phase = tl.load(phases + 2 * (team + member), resumed, BEGIN)
    passes = tl.load(phases + 2 * (team + member) + 1, resumed, 0)
    phase = tl.where(member < members, phase, DONE)
    phase = tl.where(is_small(graph, stop - first, first_hubs, all_hubs, most_small), DONE, phase)

    head, columns, inside = head_columns(span, channels, WIDTH)
    lane, system = tl.arange(0, WIDTH), graph.to(tl.int64) * heads * channels + columns
    size = nodes.to(tl.int64) * WIDTH
    part, given = (first, stop, member, members), (columns, inside, heads * channels)
    matrix = offsets, neighbours, weight + head.to(tl.int64) * edges, hubs + first_hub, hub_count
    work, x = (vectors + span * size * 6, size), solution + span * size
    mode = eigenvector + head, heads, stop * has_mode
    alpha = tl.load(alphas + columns, inside, 1)
    target = residual_target(alpha, tol, for_alpha_gradient)
    budget = tl.load(budgets + system, inside & (lane < resume * WIDTH), 0)
    budget = tl.where(inside & (lane >= resume * WIDTH), max_iter.to(alpha.dtype), budget)
    zeros, nothing = tl.zeros((LANES, WIDTH), alpha.dtype), tl.zeros_like(alpha)

    state = states + (team + member) * STATE * WIDTH + lane
    saved = lane < tl.where(resumed, WIDTH, 0)
    scale, x_size = tl.load(state, saved, 0), tl.load(state + WIDTH, saved, 0)
    previous, at_start = tl.load(state + 2 * WIDTH, saved, 0), tl.load(state + 3 * WIDTH, saved, 0)
    limit, rho = tl.load(state + 4 * WIDTH, saved, 0), tl.load(state + 5 * WIDTH, saved, 0)
    length, omega = tl.load(state + 6 * WIDTH, saved, 0), tl.load(state + 7 * WIDTH, saved, 0)
    status = tl.load(state + 8 * WIDTH, saved, 0)
    active, pending = status > 1, status > 0
    steps = tl.load(state + 9 * WIDTH, saved, 0)

    # Launches alternate between two halves, so that none overwrites what its own members read.
    half = tl.num_programs(0).to(tl.int64) * tl.num_programs(1) * tl.num_programs(2)
    dot, extent, square = pooled(
        sums + (team + (launch + 1) % 2 * half) * 3 * WIDTH,
        tl.where(resumed & (phase != DONE), members, 0),
        (norm == MAX_NORM) | (phase == SURVEY),
        nothing,
        WIDTH,
    )

    goes_on = phase != DONE
    while goes_on:
        now = tl.where(passes < KRYLOV_PASSES, method, POWER)
        r_norm = tl.where(norm == TWO_NORM, tl.sqrt(extent), extent)
        mean_square = tl.where(norm == MAX_NORM, square / (stop - first).to(square.dtype), square)
        y_size = tl.where(norm == ONE_NORM, square, tl.sqrt(mean_square))
        factor, useful = nothing, pending

        # What follows from the last sweep's sums.
        if phase == BEGIN:
            phase += 1
        elif phase == SURVEY:
            scale, previous = extent + 0 * square, nothing + float("inf")
            pending = (scale > 0) & (budget > 0)
            factor = coefficient(square > 0, (1 / alpha - 1) * dot / scale, square)
            phase = tl.where(resume != 0, CHECK, GUESS)
        elif (phase == GUESS) | (phase == KEEP):
            phase = tl.where(phase == GUESS, START, CHECK)
        elif phase == MULTIPLY:
            length = tl.where(now == POWER, active.to(rho.dtype), coefficient(active, rho, dot))
            phase += 1
        elif phase == MULTIPLY_AGAIN:
            omega = coefficient(active, dot, square)
            phase += 1
        elif (phase == TURN) | ((phase == ADVANCE) & (now == BICGSTAB)):
            phase = tl.where(phase == TURN, MULTIPLY, MULTIPLY_AGAIN)
        elif phase == CHECK:
            x_size = tl.maximum(y_size, size_floor(target))
            residual = tl.where(scale > 0, (r_norm + 0 * dot) / x_size, scale)
            pending &= (
                (residual > target) & (budget > steps) & ((now != POWER) | (previous > r_norm))
            )
            if member == 0:
                tl.store(residual_out + system, residual.to(tl.float64), inside)
                tl.store(converged_out + system, residual <= target, inside)
                tl.store(steps_out + system, steps.to(tl.int64), inside)
            previous, passes = r_norm, passes + 1
            phase = tl.where(any_of(pending), START, DONE)
        else:  # A pass has started, or a step has ended.
            cost = tl.where(now == BICGSTAB, 2, 1)
            if phase == START:
                at_start, limit, active = r_norm, r_norm * SETBACK_LIMIT, pending
                steps, omega = steps + pending.to(steps.dtype), nothing
            else:
                steps += tl.where(active, cost, 0)
                limit *= tl.where(cost == 2, (1 - alpha) * (1 - alpha), 1 - alpha)
                ratio = tl.where(now == BICGSTAB, length / omega, 1)
                factor = coefficient(active & (now != POWER), dot * ratio, rho)
            unmet = r_norm > AIM * target * tl.maximum(x_size, y_size)
            active &= unmet & (r_norm <= limit) & (steps + cost <= budget)
            rho, useful = dot, pending & (r_norm <= at_start)
            phase = tl.where(any_of(active), tl.where(phase == START, MULTIPLY, TURN), KEEP)

        again = (phase == MULTIPLY_AGAIN) | (phase == ADVANCE_AGAIN)
        direction = sweeps.vector(work, tl.where(again, R, P))
        image = sweeps.vector(work, tl.where(again, T, V))
        if phase == SURVEY:
            dot, extent, square = sweeps.survey(part, given, v, mode, zeros, LANES)
        elif phase == GUESS:
            sweeps.guess(part, given, work, x, v, scale, mode, factor, LANES, WIDTH)
        elif phase == START:
            dot, extent, square = sweeps.start(
                part, matrix, work, 1 - alpha, norm, zeros, LANES, WIDTH
            )
        elif (phase == MULTIPLY) | (phase == MULTIPLY_AGAIN):
            partner = sweeps.vector(work, tl.where(again, R, tl.where(now == BICGSTAB, SHADOW, P)))
            dot, square = sweeps.multiply(
                part, matrix, direction, image, partner, 1 - alpha, zeros, LANES, WIDTH
            )
        elif (phase == ADVANCE) | (phase == ADVANCE_AGAIN):
            step = tl.where(again, omega, length)
            dot, extent, square = sweeps.advance(
                part, work, direction, image, step, again, norm, zeros, LANES, WIDTH
            )
        elif phase == TURN:
            sweeps.turn(part, work, factor, omega, LANES, WIDTH)
        elif phase == KEEP:
            sweeps.keep(part, work, x, useful, LANES, WIDTH)
        elif phase == CHECK:
            dot, extent, square = sweeps.check(
                part, matrix, given, work, x, v, z, scale, alpha, norm, zeros, LANES, WIDTH
            )
        tl.debug_barrier()
        goes_on = (phase != DONE) & (members == 1)

    tl.debug_barrier()
    tl.store(phases + 2 * (team + member), phase)
    tl.store(phases + 2 * (team + member) + 1, passes)
    if phase != DONE:
        status = pending.to(rho.dtype) + (active & pending).to(rho.dtype)
        kept = scale, x_size, previous, at_start, limit, rho, length, omega, status, steps
        for index in tl.static_range(STATE):
            tl.store(state + index * WIDTH, kept[index])
        own = sums + (team + member + launch % 2 * half) * 3 * WIDTH + lane
        tl.store(own, dot)
        tl.store(own + WIDTH, extent)
        tl.store(own + 2 * WIDTH, square)
