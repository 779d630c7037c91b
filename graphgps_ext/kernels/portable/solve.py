"""The portable solver, which steps all the systems of a batch together."""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.portable import methods
from graphgps_ext.kernels.portable.methods import State
from graphgps_ext.kernels.portable.systems import Systems
from graphgps_ext.kernels.system import (
    AIM,
    KRYLOV_PASSES,
    ROUNDING,
    SETBACK_LIMIT,
    Method,
    Plan,
    SolveStats,
    System,
)

# Asking a GPU which systems are active waits for it. Meanwhile, finished ones stand still.
STEPS_BETWEEN_WAITS = 3


class Progress(NamedTuple):
    """Where each system stands within a pass."""

    active: Tensor
    steps_left: Tensor
    limit: Tensor  # the residual at which it gives up
    target: Tensor
    x_size: Tensor  # of what earlier passes found


def solve(graph: SparseGraph, system: System, v: Tensor, plan: Plan) -> tuple[Tensor, SolveStats]:
    """Solve M x = b, where b is v scaled to a largest entry of 1, and return alpha scale x."""
    systems = Systems(graph, system)
    alpha = system.alpha.to(systems.wide)
    scale = (systems.largest(v) + systems.total(0 * v)).to(systems.wide)  # NaN unless finite
    solvable = scale > 0
    r = b = torch.where(systems.spread(solvable), v / systems.spread(scale), 0)
    x, x_size = torch.zeros_like(b), torch.zeros_like(scale)
    r_norm, steps = torch.full_like(scale, torch.inf), torch.zeros_like(scale, dtype=torch.long)
    target = plan.residual_target(alpha).expand_as(scale)
    resolution = ROUNDING * torch.finfo(systems.wide).eps

    pending = solvable
    for passes in itertools.count():
        if not pending.any():
            break
        method = plan.method if passes < KRYLOV_PASSES else Method.POWER
        r = r.to(v.dtype)
        guess = r.clone()
        if passes == 0 and system.eigenvector is not None:
            guess += dominant_mode(systems, system.eigenvector, r)
        state = methods.start(systems, guess, r)
        at_start = systems.norm(state.r)
        steps_left = plan.max_iter - steps - pending.long()
        progress = Progress(pending, steps_left, SETBACK_LIMIT * at_start, target, x_size)
        y, at_end, steps_left = iterate(systems, method, plan.ada_term, state, progress)

        x = x + torch.where(systems.spread(pending & (at_end <= at_start)), y, 0)
        r = b - systems.multiply(x)
        steps, previous = plan.max_iter - steps_left, r_norm
        r_norm, x_size = systems.norm(r), systems.size(x).maximum(resolution / target)
        pending = pending & (r_norm > target * x_size) & (steps_left > 0)
        if method == Method.POWER:
            pending &= r_norm < previous

    residual = torch.where(solvable, r_norm / x_size, scale)
    z = (x * systems.spread(alpha * scale)).to(v.dtype)
    return z, SolveStats(steps, residual, residual <= target)


def dominant_mode(systems: Systems, eigenvector: Tensor, r: Tensor) -> Tensor:
    """EigenInit: what iteration would slowly add to r along the eigenvector."""
    mode = eigenvector[:, :, None]
    overlap, square = systems.dot(mode, r), systems.dot(mode, mode)
    gain = 1 / systems.system.alpha - 1
    return mode * systems.spread(methods.coefficient(square > 0, gain * overlap, square))


def iterate(
    systems: Systems, method: Method, ada_term: bool, state: State, progress: Progress
) -> tuple[Tensor, Tensor, Tensor]:
    """Step until no system is active. Returns y, the norms of r, and the steps left."""
    step, cost = methods.STEPS[method]
    decay = systems.damping**cost
    active, steps_left, limit, target, x_size = progress
    period = 1 if active.is_cpu else STEPS_BETWEEN_WAITS
    for count in itertools.count():
        r_norm = systems.norm(state.r)
        unmet = r_norm > AIM * target * torch.maximum(x_size, systems.size(state.y))
        active = active & (r_norm <= limit) & (steps_left >= cost)
        active = active & (unmet if ada_term else (active & unmet).any())
        if count % period == 0:
            live = active.any(0).cpu()
            heads, channels = live.any(1).nonzero().flatten(), live.any(0).nonzero().flatten()
            if 2 * len(heads) * len(channels) <= live.numel():
                break
        state = step(systems, state, active)
        steps_left, limit = steps_left - cost * active, limit * decay

    if len(heads):
        # At least half the columns are finished: go on without them.
        heads, channels = heads.to(active.device), channels.to(active.device)
        rest = slice(None), heads[:, None], channels
        state.y[rest], r_norm[rest], steps_left[rest] = iterate(
            systems.restricted(heads, channels),
            method,
            ada_term,
            State(*(part[rest] for part in state)),
            Progress(*(part[rest] for part in (active, steps_left, limit, target, x_size))),
        )
    return state.y, r_norm, steps_left
