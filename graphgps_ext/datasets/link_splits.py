"""Link prediction in one graph: which pairs are scored, and which edges the network may see."""

from __future__ import annotations

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.errors import InputError

DENSEST = 0.4  # the share of all pairs that may be linked


def distinct_links(graph: Data) -> np.ndarray:
    """List the links as `pair_keys`. Both directions and all repeats are one, and loops none."""
    ends = graph.edge_index.numpy()
    return sorted_distinct(pair_keys(ends, graph.num_nodes)[ends[0] != ends[1]])


def hold_out_links(
    graph: Data,
    masks: dict[str, Tensor],
    seed: int,
    index: int,
    is_source: np.ndarray | None = None,
) -> tuple[Data, dict[str, Tensor]]:
    """Return the graph with its training edges alone, and masks over its `edge_label_index`.

    The given `masks` are over `distinct_links`. Each part gets as many pairs without a link.
    Where links join two kinds of node, `is_source` tells them apart, and so do those pairs.
    """
    nodes, keys = graph.num_nodes, pair_keys(graph.edge_index.numpy(), graph.num_nodes)
    links, is_loop = distinct_links(graph), graph.edge_index[0] == graph.edge_index[1]
    seen = is_loop | torch.from_numpy(
        pd.Series(keys).isin(links[masks["train"].numpy()]).to_numpy(copy=True)
    )
    random = np.random.default_rng([seed, index, 1])
    pairs = np.append(links, unlinked(links, nodes, random, is_source))

    result = Data(graph.x, graph.edge_index[:, seen])
    for name in {"edge_attr", "edge_weight"} & set(graph.to_dict()):
        result[name] = graph[name][seen]
    result.edge_label_index = torch.from_numpy(np.stack(np.divmod(pairs, nodes)))
    result.edge_label = (torch.arange(len(pairs)) < len(links)).long()
    return result, {split: mask.repeat(2) for split, mask in masks.items()}


def pair_keys(ends: np.ndarray, nodes: int) -> np.ndarray:
    return np.minimum(*ends) * nodes + np.maximum(*ends)


def sorted_distinct(keys: np.ndarray) -> np.ndarray:
    """Do what `np.unique` does, several times as fast on a million keys. It sorts them in place."""
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


def unlinked(
    links: np.ndarray, nodes: int, random: np.random.Generator, is_source: np.ndarray | None
) -> np.ndarray:
    kinds = [] if is_source is None else [is_source.nonzero()[0], (~is_source).nonzero()[0]]
    pairs = len(kinds[0]) * len(kinds[1]) if kinds else nodes * (nodes - 1) / 2
    if len(links) > DENSEST * pairs:
        raise InputError(f"Link prediction needs at most {DENSEST:.0%} of all pairs to be linked.")
    found = links[:0]
    while len(found) < len(links):
        if kinds:
            ends = np.stack([random.choice(kind, 2 * len(links)) for kind in kinds])
        else:
            ends = random.integers(nodes, size=(2, 2 * len(links)))
        drawn = sorted_distinct(np.append(found, pair_keys(ends, nodes)[ends[0] != ends[1]]))
        found = drawn[links[np.searchsorted(links, drawn) % len(links)] != drawn]
    return random.permutation(found)[: len(links)]
