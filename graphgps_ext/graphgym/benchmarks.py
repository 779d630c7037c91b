"""Our benchmarks by name, in GraphGym and in any host, and what networks need for them."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.nn import Linear, Module
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.models.layer import MLP, new_layer_config

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.cache import FOLDER
from graphgps_ext.datasets.long_range import BENCHMARKS, load_generated
from graphgps_ext.datasets.real_networks import real_benchmark
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.precomputation import cache_folders

TASK_HINTS = {
    "graph": "is split by graphs: set dataset.task graph and, for labels of nodes, gnn.head "
    "inductive_node.",
    "node": "is one graph with labels of nodes: set dataset.task node.",
}


def load_our_benchmark(format_name: str, name: str) -> Any:
    """Return the benchmark that a config names, or None if it is not one of ours."""
    generated = name.lower().replace("_", "-")
    if real := real_benchmark(format_name):
        check_task(format_name, real.task)
        root = Path(cfg.dataset.dir).expanduser()
        graphs = real.load(name, root, [*cache_folders(), root / FOLDER])
    elif format_name.lower() == "generated" and generated in BENCHMARKS:
        check_task(generated, "graph")
        graphs = load_generated(generated, cache_folders())
    else:
        return None
    cfg.share.dim_edge = graphs.num_edge_features
    # A host's loader adds its encodings and splits. It takes us for GraphGym's `load_pyg`.
    for loader in register.loader_dict.values():
        if "load_pyg" in (names := getattr(loader, "__globals__", {})):
            with patch.dict(names, load_pyg=lambda *_: graphs):
                return loader("PyG", name, cfg.dataset.dir)
    for split, numbers in zip(SPLITS, getattr(graphs, "split_idxs", ())):
        graphs.collated[f"{split}_graph_index"] = torch.tensor(numbers)
    return graphs


def check_task(benchmark: str, task: str) -> None:
    if cfg.dataset.task != task:
        raise InputError(f"{benchmark} {TASK_HINTS[task]}")


class BenchmarkEdge(Module):
    """Embeds our benchmarks' edge features. The hosts' `LinearEdge` knows only their own sets."""

    def __init__(self, width: int) -> None:
        super().__init__()
        if not cfg.share.dim_edge:
            raise InputError("The encoder BenchmarkEdge is for PowerFlow, Roads and OpenVaccine.")
        self.linear = Linear(cfg.share.dim_edge, width)

    def forward(self, batch: Data) -> Data:
        batch.edge_attr = self.linear(batch.edge_attr)
        return batch


class LabelledNodeHead(Module):
    """`inductive_node` without the nodes whose labels are NaN, which a host's loss cannot skip."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.mlp = MLP(new_layer_config(dim_in, dim_out, cfg.gnn.layers_post_mp, False, True, cfg))

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        is_labelled = ~batch.y.reshape(len(batch.x), -1).isnan().any(1)
        return self.mlp(batch.x)[is_labelled], batch.y[is_labelled]


def last_node(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """Pool by taking each graph's last node, to which GLoRa's label belongs."""
    return x[-1:] if batch is None else x.index_select(0, batch.bincount().cumsum(0) - 1)
