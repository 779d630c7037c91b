"""Node features in the form in which the heuristic walk compares them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from graphgps_ext.common.compat import as_coo
from graphgps_ext.errors import InputError
from graphgps_ext.kernels.jit import kernel

SPARSE_BELOW = 0.25


class SparseFeatures(NamedTuple):
    """Rows in CSR form. Dense rows have no `columns`, and a graph without features no rows."""

    offsets: ndarray
    columns: ndarray
    values: ndarray
    norms: ndarray
    width: int


def node_features(x: Tensor | None, num_nodes: int) -> SparseFeatures:
    if x is None:
        return from_rows(np.zeros(1), np.zeros(0), np.zeros(0), 0)
    if x.dim() == 0 or x.size(0) != num_nodes:
        raise InputError(f"x has the shape {list(x.shape)}, but the graph has {num_nodes} nodes.")
    x = x.detach().cpu()
    if x.layout != torch.strided:
        entries = as_coo(x)
        rows, columns = entries.indices()[[0, -1]].numpy()
        return from_entries(rows, columns * (x.dim() > 1), entries.values(), num_nodes)

    x = x.reshape(num_nodes, x.shape[1:].numel())
    width = x.size(1)
    if not x.is_floating_point() and x.dtype != torch.bool:
        # Categories: each pair of a column and a value is a dimension of its own.
        codes = np.unique(x.numpy().ravel(), return_inverse=True)[1]
        rows, columns = np.divmod(np.arange(x.numel()), max(width, 1))
        return from_entries(rows, codes * width + columns, torch.ones(x.numel()), num_nodes)
    if x.count_nonzero() < SPARSE_BELOW * x.numel():
        at = x.nonzero(as_tuple=True)
        return from_entries(at[0].numpy(), at[1].numpy(), x[at], num_nodes)
    return from_rows(np.arange(num_nodes + 1) * width, np.zeros(0), x.float().numpy(), width)


def from_entries(rows: ndarray, columns: ndarray, values: Tensor, num_nodes: int) -> SparseFeatures:
    """Build the rows without unused columns, so that the width of sparse features costs nothing."""
    used, columns = np.unique(columns, return_inverse=True)
    offsets = np.searchsorted(rows, np.arange(num_nodes + 1))
    return from_rows(offsets, columns, values.float().numpy(), len(used))


def from_rows(offsets: ndarray, columns: ndarray, values: ndarray, width: int) -> SparseFeatures:
    features = SparseFeatures(
        offsets.astype(np.int64),
        columns.astype(np.uint32),
        np.require(values, np.float32, ["C", "W"]).ravel(),
        np.empty(len(offsets) - 1),
        width,
    )
    fill_norms(features)
    if len(broken := np.flatnonzero(~np.isfinite(features.norms))):
        raise InputError(f"The features of node {broken[0]} are NaN or infinite.")
    return features


@kernel
def fill_norms(features: SparseFeatures) -> None:
    for node in range(len(features.norms)):
        total = 0.0
        for value in features.values[features.offsets[node] : features.offsets[node + 1]]:
            total += np.float64(value) ** 2
        features.norms[node] = total**0.5
