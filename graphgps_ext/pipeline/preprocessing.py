"""`dataset.preprocess`: what a run learns from its training rows, and applies to any graphs."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.utils import to_undirected

from graphgps_ext.datasets.encoding import Encoding, mean_and_spread
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.datasets.user_files.molecules import from_their_smiles
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.features import check_features, reads_raw_values
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.sources import table_columns
from graphgps_ext.transforms import structural

PARTS = {"x": "Node", "edge_attr": "Edge"}


def as_columns(graphs: Any, known: Schema | None = None) -> Any:
    """With OGB's codes for molecules, and with edge weights among the edge features."""
    if not isinstance(graphs, UserGraphs):
        return graphs
    is_coded_otherwise = known is not None and not (known.has_molecules or reads_raw_values("x"))
    if graphs.smiles and graphs.categories and is_coded_otherwise:
        raise InputError("The model was not trained on a table of molecules, and cannot read one.")
    if graphs.smiles and not graphs.categories and needs_other_codes(graphs, known):
        return from_their_smiles(graphs)
    is_wanted = cfg.dataset.preprocess if known is None else "edge_attr" in known.encodings
    if "edge_weight" not in graphs[0] or not is_wanted:
        return graphs
    result = replace(graphs, graphs=[copy.copy(graph) for graph in graphs.graphs])
    for graph in result.graphs:
        columns = graph.edge_attr, graph.edge_weight[:, None]
        graph.edge_attr = torch.cat([part.float() for part in columns if part is not None], dim=1)
    names = [*unnamed("edge_attr", graphs[0].num_edge_features), table_columns().weight]
    return replace(result, schema=replace(graphs.schema, edge_features=names))


def unnamed(attribute: str, width: int) -> list[str]:
    return [f"{attribute}[{column}]" for column in range(width)]


def needs_other_codes(graphs: UserGraphs, known: Schema | None) -> bool:
    if known is not None:
        return known.has_molecules
    if graphs[0].x.is_floating_point() or label_level() != "graph":
        return False
    try:
        check_features(graphs)
    except InputError:
        return reads_raw_values("x") or reads_raw_values("edge_attr")
    return cfg.dataset.preprocess and graphs[0].num_node_features == 9


def training_rows(graphs: UserGraphs, is_trained: Tensor, attribute: str) -> Tensor:
    """Of a single graph: the training nodes and the edges into them, or all for links."""
    if len(graphs) > 1:
        return torch.cat([graphs[n][attribute] for n in is_trained.nonzero()[:, 0].tolist()])
    (graph,) = graphs
    if label_level() == "link":
        return graph[attribute]
    return graph[attribute][
        is_trained[graph.edge_index[1]] if attribute == "edge_attr" else is_trained
    ]


def fitted_schema(graphs: Any, is_trained: Tensor) -> Schema:
    """Categories and gaps are always encoded, since no network could read them."""
    schema, is_on = (
        replace(getattr(graphs, "schema", Schema()), encodings={}),
        cfg.dataset.preprocess,
    )
    if not is_on and getattr(graphs, "is_plain", True):
        return schema
    for attribute in PARTS:
        if attribute not in graphs[0] or reads_raw_values(attribute):
            continue
        rows = training_rows(graphs, is_trained, attribute)
        names = schema.names(attribute) or unnamed(attribute, rows.size(1))
        encoding = Encoding.fit(rows, names, graphs.categories.get(attribute, {}), is_on)
        schema.encodings[attribute] = asdict(encoding)
        if attribute == "x":
            alike = are_alike(encoding.apply(rows, graphs.categories.get("x", {})))
            schema.adds_structure = is_on and alike
        elif is_on and (name := table_columns().weight) in encoding.numeric:
            column = torch.cat([graph.edge_attr[:, names.index(name)] for graph in graphs])
            schema.weight = None if (column < 0).any() else name
    return schema


def are_alike(rows: Tensor) -> bool:
    return bool((rows == rows[:1]).all())


def label_scales(graphs: Any, is_trained: Tensor) -> tuple[list[float], list[float]]:
    if cfg.dataset.task_type != "regression" or not cfg.dataset.preprocess:
        return [], []
    labels = training_rows(graphs, is_trained, "y").reshape(-1, cfg.share.dim_out)
    mean, spread = mean_and_spread(labels.double())
    return mean.tolist(), spread.tolist()


def encoded(graphs: Any, schema: Schema) -> Sequence[Data]:
    if not schema.encodings:
        return graphs
    results = [copy.copy(graph) for graph in graphs]
    for attribute, stored in schema.encodings.items():
        if attribute not in results[0]:
            raise InputError("The model was trained on edge features, and these graphs have none.")
        encoding, parts = Encoding(**stored), [graph[attribute] for graph in results]
        raw, sizes = torch.cat(parts), [len(part) for part in parts]
        rows = encoding.apply(raw, getattr(graphs, "categories", {}).get(attribute, {}))
        if attribute == "x" and schema.adds_structure:
            rows = structure_of(results)
        elif not encoding.width:
            rows = torch.ones(len(rows), 1)
        for graph, own in zip(results, rows.split(sizes)):
            graph[attribute] = own
        if attribute == "edge_attr" and schema.weight:
            for graph, own in zip(results, weights(raw, encoding, schema.weight).split(sizes)):
                graph.edge_weight = own
    return results


def structure_of(graphs: Sequence[Data]) -> Tensor:
    starts = torch.tensor([0, *(graph.num_nodes for graph in graphs)]).cumsum(0)
    ends = torch.cat([graph.edge_index + start for graph, start in zip(graphs, starts)], dim=1)
    if cfg.dataset.to_undirected:  # Or the degrees would show which end a file lists first.
        ends = to_undirected(ends, num_nodes=int(starts[-1]))
    return torch.from_numpy(structural.structural_features(ends.numpy(), int(starts[-1])))


def weights(raw: Tensor, encoding: Encoding, name: str) -> Tensor:
    """In units of their mean, which a self-loop has too."""
    mean = encoding.means[encoding.numeric.index(name)] or 1.0
    return (raw[:, encoding.names.index(name)] / mean).nan_to_num(1.0).float()
