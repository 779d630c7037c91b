"""A pass of an iterative method, which stops each system by its own residual."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_ext.kernels.portable import methods
from graphgps_ext.kernels.portable.methods import State
from graphgps_ext.kernels.portable.systems import Systems
from graphgps_ext.kernels.system import AIM, SETBACK_LIMIT, Method, Plan

# A test costs twenty operations and a wait for the device.
PRODUCTS_BETWEEN_TESTS = 6


class Standing(NamedTuple):
    """Where each system stands within a pass."""

    active: Tensor
    steps_left: Tensor
    limit: Tensor  # the residual at which it gives up
    target: Tensor
    x_size: Tensor  # of what earlier passes found


def iterative_pass(
    systems: Systems,
    method: Method,
    plan: Plan,
    r: Tensor,
    pending: Tensor,
    steps: Tensor,
    target: Tensor,
    x_size: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """Solve M y = r. Returns y, the systems for which it is an improvement, and their steps."""
    guess = r.clone()
    if (eigenvector := systems.system.eigenvector) is not None:
        guess += dominant_mode(systems, eigenvector, r, steps == 0)
    state = methods.start(systems, guess, r)
    at_start, steps_left = systems.norm(state.r), plan.max_iter - steps - pending.long()
    standing = Standing(
        pending, steps_left, SETBACK_LIMIT * at_start, target.expand_as(x_size), x_size
    )
    y, at_end, steps_left = iterate(systems, method, plan.ada_term, state, standing)
    return y, pending & (at_end <= at_start), plan.max_iter - steps_left


def dominant_mode(systems: Systems, eigenvector: Tensor, r: Tensor, fresh: Tensor) -> Tensor:
    """Return what iteration would slowly add to r along the eigenvector (EigenInit)."""
    mode = eigenvector[:, :, None]
    overlap, square = systems.dot(mode, r), systems.dot(mode, mode)
    gain = 1 / systems.system.alpha - 1
    return mode * systems.spread(methods.coefficient(fresh, gain * overlap, square))


def iterate(
    systems: Systems, method: Method, ada_term: bool, state: State, standing: Standing
) -> tuple[Tensor, Tensor, Tensor]:
    """Step until no system is active. Returns y, the norms of r, and the steps left."""
    step, cost = methods.STEPS[method]
    active, steps_left, limit, target, x_size = standing
    while True:
        r_norm = systems.norm(state.r)
        unmet = r_norm > AIM * target * torch.maximum(x_size, systems.size(state.y))
        active = active & (r_norm <= limit) & (steps_left >= cost)
        active = active & (unmet if ada_term else (active & unmet).any())
        # One read tells which columns are live, and how many products all of them may take.
        unlimited = PRODUCTS_BETWEEN_TESTS + 1
        allowed = torch.where(active, steps_left.clamp(max=unlimited - 1), unlimited)
        allowed_on_host = allowed.amin(0).cpu().numpy()
        live = allowed_on_host < unlimited
        if 2 * live.any(1).sum() * live.any(0).sum() <= live.size:
            break
        count = int(allowed_on_host.min()) // cost
        for _ in range(count):
            state = step(systems, state, active)
        steps_left = steps_left - count * cost * active
        limit = limit * systems.damping ** (count * cost)

    if live.any():
        # At least half the columns are finished: go on without them.
        heads, channels = (
            torch.as_tensor(np.flatnonzero(live.any(axis)), device=active.device) for axis in (1, 0)
        )
        rest = slice(None), heads[:, None], channels
        state.y[rest], r_norm[rest], steps_left[rest] = iterate(
            systems.restricted(heads, channels),
            method,
            ada_term,
            State(*(part[rest] for part in state)),
            Standing(*(part[rest] for part in (active, steps_left, limit, target, x_size))),
        )
    return state.y, r_norm, steps_left
