"""Features for nodes that have none, in time and memory linear in the edges."""

import numpy as np
import scipy.sparse as sp
from numpy import ndarray

NAMES = ["in-degree", "out-degree", "neighbours' degree", *(f"return in {k}" for k in (2, 3, 4))]
LARGEST_HUB = 256
BLOCK_ENTRIES = 2_000_000


def structural_features(ends: ndarray, nodes: int) -> ndarray:
    """Return [nodes, 6]: logarithms of degrees, and the chances that a random walk returns.

    Walks ignore directions. Those of three and four steps leave out the paths through a node with
    over `LARGEST_HUB` neighbours, which add little and would cost the square of its degree.
    """
    degrees = [np.log1p(np.bincount(row, minlength=nodes)) for row in (ends[1], ends[0])]
    links = sp.csr_matrix((np.ones(ends.shape[1], bool), tuple(ends)), shape=(nodes, nodes))
    links = links + links.T
    degree = np.diff(links.indptr)
    scale = degree.clip(min=1) ** -0.5
    # The powers of this matrix have the diagonals of the walk's.
    step = sp.csr_matrix(
        (scale.repeat(degree) * scale[links.indices], links.indices, links.indptr), links.shape
    )
    onward = step if degree.max() <= LARGEST_HUB else sp.diags((degree <= LARGEST_HUB) * 1.0) @ step

    work = (links @ (degree * (degree <= LARGEST_HUB))).cumsum(dtype=np.int64)
    starts = np.unique(work // BLOCK_ENTRIES, return_index=True)[1]
    third, fourth = np.empty((2, nodes))
    for rows in map(slice, starts, [*starts[1:], nodes]):
        twice = step[rows] @ onward
        third[rows] = row_sums(twice.multiply(step[rows]))
        twice.data **= 2  # `power` would sort the entries first.
        fourth[rows] = row_sums(twice)
    around = links @ np.log1p(degree) / degree.clip(min=1)
    columns = *degrees, around, scale**2 * (links @ scale**2), third, fourth
    return np.stack(columns, axis=1).astype(np.float32)


def row_sums(matrix: sp.spmatrix) -> ndarray:
    return np.asarray(matrix.sum(1)).ravel()
