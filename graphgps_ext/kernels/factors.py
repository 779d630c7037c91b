"""Factors of M = I - (1 - alpha) A in float64, which solve at a cost that alpha does not change.

M is diagonally dominant or positive definite, so no order of elimination needs pivoting. Channels
with the same alpha share a matrix, and the backward pass uses the same factors.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from scipy.sparse import csc_matrix, identity
from scipy.sparse.linalg import splu
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.system import System

if TYPE_CHECKING:  # It loads Numba.
    from graphgps_ext.kernels.dissection import Fronts

# Fronts may have this many numbers for each node and edge of a head, within these bounds.
NUMBERS_PER_ENTRY, FRONT_NUMBERS = 96, (2**25, 2**28)
# In a planar graph, the work for each node and edge grows with the root of the number of nodes.
PLANAR_FLOPS, MOST_SPARSE_NUMBERS = 200, 2**31
MOST_MEAN_DEGREE = 32
GPU_FLOPS, SECONDS_PER_LEVEL, HOST_FLOPS = 2e12, 2e-4, 2e10


class Factors(Protocol):
    matrices: int

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        """Solve each matrix for its part of b [matrices, N, channels]."""


def has_alpha_per_head(alpha: Tensor) -> bool:
    if alpha.size(1) == 1 or alpha.stride(1) == 0:  # This needs no wait for the device.
        return True
    return derived([alpha], has_alpha_per_head, lambda: bool((alpha == alpha[:, :1]).all()))


def is_tangled(graph: Structure) -> bool:
    """Tell whether a batch has too many edges to be worth a dissection."""
    return graph.num_edges > max(MOST_MEAN_DEGREE * graph.num_nodes, 2**20)


def matrix_entries(system: System) -> Tensor:
    """Return -(1 - alpha) A as [matrices, E], for each head or else for each head and channel."""
    alpha = system.alpha[:, :1] if has_alpha_per_head(system.alpha) else system.alpha
    weight = system.weight.detach().T[:, None]
    return (weight * (alpha.detach().double() - 1)[:, :, None]).flatten(0, 1)


def factorise(graph: Structure, system: System, seconds: float, batched: bool) -> Factors | None:
    """Return factors if they fit in memory and should take less than `seconds`.

    `batched` prefers dense fronts, which suit a GPU, to sparse factors on the host.
    """

    def choose() -> Factors | None:
        size, heads = graph.num_nodes + graph.num_edges, system.weight.size(1)
        if is_tangled(graph) or not graph.num_nodes * system.alpha.numel() or system.weight.is_mps:
            return None
        matrices = heads if has_alpha_per_head(system.alpha) else system.alpha.numel()
        order, cost, padded, fronts = graph.dissection
        room = np.clip(NUMBERS_PER_ENTRY * size * heads, *FRONT_NUMBERS)
        if batched and fronts is not None and matrices * padded.numbers <= room:
            needed = matrices * padded.flops / GPU_FLOPS + SECONDS_PER_LEVEL * len(fronts.levels)
            return FrontFactors(fronts, matrix_entries(system)) if needed < seconds else None
        fills_little = cost.flops <= PLANAR_FLOPS * math.sqrt(graph.node_counts.max()) * size
        fits = matrices * cost.numbers <= MOST_SPARSE_NUMBERS
        if fills_little and fits and matrices * cost.flops / HOST_FLOPS < seconds:
            entries = matrix_entries(system).cpu()
            return SparseFactors(graph, order, entries) if entries.isfinite().all() else None
        return None

    return derived([system.weight, system.alpha, graph.source], (factorise, batched), choose)


class FrontFactors:
    """Block elimination in a few batched products for each level, on any device."""

    def __init__(self, fronts: Fronts, entries: Tensor) -> None:
        self.fronts, self.matrices = fronts, len(entries)
        self.blocks: list[tuple[Tensor, Tensor, Tensor]] = []
        counts = [len(level.entries) for level in fronts.levels]
        by_level, passed_on = entries.index_select(1, fronts.edges).split(counts, dim=1), []
        for level, own in zip(fronts.levels, by_level):
            inner, size = level.inner, level.inner + level.outer
            front = entries.new_zeros(self.matrices * level.fronts, size, size)
            front[:, :inner, :inner].diagonal(0, 1, 2).fill_(1)
            for places, values in (level.entries, own), *passed_on:
                front.view(self.matrices, -1).index_add_(1, places, values)
            inverse = torch.linalg.inv_ex(front[:, :inner, :inner]).inverse
            below, beside = front[:, inner:, :inner], inverse @ front[:, :inner, inner:]
            self.blocks.append((inverse, below @ inverse, beside))
            if level.outer:
                rest = torch.baddbmm(front[:, inner:, inner:], below, beside, alpha=-1)
                places = (level.rows_above + level.columns_above).flatten()
            passed_on = [(places, rest.view(self.matrices, -1))] if level.outer else []

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        (levels, slots, _), channels = self.fronts, b.size(2)
        sizes = [level.fronts * level.inner for level in levels]
        x = b.new_zeros(self.matrices, sum(sizes), channels).index_add_(1, slots, b)
        steps, shape = [], (self.matrices, -1, channels)
        for level, part, (inverse, lower, upper) in zip(levels, x.split(sizes, 1), self.blocks):
            if transposed:
                inverse, lower, upper = inverse.mT, upper.mT, lower.mT
            own = part.reshape(len(inverse), level.inner, channels)
            if level.outer:
                x.index_add_(1, level.outer_slots, (lower @ own).view(shape), alpha=-1)
            own = inverse @ own
            steps.append((level, part, own, upper))
        for level, part, own, upper in reversed(steps):
            if level.outer:
                outer = x.index_select(1, level.outer_slots).view(len(own), level.outer, channels)
                own.baddbmm_(upper, outer, alpha=-1)
            part.copy_(own.view_as(part))
        return x.index_select(1, slots)


class SparseFactors:
    """SuperLU's, on the host, in the given order."""

    def __init__(self, graph: Structure, order: np.ndarray, entries: Tensor) -> None:
        self.matrices, self.order, self.places = len(entries), order, np.argsort(order)
        where = tuple(self.places[ends.cpu().numpy()] for ends in (graph.target, graph.source))
        ones = identity(len(order), format="csc")
        options = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
        self.factors = [
            splu(ones + csc_matrix((values, where), ones.shape), "NATURAL", **options)
            for values in entries.numpy()
        ]

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        parts = zip(self.factors, b.cpu().numpy()[:, self.order])
        x = np.stack([factors.solve(part, "T" if transposed else "N") for factors, part in parts])
        return torch.from_numpy(x[:, self.places]).to(b.device)
