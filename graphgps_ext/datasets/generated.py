"""Generated sets, which need no download."""

import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected


def chains(count: int = 200, length: int = 20, classes: int = 5) -> Data:
    """Paths whose nodes all share a class that only the first node's features reveal.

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
