"""Solving M y = r by a polynomial in A that is fixed in advance: no dot product, test or wait.

With β = 1 - alpha, a stride m, B = Aᵐ and γ = βᵐ, the system is equivalent to

    (I - γ B) y = w,    w = Σ (β A)ʲ r over j < m.

A relaxed step y += (w + γ B y - y) / (1 - γ μ) multiplies the residual by γ (B - μ) / (1 - γ μ). It
takes m bare products and two more operations, however many values alpha has.

An even power moves the eigenvalues of a symmetric A into [0, 1], and a high one brings most of
any A's close to it. So the roots μ are Chebyshev's for that interval. While γ ≤ 1/2 they cannot
enlarge the residual, whatever A is. Roots of 0 give power iteration, whose rate is certain.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# Up to 1/2 is safe. A longer stride costs as much, and copes better with sharp attention.
LARGEST_GAMMA = 0.4


Power = Callable[[Tensor, int], Tensor]  # from x and p to Aᵖ x


class Polynomial(NamedTuple):
    """A polynomial that approximates the inverse. Its stride is `repeats` × 2 ** `doublings`."""

    doublings: int
    repeats: int
    degree: int
    chebyshev: bool

    @property
    def stride(self) -> int:
        return self.repeats << self.doublings

    @property
    def products(self) -> int:
        return self.degree * self.stride - 1

    def solve(self, power: Power, damping: Tensor, r: Tensor) -> Tensor:
        """Apply it to r. `damping` is β in a wide type, since its powers magnify its rounding."""
        exponents, roots = constants(self, damping.dtype, damping.device)
        dampings = damping**exponents
        lengths = torch.addcmul(exponents[0], roots, dampings[-1], value=-1).reciprocal_()
        (*doubled, repeated, gamma), lengths = dampings.to(r.dtype), lengths.to(r.dtype)
        for doubling, factor in enumerate(doubled):
            r = r.addcmul(factor, power(r, 1 << doubling))
        w = r
        for _ in range(self.repeats - 1):
            w = r.addcmul(repeated, power(w, 1 << self.doublings))
        y = w * lengths[0]
        for length in lengths[1:]:
            y.lerp_(w.addcmul(gamma, power(y, self.stride)), length)
        return y


def design(alpha: float, reduction: float, symmetric: bool, chebyshev: bool) -> Polynomial:
    """Return the polynomial that multiplies the residual by `reduction`, from this alpha on."""
    decay = -math.log1p(-min(alpha, 0.999))
    doublings, repeats = 1, 1
    while not symmetric and (repeats << doublings) * decay < -math.log(LARGEST_GAMMA):
        doublings, repeats = (doublings + 1, 3) if repeats == 5 else (doublings, repeats + 1)
    exponent = (repeats << doublings) * decay
    if not chebyshev:
        return Polynomial(doublings, repeats, math.ceil(-math.log(reduction) / exponent), False)
    rate = math.acosh(2 * math.exp(exponent) - 1)
    return Polynomial(doublings, repeats, max(2, math.ceil(math.log(2 / reduction) / rate)), True)


@lru_cache(maxsize=256)
def constants(
    polynomial: Polynomial, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return the exponents of β, and the roots.

    Copying them to a GPU waits for it, so they are kept.
    """
    exponents = [*(2**j for j in range(polynomial.doublings + 1)), polynomial.stride]
    roots = chebyshev_roots(polynomial.degree) if polynomial.chebyshev else [0] * polynomial.degree
    both = torch.tensor([*exponents, *roots], dtype=dtype, device=device)[:, None, None]
    return both[: len(exponents)], both[len(exponents) :]


def chebyshev_roots(degree: int) -> list[float]:
    """Return Chebyshev's roots, stretched to include 1 and 0, where most eigenvalues lie.

    Each is the farthest from those before it (Leja's order), which keeps the iterates small.
    """
    nodes = np.cos(np.pi * (np.arange(degree) + 0.5) / degree)
    roots, distance, ordered = (1 + nodes / nodes[0]) / 2, np.zeros(degree), []
    with np.errstate(divide="ignore"):
        for _ in range(degree):
            ordered.append(float(roots[distance.argmax()]))
            distance += np.log(np.abs(roots - ordered[-1]))
    return ordered
