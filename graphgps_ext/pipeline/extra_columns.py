"""Making features of the smiles, edge_weight, edge_type, pos and z of a `Data`."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.datasets.user_files.meaning.molecules import from_their_smiles
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.features import check_features, reads_raw_values
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.sources import table_columns

FIELDS = {"x": "node_features", "edge_attr": "edge_features"}


class ExtraColumn(NamedTuple):
    attribute: str  # which gets the column
    name: str
    values: Callable[[Data], Tensor]
    is_category: bool = False


def edge_lengths(graph: Data) -> Tensor:
    source, target = graph.pos[graph.edge_index]
    return (source - target).norm(dim=1)


def as_columns(config: Config, graphs: Any, known: Schema | None = None) -> Any:
    """Return a user's graphs with all their features in x and edge_attr, as `known` had them."""
    if not isinstance(graphs, UserGraphs):
        return graphs
    is_coded_otherwise = known is not None and not (
        known.has_molecules or reads_raw_values(config, "x")
    )
    if graphs.smiles and graphs.categories and is_coded_otherwise:
        raise InputError("The model was not trained on a table of molecules, and cannot read one.")
    by_cip = config.dataset.version > 1 if known is None else known.has_cip_chirality
    if graphs.smiles and needs_other_codes(config, graphs, known, by_cip):
        return from_their_smiles(graphs, by_cip)
    extras = {
        "edge_weight": ExtraColumn(
            "edge_attr", table_columns(config).weight, lambda g: g.edge_weight
        ),
        "edge_type": ExtraColumn("edge_attr", "edge_type", lambda g: g.edge_type, is_category=True),
        "pos": ExtraColumn("edge_attr", "length from pos", edge_lengths),
        "z": ExtraColumn("x", "z", lambda graph: graph.z, is_category=True),
    }
    present = {key: extra for key, extra in extras.items() if key in graphs[0]}
    if not present:
        return graphs
    graphs = replace(graphs, graphs=[*map(copy.copy, graphs.graphs)], unused=dict(graphs.unused))
    for key, extra in present.items():
        if reason := why_unused(config, key, extra, known):
            graphs.unused[reason] = [*graphs.unused.get(reason, []), key]
        else:
            graphs = with_column(graphs, extra)
        for graph in graphs.graphs if key != "edge_weight" else ():
            del graph[key]
    return graphs


def why_unused(config: Config, key: str, extra: ExtraColumn, known: Schema | None) -> str:
    if known is not None:
        return (
            ""
            if extra.name in (known.names(extra.attribute) or ())
            else "the network never had them"
        )
    if not config.dataset.preprocess:
        return "dataset.preprocess is False"
    if config.dataset.version == 1 and key != "edge_weight":
        return "release 0.1 began the run without them"
    return "the encoder takes only its own columns" * reads_raw_values(config, extra.attribute)


def with_column(graphs: UserGraphs, extra: ExtraColumn) -> UserGraphs:
    """Add a column to the graphs themselves, which must be copies, and to their names."""
    attribute, parts = extra.attribute, [extra.values(graph) for graph in graphs]
    column, categories = torch.cat(parts), dict(graphs.categories)
    if extra.is_category:
        kinds, column = column.unique(return_inverse=True)
        categories[attribute] = categories.get(attribute, {}) | {
            extra.name: [*map(str, kinds.tolist())]
        }
    names = [] if graphs.schema.names(attribute) == [] else graphs.column_names(attribute)
    for graph, own in zip(graphs, column.float()[:, None].split([*map(len, parts)])):
        graph[attribute] = torch.cat([graph[attribute].float(), own], dim=1) if names else own
    named: dict[str, Any] = {FIELDS[attribute]: [*names, extra.name]}
    schema, is_plain = replace(graphs.schema, **named), graphs.is_plain and not extra.is_category
    return replace(graphs, schema=schema, categories=categories, is_plain=is_plain)


def needs_other_codes(
    config: Config, graphs: UserGraphs, known: Schema | None, by_cip: bool
) -> bool:
    if graphs.categories:
        return graphs.schema.has_cip_chirality != by_cip
    if known is not None:
        return known.has_molecules
    if graphs[0].x.is_floating_point() or label_level(config) != "graph":
        return False
    try:
        check_features(config, graphs)
    except InputError:
        return reads_raw_values(config, "x") or reads_raw_values(config, "edge_attr")
    return config.dataset.preprocess and graphs[0].num_node_features == 9
