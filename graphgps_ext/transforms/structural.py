"""Features for nodes that have none, in time and memory linear in the edges."""

import numpy as np
import scipy.sparse as sp
from numpy import ndarray

NAMES = ["in-degree", "out-degree", "neighbours' degree", *(f"return in {k}" for k in (2, 3, 4))]
LARGEST_HUB = 256
BLOCK_ENTRIES = 10_000_000


def structural_features(ends: ndarray, nodes: int) -> ndarray:
    """[nodes, 6]: logarithms of degrees, and the chances that a random walk is back at its start.

    Walks ignore directions. Those of three and four steps leave out the paths through a node with
    over `LARGEST_HUB` neighbours, which add little and would cost the square of its degree.
    """
    degrees = [np.log1p(np.bincount(row, minlength=nodes)) for row in (ends[1], ends[0])]
    links = sp.csr_matrix((np.ones(ends.shape[1]), tuple(ends)), shape=(nodes, nodes))
    links = ((links + links.T) > 0).astype(float)
    degree = row_sums(links)
    scale = sp.diags(degree.clip(min=1) ** -0.5)
    step = (scale @ links @ scale).tocsr()  # Its powers have the diagonals of the walk's.
    onward = (sp.diags((degree <= LARGEST_HUB) * 1.0) @ step).tocsr()
    onward.eliminate_zeros()

    work = (links @ np.diff(onward.indptr)).cumsum()
    starts = np.unique(work // BLOCK_ENTRIES, return_index=True)[1]
    third, fourth = np.empty((2, nodes))
    for rows in map(slice, starts, [*starts[1:], nodes]):
        twice = step[rows] @ onward
        third[rows], fourth[rows] = row_sums(twice.multiply(step[rows])), row_sums(twice.power(2))
    around = links @ np.log1p(degree) / degree.clip(min=1)
    columns = *degrees, around, row_sums(step.power(2)), third, fourth
    return np.stack(columns, axis=1).astype(np.float32)


def row_sums(matrix: sp.spmatrix) -> ndarray:
    return np.asarray(matrix.sum(1)).ravel()
