"""The last changes to graphs before a model sees them: edits, encodings, samples and parts."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.utils import coalesce

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.graphgym.precomputation import cache_folders, with_layer_inputs
from graphgps_ext.pipeline.lending import lent
from graphgps_ext.pipeline.networks.positional import ENCODINGS, used_encodings
from graphgps_ext.pipeline.parts import Parts, is_cut


class ModelInputs(NamedTuple):
    graphs: Sequence[Data]
    parts: Parts | None  # of a single graph that is cut


def with_direction(config: Config, graphs: Any) -> Config:
    """Count a table's edges in both directions, unless the config or the file says otherwise."""
    is_open = config.dataset.to_undirected is None and not getattr(graphs, "states_direction", True)
    return config | {"dataset.to_undirected": True} if is_open else config


def model_inputs(config: Config, graphs: Sequence[Data], is_cached: bool = True) -> ModelInputs:
    """Apply the edits that the config asks for, and add encodings and samples from the cache."""
    data = config.dataset
    with lent(config):
        has_integers = not data.node_encoder and not graphs[0].x.is_floating_point()
        if data.to_undirected or data.normalize_features or data.center_features or has_integers:
            graphs = [edited(config, graphs[index]) for index in range(len(graphs))]
        folders = cache_folders() if is_cached else []
        for name in used_encodings():
            graphs = precompute(graphs, ENCODINGS[name].recipe(), folders)
        parts = Parts(config, graphs[0]) if is_cut(config, graphs, "train") else None
        graphs = graphs if is_cut(config, graphs, "val") else with_layer_inputs(graphs, folders)
    return ModelInputs(graphs, parts)


def edited(config: Config, graph: Data) -> Data:
    graph = copy.copy(graph)
    if config.dataset.to_undirected:
        add_opposite_edges(config, graph)
    if config.dataset.normalize_features:
        graph.x = normalize(graph.x.float(), p=1, dim=1)
    if config.dataset.center_features:
        graph.x = graph.x - graph.x.float().mean(0)
    if not config.dataset.node_encoder:
        graph.x = graph.x.float()
    return graph


def add_opposite_edges(config: Config, graph: Data) -> None:
    """Give each edge an opposite, and merge repeated ones by the mean of their features.

    An opposite that is listed keeps its own features, but in the runs of release 0.1.
    """
    ends, nodes = graph.edge_index, graph.num_nodes
    has_values = graph.edge_attr is not None or config.share.weighted
    copied = torch.arange(ends.size(1))
    if has_values and config.dataset.version > 1:
        copied = copied[~torch.isin(ends[1] * nodes + ends[0], ends[0] * nodes + ends[1])]
    both = torch.cat([ends, ends[:, copied].flip(0)], dim=1)

    def merged(values: Tensor | None, reduce: str) -> tuple[Tensor, Tensor | None]:
        values = None if values is None else torch.cat([values, values[copied]])
        return coalesce(both, values, nodes, reduce)

    if config.share.weighted:
        graph.edge_weight = merged(graph.edge_weight, "mean")[1]
    are_codes = config.dataset.edge_encoder and config.dataset.edge_encoder_name == "Bond"
    graph.edge_index, graph.edge_attr = merged(graph.edge_attr, "max" if are_codes else "mean")
