"""Keeping a sample right, or visibly stale, through PyG's other transforms.

PyG guesses from a tensor's length whether it belongs to the nodes or the edges, and a sample often
has as many pairs as its graph has either. PyG has no way to declare an attribute, so its methods
are wrapped. Nothing changes for a graph without a sample.
"""

import copy
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import torch
from torch_geometric import transforms
from torch_geometric.data import Data
from torch_geometric.data.storage import GlobalStorage

NAMES = ("khop_edge_index", "khop_hop", "khop_sample")
STALE = 2**40  # It stays out of range when a batch shifts it.
RENUMBERING = ("RemoveIsolatedNodes", "LineGraph", "GridSampling", "FixedPoints")


@cache
def declare_attributes() -> None:
    for name in "is_node_attr", "is_edge_attr":
        setattr(GlobalStorage, name, sparing_the_sample(getattr(GlobalStorage, name)))
    Data.subgraph = marking_stale(Data.subgraph, place=0)
    for transform in (getattr(transforms, name) for name in RENUMBERING):
        method = "forward" if "forward" in vars(transform) else "__call__"
        setattr(transform, method, marking_stale(getattr(transform, method), place=1))


def sparing_the_sample(guess: Callable[[Any, str], bool]) -> Callable[[Any, str], bool]:
    return wraps(guess)(lambda store, key: key not in NAMES and guess(store, key))


def marking_stale(method: Callable[..., Any], place: int) -> Callable[..., Any]:
    """Wrap a method so that it marks a sample as stale. `place` is that of its graph argument."""

    @wraps(method)
    def cut(*args: Any, **kwargs: Any) -> Any:
        before = args[place] if len(args) > place else kwargs.get("data")
        if not isinstance(before, Data) or not all(name in before for name in NAMES):
            return method(*args, **kwargs)
        before = copy.copy(before)
        after = method(*args, **kwargs)
        is_same = after.num_nodes == before.num_nodes and after.edge_index is not None
        is_same = is_same and torch.equal(after.edge_index, before.edge_index)
        for name in NAMES:
            after[name] = before[name]
        if not is_same:
            after.khop_edge_index = torch.full_like(before.khop_edge_index.long(), STALE)
        return after

    return cut
