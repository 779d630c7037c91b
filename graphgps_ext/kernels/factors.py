"""Factors of M = I - (1 - alpha) A in float64, which solve at a cost that alpha does not change.

M is diagonally dominant or positive definite, so no order of elimination needs pivoting. Channels
with the same alpha share a matrix, and the backward pass uses the same factors.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Optional, Protocol

import numpy as np
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import System

# Fronts may have this many numbers for each node and edge of a head, within these bounds.
NUMBERS_PER_ENTRY, FRONT_NUMBERS = 96, (2**25, 2**28)
# In a planar graph, the work for each node and edge grows with the root of the number of nodes.
# A graph fills in little up to this factor, and a dissection's rough estimate up to the other.
PLANAR_FLOPS, ROUGH_FLOPS = 30, 3000
MOST_MEAN_DEGREE = 32
# Above this alpha, iterating takes less time than the host needs to plan a factorisation.
LARGEST_FACTORED_ALPHA = 0.015
GPU_FLOPS, SECONDS_PER_LEVEL = 2e12, 2e-4
HOST_FLOPS, SECONDS_PER_NUMBER = 4e9, 1e-7


class Factors(Protocol):
    matrices: int

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        """Solve each matrix for its part of b [matrices, N, channels]."""


Factoriser = Callable[[Structure, System, float], Optional[Factors]]


def has_alpha_per_head(alpha: Tensor) -> bool:
    if alpha.size(1) == 1 or alpha.stride(1) == 0:  # This needs no wait for the device.
        return True
    return derived([alpha], has_alpha_per_head, lambda: bool((alpha == alpha[:, :1]).all()))


def is_tangled(graph: Structure) -> bool:
    """Tell whether a batch has too many edges to be worth a dissection."""
    return graph.num_edges > max(MOST_MEAN_DEGREE * graph.num_nodes, 2**15)


def count_matrices(system: System) -> int:
    return len(system.alpha) if has_alpha_per_head(system.alpha) else system.alpha.numel()


def matrix_entries(system: System) -> Tensor:
    """Return -(1 - alpha) A as [matrices, E], for each head or else for each head and channel."""
    alpha = system.alpha[:, : count_matrices(system) // len(system.alpha)]
    weight = system.weight.detach().T[:, None]
    return (weight * (alpha.detach().double() - 1)[:, :, None]).flatten(0, 1)


def shared_with_backward(graph: Structure, system: System) -> list[Tensor]:
    """Return the tensors by which the backward pass finds the factors of the forward pass."""
    return [system.weight, system.alpha, graph.source]


def factorise(
    method: Factoriser, graph: Structure, system: System, seconds: float
) -> Factors | None:
    """Return the method's factors if they fit in memory and should take less than `seconds`."""
    if is_tangled(graph) or not graph.num_nodes * system.alpha.numel() or system.weight.is_mps:
        return None
    return derived(
        shared_with_backward(graph, system), method, lambda: method(graph, system, seconds)
    )


def by_fronts(graph: Structure, system: System, seconds: float) -> Factors | None:
    """Factorise dense blocks in batches, which suits a GPU."""
    from graphgps_ext.kernels.fronts import FrontFactors  # It loads Numba.

    (_, cost, fronts), heads, matrices = graph.dissection, len(system.alpha), count_matrices(system)
    room = np.clip(NUMBERS_PER_ENTRY * (graph.num_nodes + graph.num_edges) * heads, *FRONT_NUMBERS)
    if fronts is None or matrices * cost.numbers > room:
        return None
    needed = matrices * cost.flops / GPU_FLOPS + SECONDS_PER_LEVEL * len(fronts.levels)
    return FrontFactors(fronts, matrix_entries(system)) if needed < seconds else None


def by_library(graph: Structure, system: System, seconds: float) -> Factors | None:
    """Factorise sparse matrices on the host, one for each head."""
    from graphgps_ext.kernels import sparse_factors as library  # It loads Numba.

    size, heads = graph.num_nodes + graph.num_edges, len(system.alpha)
    if not has_alpha_per_head(system.alpha) or heads * size * SECONDS_PER_NUMBER >= seconds:
        return None

    def find_order() -> library.SparseOrder | None:
        unit = math.sqrt(graph.node_counts.max()) * size
        if graph.dissection.cost.flops > ROUGH_FLOPS * unit:  # Even ordering it would take long.
            return None
        order = library.order_by_least_degree(graph)
        return order if order.cost.flops <= PLANAR_FLOPS * unit else None

    if (order := derived([graph.source], by_library, find_order)) is None:
        return None
    numbers, flops = (heads * part for part in order.cost)
    needed = numbers * SECONDS_PER_NUMBER + flops / HOST_FLOPS
    if needed < seconds and numbers <= library.MOST_NUMBERS and system.weight.isfinite().all():
        return library.SparseFactors(graph, order.places, matrix_entries(system))
    return None
