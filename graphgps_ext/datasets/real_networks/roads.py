"""Eccentricity on road networks, after City-Networks (Liang et al. 2025)."""

from __future__ import annotations

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from torch_geometric.data import Data

from graphgps_ext.datasets.encoding import mean_and_spread

HOPS, CLASSES = 16, 10
NODES_AT_ONCE = 1024


def road_graph(links: pd.DataFrame) -> Data:
    """Label each node of the links' largest component with its decile of eccentricity.

    `links` has the columns start, end, capacity and length. Both directions of a road become one
    road, with their means. Features are standardised, as each city has its own units.
    """
    ends = np.sort(renumbered(links), axis=0)
    roads = (
        links.assign(start=ends[0], end=ends[1]).groupby(["start", "end"], as_index=False).mean()
    )
    roads = largest_component(roads)
    ends = renumbered(roads)
    edge_index = np.hstack([ends, ends[::-1]])
    length, capacity = (np.tile(roads[name].to_numpy(), 2) for name in ("length", "capacity"))

    edge_attr = np.column_stack([length, logarithm(length), logarithm(capacity)])
    degree = np.bincount(edge_index[1])
    means = [np.bincount(edge_index[1], column) / degree for column in edge_attr.T]
    eccentricity = eccentricities(sparse.csr_matrix((length, tuple(edge_index))))
    borders = np.quantile(eccentricity, np.arange(1, CLASSES) / CLASSES)
    tenth = np.random.default_rng(0).permutation(len(degree)) * 10 // len(degree)
    return Data(
        x=standardised(np.column_stack([degree, *means])),
        edge_index=torch.from_numpy(edge_index),
        edge_attr=standardised(edge_attr),
        y=torch.from_numpy(np.searchsorted(borders, eccentricity)),
        train_mask=torch.from_numpy(tenth == 0),
        val_mask=torch.from_numpy(tenth == 1),
        test_mask=torch.from_numpy(tenth > 1),
    )


def renumbered(links: pd.DataFrame) -> np.ndarray:
    """Return the ends of the links as [2, links], with the nodes numbered from 0 without gaps."""
    return np.unique(links[["start", "end"]], return_inverse=True)[1].reshape(-1, 2).T


def largest_component(roads: pd.DataFrame) -> pd.DataFrame:
    size = roads.end.max() + 1
    adjacency = sparse.coo_matrix((np.ones(len(roads)), (roads.start, roads.end)), (size, size))
    component = connected_components(adjacency, directed=False)[1]
    return roads[component[roads.start] == np.bincount(component).argmax()]


def eccentricities(lengths: sparse.csr_matrix) -> np.ndarray:
    """Find each node's largest road distance within the subgraph of the nodes `HOPS` around it."""
    identity = sparse.identity(lengths.shape[0], bool, "csr")
    pattern = np.ones(lengths.nnz, bool), lengths.indices, lengths.indptr  # A length may be 0.
    step, largest = identity + sparse.csr_matrix(pattern), []
    for first in range(0, lengths.shape[0], NODES_AT_ONCE):
        reached = identity[first : first + NODES_AT_ONCE]
        for _ in range(HOPS):
            reached = reached @ step
        for node, members in enumerate(np.split(reached.indices, reached.indptr[1:-1]), first):
            subgraph = lengths[members][:, members]
            largest.append(dijkstra(subgraph, indices=(members == node).argmax()).max())
    return np.array(largest)


def logarithm(values: np.ndarray) -> np.ndarray:
    """Take logarithms. A length or capacity of 0 counts as the smallest of the others."""
    return np.log(values.clip(min=values[values > 0].min(initial=values.max() or 1)))


def standardised(columns: np.ndarray) -> torch.Tensor:
    mean, spread = mean_and_spread(values := torch.from_numpy(columns))
    return ((values - mean) / spread).float()
