"""Hands one graph to the compiled loops, and allocates what they fill."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy import ndarray
from torch import Tensor

from graphgps_ext.transforms.samplers.features import node_features
from graphgps_ext.transforms.samplers.history import new_history
from graphgps_ext.transforms.samplers.random_numbers import random_state
from graphgps_ext.transforms.samplers.search import Search, bound_distances
from graphgps_ext.transforms.samplers.shells import MOST_EDGES, NODES_AT_ONCE, list_shells
from graphgps_ext.transforms.samplers.traversal import list_all, traverse
from graphgps_ext.transforms.samplers.walk import walk


class GraphSampler:
    """Samples one graph. Each method returns up to `count` steps, and may run beside others."""

    def __init__(self, edge_index: Tensor, num_nodes: int, x: Tensor | None) -> None:
        self.num_nodes = num_nodes
        self.features = node_features(x, num_nodes)
        source, target = edge_index.long().cpu().numpy()
        # Sorted and merged, so that the order and direction of the edges do not show.
        rows, columns = self.distinct(np.append(source, target), np.append(target, source))
        self.offsets = np.searchsorted(rows, np.arange(num_nodes + 1))
        self.neighbours = columns.astype(np.uint32)

    @cached_property
    def farthest(self) -> ndarray:
        """Bound each node's distances, which spares a search where a hub leaves no far pairs."""
        farthest, by_degree = np.empty(self.num_nodes, np.int64), np.argsort(-np.diff(self.offsets))
        bound_distances(self.search(), by_degree, farthest)
        return farthest

    def walk(
        self, hop: int, count: int, seeds: tuple[int, ...], gamma: float, jump_probability: float
    ) -> ndarray:
        steps, history = np.empty((count, 2), np.int64), new_history(self.features, gamma)
        scratch = random_state(*seeds), np.arange(self.num_nodes), np.empty(self.num_nodes)
        options = self.farthest, hop, float(jump_probability)
        return steps[: walk(self.search(), history, *options, *scratch, steps)]

    def traverse(self, hop: int, count: int, seeds: tuple[int, ...], depth_first: bool) -> ndarray:
        steps, roots = np.empty((count, 2), np.int64), np.arange(self.num_nodes)
        scratch = random_state(*seeds), roots, np.empty(len(roots), bool), np.empty_like(roots)
        return steps[: traverse(self.search(), self.farthest, hop, depth_first, *scratch, steps)]

    def list_all(self, hop: int, count: int) -> ndarray:
        steps = np.empty((min(count, self.num_nodes**2), 2), np.int64)
        return steps[: list_all(self.search(), self.farthest, hop, steps)]

    def shells(self, max_hops: int) -> tuple[ndarray, ndarray]:
        """Return the sizes [N, kinds] and the members of all shells, as `list_shells` has them."""
        most = 2 * len(self.neighbours) + NODES_AT_ONCE * MOST_EDGES * (max_hops - 1) + 1
        members, paths = np.empty(most, np.int32), np.zeros(self.num_nodes, np.uint8)
        sizes = np.zeros((self.num_nodes, 2 * max_hops - 1), np.int32)
        search, parts = self.search(), [members[:0]]
        for first in range(0, self.num_nodes, NODES_AT_ONCE):
            own = sizes[first : first + NODES_AT_ONCE]
            parts.append(
                members[: list_shells(search, first, max_hops, paths, own, members)].copy()
            )
        return sizes, np.concatenate(parts)

    def merged(self, steps: ndarray) -> ndarray:
        """Return the distinct pairs [2, P] among `steps`, sorted, with the lower node first."""
        return np.stack(self.distinct(np.minimum(*steps.T), np.maximum(*steps.T)))

    def distinct(self, rows: ndarray, columns: ndarray) -> tuple[ndarray, ndarray]:
        keys = np.sort(rows * self.num_nodes + columns)
        return np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(self.num_nodes, 1))

    def search(self) -> Search:
        reached, queue = np.zeros(self.num_nodes, bool), np.empty(self.num_nodes + 1, np.uint32)
        return Search(self.offsets, self.neighbours, reached, queue)
