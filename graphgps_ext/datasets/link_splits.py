"""Link prediction in one graph: which pairs are scored, and which edges the network may see."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.errors import InputError

DENSEST = 0.25  # the share of all pairs that may be linked


def distinct_links(graph: Data) -> np.ndarray:
    """List the links as `pair_keys`. Both directions and all repeats are one, and loops none."""
    ends = graph.edge_index.numpy()
    return np.unique(pair_keys(ends[:, ends[0] != ends[1]], graph.num_nodes))


def hold_out_links(
    graph: Data, masks: dict[str, Tensor], seed: int, index: int
) -> tuple[Data, dict[str, Tensor]]:
    """Return the graph with its training edges alone, and masks over its `edge_label_index`.

    The given `masks` are over `distinct_links`. Each part gets as many pairs without a link.
    """
    nodes, keys = graph.num_nodes, pair_keys(graph.edge_index.numpy(), graph.num_nodes)
    links, is_loop = distinct_links(graph), graph.edge_index[0] == graph.edge_index[1]
    seen = is_loop | torch.from_numpy(np.isin(keys, links[masks["train"].numpy()]))
    pairs = np.append(links, unlinked(links, nodes, np.random.default_rng([seed, index, 1])))

    result = Data(graph.x, graph.edge_index[:, seen])
    for name in {"edge_attr", "edge_weight"} & set(graph.to_dict()):
        result[name] = graph[name][seen]
    result.edge_label_index = torch.from_numpy(np.stack(np.divmod(pairs, nodes)))
    result.edge_label = (torch.arange(len(pairs)) < len(links)).long()
    return result, {split: mask.repeat(2) for split, mask in masks.items()}


def pair_keys(ends: np.ndarray, nodes: int) -> np.ndarray:
    return ends.min(0) * nodes + ends.max(0)


def unlinked(links: np.ndarray, nodes: int, random: np.random.Generator) -> np.ndarray:
    if len(links) > DENSEST * nodes * (nodes - 1) / 2:
        raise InputError(f"Link prediction needs at most {DENSEST:.0%} of all pairs to be linked.")
    found = links[:0]
    while len(found) < len(links):
        ends = random.integers(nodes, size=(2, 2 * len(links)))
        drawn = pair_keys(ends[:, ends[0] != ends[1]], nodes)
        found = np.union1d(found, np.setdiff1d(drawn, links))
    return random.permutation(found)[: len(links)]
