"""Finding the graphs of a set that are copies of each other, however their nodes are numbered.

Three tests of rising cost each see only the graphs that the one before could not tell apart: sums
of their features, Weisfeiler and Leman's colours, and the eigenvalues of their edges.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.datasets.fingerprints import digest_of
from graphgps_ext.datasets.precomputed import as_stored

MOST_ROUNDS = 64
LARGEST_SPECTRUM = 500  # nodes


def copy_groups(graphs: Sequence[Data]) -> np.ndarray:
    """Return a number for each graph, which its copies share. Labels make no difference."""
    graphs = as_stored(graphs)
    tests: list[Callable[[list[Data]], Any]] = [colours, spectra]
    groups = pd.factorize(np.array([feature_sum(graphs[n]) for n in range(len(graphs))]))[0]
    for test in tests:
        if not len(doubtful := (np.bincount(groups)[groups] > 1).nonzero()[0]):
            break
        keys = np.zeros(len(groups), np.uint64)
        keys[doubtful] = test([graphs[n] for n in doubtful.tolist()])
        groups = pd.factorize(mixed(groups.astype(np.uint64)) + keys)[0]
    return groups


def mixed(keys: np.ndarray) -> np.ndarray:
    """Scatter 64-bit numbers, so that sums of different ones hardly ever agree."""
    return pd.util.hash_array(keys + np.uint64(1))


def row_keys(rows: Tensor | None, count: int) -> np.ndarray:
    if rows is None or not count:
        return np.zeros(count, np.uint64)
    bits = (rows.to_dense().reshape(count, -1).float().numpy() + np.float32(0)).view(np.uint32)
    return mixed(bits.astype(np.uint64) @ mixed(np.arange(bits.shape[1], dtype=np.uint64)))


def node_and_edge_keys(graph: Data) -> tuple[np.ndarray, np.ndarray]:
    return row_keys(graph.x, graph.num_nodes), row_keys(graph.edge_attr, graph.edge_index.size(1))


def feature_sum(graph: Data) -> np.uint64:
    nodes, edges = node_and_edge_keys(graph)
    source, target = nodes[graph.edge_index.numpy()]
    return np.append(nodes, mixed(source + (target >> np.uint64(1)) + edges)).sum()


def colours(graphs: list[Data]) -> np.ndarray:
    """Recolour each node by its neighbours until no colour divides, and sum each graph's."""
    keys = [node_and_edge_keys(graph) for graph in graphs]
    starts = np.cumsum([0, *(len(nodes) for nodes, _ in keys)])
    nodes, edges = (np.concatenate(parts) for parts in zip(*keys))
    source, target = np.hstack([g.edge_index.numpy() + s for g, s in zip(graphs, starts)])
    count = 0
    for _ in range(MOST_ROUNDS):
        heard = mixed(nodes)
        np.add.at(heard, target, mixed(nodes[source] + edges + np.uint64(1)))
        np.add.at(heard, source, mixed(nodes[target] + edges + np.uint64(2)))
        nodes, before, count = heard, count, len(pd.unique(heard))
        if count == before:
            break
    return np.diff(np.append(np.uint64(0), mixed(nodes).cumsum())[starts])


def spectra(graphs: list[Data]) -> list[int]:
    """Tell regular graphs apart, as one ring from two, which have the same colours."""

    def key(graph: Data) -> int:
        if graph.num_nodes > LARGEST_SPECTRUM:
            return 0
        matrix = np.zeros((graph.num_nodes, graph.num_nodes))
        matrix[tuple(graph.edge_index.numpy())] = 1
        rounded = np.linalg.eigvalsh(matrix + matrix.T).round(5) + 0.0
        return digest_of(rounded.tobytes()) % 2**63

    return [key(graph) for graph in graphs]
