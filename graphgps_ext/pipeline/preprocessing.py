"""`dataset.preprocess`: what a run learns from its training rows, and applies to any graphs."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.encoding import Encoding, mean_and_spread
from graphgps_ext.datasets.link_splits import sorted_distinct
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.features import reads_raw_values
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.sources import table_columns
from graphgps_ext.transforms import structural

PARTS = {"x": "Node", "edge_attr": "Edge"}


def training_rows(config: Config, graphs: UserGraphs, is_trained: Tensor, attribute: str) -> Tensor:
    """Return an attribute's rows for the training graphs, or nodes and the edges into them."""
    if len(graphs) > 1:
        return torch.cat([graphs[n][attribute] for n in is_trained.nonzero()[:, 0].tolist()])
    (graph,) = graphs
    if label_level(config) == "link":
        return graph[attribute]
    return graph[attribute][
        is_trained[graph.edge_index[1]] if attribute == "edge_attr" else is_trained
    ]


def fitted_schema(config: Config, graphs: Any, is_trained: Tensor) -> Schema:
    """Learn how to encode the columns.

    Categories and gaps always are, since no network reads them.
    """
    schema = replace(getattr(graphs, "schema", Schema()), encodings={})
    is_on = config.dataset.preprocess
    if not is_on and getattr(graphs, "is_plain", True):
        return schema
    for attribute in PARTS:
        if attribute not in graphs[0] or reads_raw_values(config, attribute):
            continue
        rows = training_rows(config, graphs, is_trained, attribute)
        names = graphs.column_names(attribute)
        encoding = Encoding.fit(rows, names, graphs.categories.get(attribute, {}), is_on)
        schema.encodings[attribute] = asdict(encoding)
        if attribute == "x":
            alike = are_alike(encoding.apply(rows, graphs.categories.get("x", {})))
            schema.adds_structure = is_on and alike
        elif is_on and (name := table_columns(config).weight) in encoding.numeric:
            column = torch.cat([graph.edge_attr[:, names.index(name)] for graph in graphs])
            schema.weight = None if (column < 0).any() else name
    return schema


def are_alike(rows: Tensor) -> bool:
    return bool((rows == rows[:1]).all())


def label_scales(
    config: Config, graphs: Any, is_trained: Tensor
) -> tuple[list[float], list[float]]:
    if config.dataset.task_type != "regression" or not config.dataset.preprocess:
        return [], []
    labels = training_rows(config, graphs, is_trained, "y").reshape(-1, config.share.dim_out)
    mean, spread = mean_and_spread(labels.double())
    return mean.tolist(), spread.tolist()


def encoded(graphs: Any, schema: Schema) -> Sequence[Data]:
    """Encode the columns. `with_structure` then replaces those of nodes that are all alike."""
    if not schema.encodings:
        return graphs
    results = [copy.copy(graph) for graph in graphs]
    for attribute, stored in schema.encodings.items():
        if attribute not in results[0]:
            raise InputError("The model was trained on edge features, and these graphs have none.")
        encoding, parts = Encoding(**stored), [graph[attribute] for graph in results]
        raw, sizes = torch.cat(parts), [len(part) for part in parts]
        rows = encoding.apply(raw, getattr(graphs, "categories", {}).get(attribute, {}))
        if not encoding.width:
            rows = torch.ones(len(rows), 1)
        for graph, own in zip(results, rows.split(sizes)):
            graph[attribute] = own
        if attribute == "edge_attr" and schema.weight:
            for graph, own in zip(results, weights(raw, encoding, schema.weight).split(sizes)):
                graph.edge_weight = own
    return results


def with_structure(config: Config, graphs: Sequence[Data], schema: Schema) -> Sequence[Data]:
    if not schema.adds_structure:
        return graphs
    ends, nodes = all_edges(graphs)
    if config.dataset.to_undirected:  # Or the degrees would show which end a file lists first.
        ends = np.array(np.divmod(both_ways(ends, nodes), nodes), np.int32)
    rows = torch.from_numpy(structural.structural_features(ends, nodes))
    parts = rows.split([graph.num_nodes for graph in graphs])
    return [updated(copy.copy(graph), {"x": x}) for graph, x in zip(graphs, parts)]


def all_edges(graphs: Sequence[Data]) -> tuple[np.ndarray, int]:
    """Return the edges of some graphs as those of one, and its number of nodes."""
    if len(graphs) == 1:
        return graphs[0].edge_index.numpy(), graphs[0].num_nodes
    starts = np.cumsum([0, *(graph.num_nodes for graph in graphs)])
    shifted = [graph.edge_index.numpy() + start for graph, start in zip(graphs, starts)]
    return np.hstack(shifted), int(starts[-1])


def both_ways(ends: np.ndarray, nodes: int) -> np.ndarray:
    """List each edge and its opposite once, as source * nodes + target."""
    keys = ends * nodes
    keys += ends[::-1]
    return sorted_distinct(keys.ravel())


def weights(raw: Tensor, encoding: Encoding, name: str) -> Tensor:
    """Return the edge weights in units of their mean, which is the weight of a self-loop."""
    mean = encoding.means[encoding.numeric.index(name)] or 1.0
    return (raw[:, encoding.names.index(name)] / mean).nan_to_num(1.0).float()
