"""Exact positional encodings. LapPE takes memory for a dense N × N matrix."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from numpy import ndarray
from torch_geometric.data import Data

from graphgps_ext.errors import InputError

MOST_NODES = {"LapPE": 20_000, "RWSE": 50_000}
BLOCK_ENTRIES = 2**22
LAPLACIAN_NORMS = ("none", "sym")
VECTOR_NORMS = {"l1": 1, "l2": 2, "abs-max": np.inf}


def laplacian_eigenpairs(
    graph: Data, count: int, laplacian_norm: str, vector_norm: str
) -> tuple[ndarray, ndarray]:
    """Return the smallest eigenvalues [count] and their vectors [N, count], padded with NaN.

    Directions, repeated edges and loops are ignored. A dense solver is at ease with the repeated
    eigenvalues of disconnected graphs, where ARPACK is not.
    """
    links = adjacency(graph, "LapPE").toarray() > 0
    links |= links.T
    np.fill_diagonal(links, False)
    laplacian, degree = np.where(links, -1.0, 0.0), links.sum(1)
    if laplacian_norm == "sym":
        scale = degree.clip(min=1) ** -0.5
        laplacian *= scale
        laplacian *= scale[:, None]
    np.fill_diagonal(laplacian, 1 if laplacian_norm == "sym" else degree)

    found = min(count, len(degree))
    values, vectors = scipy.linalg.eigh(
        laplacian.T, subset_by_index=(0, found - 1), overwrite_a=True, check_finite=False
    )
    vectors /= np.linalg.norm(vectors, VECTOR_NORMS[vector_norm], axis=0)
    both = np.vstack([values.clip(min=0), vectors]).astype(np.float32)
    both = np.pad(both, [(0, 0), (0, count - found)], constant_values=np.nan)
    return both[0], both[1:]


def return_probabilities(graph: Data, times: list[int]) -> ndarray:
    """Return the chance [N, times] that a random walk is back at its start after each time."""
    counts = adjacency(graph, "RWSE")
    step = sp.csr_array(counts / counts.sum(1).clip(min=1)[:, None], dtype=np.float32)
    nodes, blocks = graph.num_nodes, []
    width = BLOCK_ENTRIES // max(nodes, 1)
    for first in range(0, max(nodes, 1), width):
        power = np.eye(nodes, min(width, nodes - first), -first, np.float32)
        diagonals = [power.diagonal(-first).copy()]
        for _ in range(max(times)):
            power = step @ power
            diagonals.append(power.diagonal(-first).copy())
        blocks.append(np.stack([diagonals[time] for time in times], axis=1))
    return np.concatenate(blocks)


def adjacency(graph: Data, encoding: str) -> sp.csr_array:
    if (nodes := graph.num_nodes) > (most := MOST_NODES[encoding]):
        raise InputError(
            f"{encoding} is limited to {most:,} nodes a graph, and this one has "
            f"{nodes:,}. Switch the encoding off."
        )
    ends = graph.edge_index.cpu().numpy()
    return sp.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), shape=(nodes, nodes))
