"""Generated sets, which need no download."""

import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected


def chains(count: int = 200, length: int = 20, classes: int = 5) -> Data:
    """Make paths whose nodes all share a class that only the first node's features reveal.

    Whole paths are split 60/20/20. A network that sees k hops can know k + 1 nodes of each path,
    and must guess the rest.
    """
    path = torch.arange(count).repeat_interleave(length)
    place = torch.arange(length).repeat(count)
    y = path % classes
    x = torch.nn.functional.one_hot(y, classes).float() * (place == 0)[:, None]
    followers = place.nonzero().flatten()
    part = path / count
    return Data(
        x=x,
        y=y,
        edge_index=to_undirected(torch.stack([followers - 1, followers])),
        train_mask=part < 0.6,
        val_mask=(part >= 0.6) & (part < 0.8),
        test_mask=part >= 0.8,
    )


def rings(count: int = 200) -> list[Data]:
    """Make graphs that are one ring (class 0) or two (class 1), of 6 to 10 nodes in all.

    Every node has two neighbours and the same feature, so passing messages cannot tell the classes
    apart. The Laplacian's second eigenvalue can: it is 0 for two rings.
    """
    graphs = []
    for index in range(count):
        nodes, label = torch.arange(6 + index // 2 % 5), index % 2
        parts = nodes.tensor_split(1 + label)
        edge_index = torch.stack([nodes, torch.cat([ring.roll(1) for ring in parts])])
        x, y = torch.ones(len(nodes), 1), torch.tensor([label])
        graphs.append(Data(x, to_undirected(edge_index), y=y))
    return graphs
