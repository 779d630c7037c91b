"""Giving the selected layers what they need precomputed, whichever loader supplies the graphs."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path
from torch_geometric.data import Data
from torch_geometric.graphgym.loader import load_dataset

from graphgps_ext.datasets.cache import FOLDER
from graphgps_ext.datasets.precomputed import Recipe, added_by, precompute, precompute_in_memory
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import selected_transforms

_is_skipped = ContextVar("skip_precomputation", default=False)


@contextmanager
def skip_precomputation() -> Iterator[None]:
    token = _is_skipped.set(True)
    try:
        yield
    finally:
        _is_skipped.reset(token)


def is_precomputation_skipped() -> bool:
    return _is_skipped.get()


def load_precomputed() -> Sequence[Data] | None:
    """Add the layers' inputs to what the other loaders return. Return None if they need none."""
    if not selected_transforms():
        return None
    with skip_precomputation():
        graphs = load_dataset()
    if len(graphs) == 1 and {cfg.train.sampler, cfg.val.sampler} != {"full_batch"}:
        graphs = copy.copy(graphs)
        graphs.transform = partial(keep_features, graphs.transform)
        return graphs
    return with_layer_inputs(graphs, cache_folders())


def with_layer_inputs(graphs: Any, folders: Sequence[Path]) -> Sequence[Data]:
    """Add to each graph what the selected layers need precomputed."""
    for transform in selected_transforms():
        if isinstance(transform, Recipe):
            graphs = precompute(graphs, transform, folders)
        else:
            graphs = precompute_in_memory(graphs, transform)
    return graphs


def keep_features(transform: Any, graph: Data) -> Data:
    """Keep the raw features, from which each part is precomputed after the graph is cut."""
    graph = graph if transform is None else transform(graph)
    graph.raw_x = torch.zeros(graph.num_nodes, 1) if graph.x is None else graph.x
    return graph


def complete_part(batch: Data) -> None:
    """Precompute for a part that a loader has cut from a graph of `keep_features`."""
    if "raw_x" in batch:
        raw = Data(x=batch.raw_x, edge_index=batch.edge_index)
        del batch.raw_x
        for transform in selected_transforms():
            for name, value in added_by(transform, raw).items():
                batch[name] = value


def cache_folders() -> list[Path]:
    """List the caches in order of preference. The user's own serves if the data's is read-only."""
    if cfg.dataset.cache_dir:
        return [Path(cfg.dataset.cache_dir).expanduser()]
    beside_data = Path(cfg.dataset.dir).expanduser() / FOLDER
    return [beside_data, user_cache_path("graphgps_ext")]
