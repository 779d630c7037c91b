"""Distance to a marked node, in trees that are nearly paths."""

import numpy as np
import torch
from torch_geometric.data import Data

BRANCHING, FARTHEST_PARENT = 0.1, 10


def marked_trees(count: int, fewest_nodes: int, most_nodes: int) -> list[Data]:
    random = np.random.default_rng([fewest_nodes, most_nodes])
    sizes = random.integers(fewest_nodes, most_nodes + 1, count)
    return [marked_tree(int(size), random) for size in sizes]


def marked_tree(size: int, random: np.random.Generator) -> Data:
    """Make a tree with one marked node.

    Features are mark and degree, and labels distances to it.
    """
    children = np.arange(1, size)
    steps_back = random.integers(1, np.minimum(children, FARTHEST_PARENT) + 1)
    parents = children - np.where(random.random(size - 1) < BRANCHING, steps_back, 1)
    mark = int(random.integers(size))

    distance, ancestor = np.full(size, -1), mark
    distance[mark] = 0
    while ancestor:
        distance[parents[ancestor - 1]] = distance[ancestor] + 1
        ancestor = parents[ancestor - 1]
    for child, parent in zip(children, parents):  # All other nodes are reached from their parents.
        if distance[child] < 0:
            distance[child] = distance[parent] + 1

    edge_index = np.stack([np.append(children, parents), np.append(parents, children)])
    x = np.stack([np.arange(size) == mark, np.bincount(edge_index[0])], axis=1)
    y = torch.tensor(distance, dtype=torch.float32)
    return Data(torch.tensor(x, dtype=torch.float32), torch.tensor(edge_index).long(), y=y)
