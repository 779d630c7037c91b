"""The generated long-range benchmarks, by name, in GraphGym and in any host."""

from __future__ import annotations

from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.long_range import BENCHMARKS, LongRange
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.precomputation import cache_folders


def load_long_range(format_name: str, name: str) -> Any:
    """A host's loader adds its encodings and splits. It takes us for GraphGym's `load_pyg`."""
    name = name.lower().replace("_", "-")
    if format_name.lower() != "generated" or name not in BENCHMARKS:
        return None
    if cfg.dataset.task != "graph":
        raise InputError(
            f"{name} is split by graphs: set dataset.task graph and, for labels of nodes, "
            "gnn.head inductive_node."
        )
    graphs = LongRange(name, cache_folders())
    for loader in register.loader_dict.values():
        if "load_pyg" in (names := getattr(loader, "__globals__", {})):
            with patch.dict(names, load_pyg=lambda *_: graphs):
                return loader("PyG", name, cfg.dataset.dir)
    for split, numbers in zip(SPLITS, graphs.split_idxs):
        graphs.collated[f"{split}_graph_index"] = torch.tensor(numbers)
    return graphs


def last_node(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """A pooling for labels that belong to one node of each graph, as GLoRa's do."""
    return x[-1:] if batch is None else x.index_select(0, batch.bincount().cumsum(0) - 1)
