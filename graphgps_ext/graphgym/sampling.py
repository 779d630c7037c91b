"""Choosing `hoga` samples whatever data set the other loaders return."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.loader import load_dataset

from graphgps_ext.datasets.khop_records import KHopRecipe
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.graphgym import hoga
from graphgps_ext.graphgym.layers import selected_layers
from graphgps_ext.graphgym.shared import cache_folders

_standing_aside = ContextVar("standing_aside", default=False)


def put_loader_first() -> None:
    """GraphGym takes the first loader that answers, and a host's answers for everything."""
    loaders = {"graphgps_ext.khop": load_sampled} | register.loader_dict
    register.loader_dict.clear()
    register.loader_dict.update(loaders)


@contextmanager
def standing_aside() -> Iterator[None]:
    token = _standing_aside.set(True)
    try:
        yield
    finally:
        _standing_aside.reset(token)


def load_sampled(*_: str) -> Sequence[Data] | None:
    if _standing_aside.get() or not needs_sample():
        return None
    hoga.attention_options()  # Loading can take minutes, so a mistake should show before it.
    with standing_aside():
        graphs = load_dataset()
    if len(graphs) == 1 and {cfg.train.sampler, cfg.val.sampler} != {"full_batch"}:
        graphs = copy.copy(graphs)
        graphs.transform = partial(keep_features, graphs.transform)
        return graphs
    return with_sample(graphs)


def needs_sample() -> bool:
    return "hoga" in selected_layers().values() and hoga.transform().max_hops > 1


def with_sample(graphs: Any) -> Sequence[Data]:
    """`graphs`, ready for the layer that the config selects."""
    if not needs_sample():
        return graphs
    return precompute(graphs, KHopRecipe(hoga.transform()), cache_folders())


def keep_features(transform: Any, graph: Data) -> Data:
    """Cutting would leave a sample stale. Each part is sampled later, from these raw features."""
    graph = graph if transform is None else transform(graph)
    graph.khop_x = torch.zeros(graph.num_nodes, 1) if graph.x is None else graph.x
    return graph
