"""One step of each iterative method for M y = r. An inactive system's y and r stay as they are."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.kernels.portable.systems import Systems
from graphgps_ext.kernels.system import LARGEST_COEFFICIENT, Method


class State(NamedTuple):
    y: Tensor
    r: Tensor
    p: Tensor
    shadow: Tensor
    rho: Tensor


def coefficient(active: Tensor, numerator: Tensor, denominator: Tensor) -> Tensor:
    ratio = numerator / denominator
    return torch.where(active & (ratio.abs() <= LARGEST_COEFFICIENT), ratio, 0)


def start(systems: Systems, guess: Tensor, right_side: Tensor) -> State:
    r = right_side - systems.multiply(guess)
    return State(guess, r, r, r, systems.dot(r, r))


def advance(state: State, length: Tensor, direction: Tensor, image: Tensor) -> State:
    """Move y along `direction`, whose product with M is `image`."""
    y, r = state.y.addcmul(length, direction), state.r.addcmul(length, image, value=-1)
    return state._replace(y=y, r=r)


def power_step(systems: Systems, state: State, active: Tensor) -> State:
    length = systems.spread(active.to(state.r.dtype))
    return advance(state, length, state.r, systems.multiply(state.r))


def cg_step(systems: Systems, state: State, active: Tensor) -> State:
    v = systems.multiply(state.p)
    length = coefficient(active, state.rho, systems.dot(state.p, v))
    state = advance(state, systems.spread(length), state.p, v)
    rho = systems.dot(state.r, state.r)
    beta = systems.spread(coefficient(active, rho, state.rho))
    return state._replace(p=state.r.addcmul(beta, state.p), rho=rho)


def bicgstab_step(systems: Systems, state: State, active: Tensor) -> State:
    v = systems.multiply(state.p)
    length = coefficient(active, state.rho, systems.dot(state.shadow, v))
    state = advance(state, systems.spread(length), state.p, v)
    t = systems.multiply(state.r)
    omega = coefficient(active, systems.dot(t, state.r), systems.dot(t, t))
    node_omega = systems.spread(omega)
    state = advance(state, node_omega, state.r, t)
    rho = systems.dot(state.shadow, state.r)
    beta = systems.spread(coefficient(active, rho * length, state.rho * omega))
    p = state.r.addcmul(beta, state.p.addcmul(node_omega, v, value=-1))
    return state._replace(p=p, rho=rho)


# Each method's step, and the sparse products that it takes.
STEPS: dict[Method, tuple[Callable[[Systems, State, Tensor], State], int]] = {
    Method.POWER: (power_step, 1),
    Method.CG: (cg_step, 1),
    Method.BICGSTAB: (bicgstab_step, 2),
}
