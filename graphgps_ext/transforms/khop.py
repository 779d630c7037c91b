"""The k-hop sampling transform."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from graphgps_ext.errors import InputError, check_at_least, check_between, check_choice
from graphgps_ext.kernels.indices import check_edges
from graphgps_ext.transforms.pyg_attributes import declare_attributes

declare_attributes()
METHODS = ("heuristic", "random", "random_walk", "bfs", "dfs", "all")
MOST_ENTRIES_OF_ALL = 20_000_000


@dataclass
class KHopSample(BaseTransform):
    """Samples pairs of nodes at shortest-path distance exactly k, for k = 2..max_hops.

    Distances ignore the direction of edges, and each pair is recorded in both directions. The
    result depends only on the graph and these arguments. The graph gains the pairs as
    `khop_edge_index` [2, M], and their uint8 labels `khop_hop` [M] and `khop_sample` [M].

    Args:
        max_hops: The largest distance, up to 255.
        num_samples: Independent samples for each distance, up to 256.
        method: "heuristic", a walk that prefers nodes with unlike features; "random_walk", which
            has no preference; "random", which draws a node and then a partner; "bfs" and "dfs",
            which traverse the pairs; or "all", which lists every pair and has no budget, but
            refuses a graph that gives more than 20 million entries.
        max_edges: Each sample of a distance draws min(number of edges, max_edges) entries, of
            which repeats are then merged.
        seed: Seeds the samples, which leave global random states alone.
        gamma: The heuristic's weight of the current node, and its discount of earlier ones.
        jump_probability: How often the two walks move to a random node.

    Examples:
        >>> path = Data(edge_index=torch.tensor([[0, 1], [1, 2]]), num_nodes=3)
        >>> data = KHopSample(max_hops=2, method="all")(path)
        >>> sorted(data.khop_edge_index.T.tolist()), data.khop_hop.tolist()
        ([[0, 2], [2, 0]], [2, 2])
    """

    max_hops: int = 3
    num_samples: int = 1
    method: str = "heuristic"
    max_edges: int = 90_000
    seed: int = 0
    gamma: float = 0.9
    jump_probability: float = 0.05

    def __post_init__(self) -> None:
        check_choice("sampling method", self.method, METHODS)
        check_between(1, 255, max_hops=self.max_hops)
        check_between(1, 256, num_samples=self.num_samples)
        check_between(0, 1, gamma=self.gamma, jump_probability=self.jump_probability)
        check_at_least(2, max_edges=self.max_edges)
        check_at_least(0, seed=self.seed)

    @property
    def labels(self) -> list[tuple[int, int]]:
        """The hop and sample of each group of pairs."""
        return list(itertools.product(range(2, self.max_hops + 1), range(self.num_samples)))

    def __call__(self, data: Data) -> Data:
        """Transform a copy of the graph, as PyG does from 2.4 on."""
        return self.forward(copy.copy(data))

    def forward(self, data: Data) -> Data:
        """Sample one graph.

        Args:
            data: With `edge_index` [2, E] and, for the heuristic, perhaps `x` [N, F].

        Returns:
            `data` with khop_edge_index [2, M], khop_hop [M] and khop_sample [M].
        """
        groups = list(self.draw(data, torch.get_num_threads()))
        return self.attach(data, groups)

    def draw(self, data: Data, threads: int) -> Iterator[ndarray]:
        """Draw the pairs [2, P] of each of `labels`, in one direction."""
        from graphgps_ext.transforms.samplers import GraphSampler

        if not isinstance(data, Data) or data.edge_index is None:
            raise InputError("KHopSample needs a homogeneous graph: a Data with an edge_index.")
        check_edges(data.edge_index, data.num_nodes)
        x = data.x if self.method == "heuristic" else None
        sampler = GraphSampler(data.edge_index, data.num_nodes, x)
        count = min(data.edge_index.size(1), self.max_edges) // 2

        def draw_group(label: tuple[int, int]) -> ndarray:
            hop, seeds = label[0], (self.seed, *label)
            if self.method in ("bfs", "dfs"):
                return sampler.merged(sampler.traverse(hop, count, seeds, self.method == "dfs"))
            jumps = 1 if self.method == "random" else self.jump_probability
            return sampler.merged(sampler.walk(hop, count, seeds, self.gamma, jumps))

        if self.method == "all":
            room = MOST_ENTRIES_OF_ALL // (2 * self.num_samples)
            for hop in range(2, self.max_hops + 1):
                steps = sampler.list_all(hop, room + 1)
                room -= len(steps)
                if room < 0:
                    raise InputError(
                        f"The method 'all' is limited to {MOST_ENTRIES_OF_ALL:,} entries a graph, "
                        f"and this one passes that at hop {hop}. Choose a method that samples, "
                        "or lower max_hops or num_samples."
                    )
                yield from [sampler.merged(steps)] * self.num_samples
        elif threads == 1:
            yield from map(draw_group, self.labels)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield from pool.map(draw_group, self.labels)

    def attach(self, data: Data, groups: Sequence[ndarray]) -> Data:
        """Set the three attributes from what `draw` gave."""
        both_ways = [part for pairs in groups for part in (pairs, pairs[::-1])]
        entries = np.concatenate([np.empty((2, 0), np.int64), *both_ways], axis=1, dtype=np.int64)
        labels = np.array(self.labels, np.uint8).reshape(-1, 2).T
        hop, sample = labels.repeat([2 * pairs.shape[1] for pairs in groups], axis=1)
        for name, array in ("edge_index", entries), ("hop", hop), ("sample", sample):
            data[f"khop_{name}"] = torch.from_numpy(array).to(data.edge_index.device)
        return data
