"""SuperLU's factors, on the host, in an order that is found once for a structure."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csc_matrix, diags, identity
from scipy.sparse.linalg import spilu, splu
from torch import Tensor

from graphgps_ext.kernels.dissection import Cost, adjacency_of
from graphgps_ext.kernels.jit import kernel
from graphgps_ext.kernels.structure import Structure

NO_PIVOTING = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
MOST_NUMBERS = 2**29  # in the factors of all the matrices together: about 6 GB


class SparseOrder(NamedTuple):
    places: ndarray  # [N]
    cost: Cost


def order_by_least_degree(graph: Structure) -> SparseOrder:
    """Find an order of elimination. Hubs go last, since searching costs their degree squared."""
    source, target = graph.source.cpu().numpy(), graph.target.cpu().numpy()
    adjacency, nodes = adjacency_of(source, target, graph.num_nodes), graph.num_nodes
    is_hub = np.diff(adjacency.indptr) > 10 * nodes**0.5
    rest = adjacency.multiply(~is_hub).multiply(~is_hub[:, None]).astype(float).tocsc()
    rest.eliminate_zeros()
    # SciPy has no ordering by itself, but a factorisation that drops everything costs little more.
    dominant = (rest + diags(np.full(nodes, 1e3 * (1 + rest.sum())))).tocsc()
    found = spilu(dominant, 1, 1, permc_spec="MMD_AT_PLUS_A", **NO_PIVOTING).perm_c
    order = np.argsort(found + nodes * is_hub)
    ordered, counts = adjacency[order][:, order], np.zeros(nodes)
    count_fill(ordered.indptr, ordered.indices, *np.full((2, nodes), -1), counts)
    return SparseOrder(
        np.argsort(order), Cost(2 * counts.sum() + nodes, 2 * float(counts @ counts))
    )


@kernel
def count_fill(
    offsets: ndarray, neighbours: ndarray, parents: ndarray, last_rows: ndarray, counts: ndarray
) -> None:
    """Count each column's entries below the diagonal, by walks up the elimination tree."""
    total = 0
    for row in range(len(counts)):
        for neighbour in neighbours[offsets[row] : offsets[row + 1]]:
            column = np.int64(neighbour)
            while column < row and last_rows[column] != row and total <= MOST_NUMBERS:
                if parents[column] < 0:
                    parents[column] = row
                counts[column], last_rows[column], total = counts[column] + 1, row, total + 1
                column = parents[column]


class SparseFactors:
    """SuperLU's factors, from the entries [matrices, E] of M - I."""

    def __init__(self, graph: Structure, places: ndarray, entries: Tensor) -> None:
        self.matrices, self.places, self.order = len(entries), places, np.argsort(places)
        where = tuple(places[ends.cpu().numpy()] for ends in (graph.target, graph.source))
        ones = identity(len(places), format="csc")
        self.factors = [
            splu(ones + csc_matrix((values, where), ones.shape), "NATURAL", **NO_PIVOTING)
            for values in entries.cpu().numpy()
        ]

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        parts = zip(self.factors, b.cpu().numpy()[:, self.order])
        x = np.stack([factors.solve(part, "T" if transposed else "N") for factors, part in parts])
        return torch.from_numpy(x[:, self.places]).to(b.device)
