"""Cutting one large graph into parts that keep most of their edges.

The method is restreamed linear deterministic greedy (Nishimura and Ugander 2013). Unlike METIS, it
needs no memory beyond the graph and a few numbers for each node.
"""

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.kernels import shared_graph
from graphgps_ext.kernels.jit import kernel

PASSES = 10
IMBALANCE = 1.1


class Partition:
    """A graph cut into up to `count` parts, each of at most 1.1 times an equal share of nodes."""

    def __init__(self, graph: Data, count: int) -> None:
        self.graph, nodes = graph, graph.num_nodes
        rows = shared_graph(graph.edge_index, nodes).incoming
        offsets, neighbours, edges = (array.numpy() for array in rows)
        self.edge_numbers = csr_array((edges, neighbours, offsets), (nodes, nodes))
        owners = torch.from_numpy(assign(offsets, neighbours, count))
        _, self.owner, sizes = owners.unique(return_inverse=True, return_counts=True)
        self.members = self.owner.argsort(stable=True).split(sizes.tolist())

    def __len__(self) -> int:
        return len(self.members)

    def nodes_of(self, parts: list[int]) -> Tensor:
        return torch.cat([self.members[part] for part in parts])

    def subgraph(self, parts: list[int]) -> Data:
        """Return these parts with the edges between them, without reading all the graph's edges."""
        nodes = self.nodes_of(parts)
        inside = self.edge_numbers[nodes.numpy()][:, nodes.numpy()].tocoo()
        edges = torch.from_numpy(inside.data)
        cut = Data(edge_index=torch.from_numpy(np.stack([inside.col, inside.row])).long())
        cut.num_nodes = len(nodes)
        for names, chosen in (self.graph.node_attrs(), nodes), (self.graph.edge_attrs(), edges):
            for name in names:
                if isinstance(self.graph[name], Tensor) and name != "edge_index":
                    cut[name] = self.graph[name].index_select(0, chosen)
        return cut


def assign(offsets: ndarray, neighbours: ndarray, count: int) -> ndarray:
    """Return each node's part. Hubs choose first, which cuts fewer edges."""
    order = np.argsort(-np.diff(offsets), kind="stable")
    owner = np.full(len(order), -1, np.int32)
    capacity = int(np.ceil(IMBALANCE * len(order) / count))
    for _ in range(PASSES):
        sizes, votes = np.zeros((2, count), np.int64)
        stream(offsets, neighbours, order, capacity, owner, sizes, votes)
    return owner


@kernel
def stream(
    offsets: ndarray,
    neighbours: ndarray,
    order: ndarray,
    capacity: int,
    owner: ndarray,
    sizes: ndarray,
    votes: ndarray,
) -> None:
    """Fill the parts anew. A node joins the one with the most neighbours times free places."""
    turn = 0  # Nodes with no part to follow are dealt out in turn.
    for node in order:
        owner[node] = -1
        for place in range(offsets[node], offsets[node + 1]):
            part = owner[neighbours[place]]
            if part >= 0:
                votes[part] += 1
        best, most = -1, 0
        for place in range(offsets[node], offsets[node + 1]):
            part = owner[neighbours[place]]
            if part >= 0:
                score = votes[part] * (capacity - sizes[part])
                if score > most:
                    best, most = part, score
                votes[part] = 0
        if best < 0:
            turn = (turn + 1) % len(sizes)
            while sizes[turn] >= capacity:
                turn = (turn + 1) % len(sizes)
            best = turn
        owner[node] = best
        sizes[best] += 1
