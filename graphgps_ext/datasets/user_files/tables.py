"""Graphs from a folder with nodes.csv, edges.csv and perhaps graphs.csv."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.datasets.user_files.csv_reading import MISSING, Sheet
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs, split_members, split_name
from graphgps_ext.errors import InputError, blaming

NO_FEATURE = "If the column is no feature, list it in dataset.columns.ignore."
TOTALS = ("total", "totals", "grand total", "sum")


@dataclass
class Columns:
    """Lower-case names. Every other column of the node and edge tables is a feature."""

    id: str = "id"
    source: str = "source"
    target: str = "target"
    graph: str = "graph"
    split: str = "split"
    label: list[str] = field(default_factory=lambda: ["label"])
    ignore: list[str] = field(default_factory=list)
    labels_per_graph: bool = False
    labels_are_classes: bool = True


def read_tables(folder: Path, columns: Columns, known: Schema | None) -> UserGraphs:
    files = {path.name.lower(): path for path in folder.iterdir()}
    nodes = Sheet(files.get("nodes.csv", folder / "nodes.csv"), columns.id)
    edges = Sheet(files.get("edges.csv", folder / "edges.csv"), columns.source)
    graphs = Sheet(files["graphs.csv"], columns.graph) if "graphs.csv" in files else None
    if not len(nodes):
        raise InputError(f"{nodes.path} lists no nodes.")
    for name in columns.ignore if known is None else ():
        if not any(name in sheet for sheet in (nodes, edges, graphs or ())):
            raise nodes.missing_column(name, list(nodes.cells))
    schema = Schema() if known is None else known

    graph_ids, graph_of_node = group_nodes(nodes, graphs, columns.graph)
    ends = find_ends(edges, nodes, graph_of_node, columns)
    last = nodes[columns.id].tail(1 * (len(nodes) - 1 not in ends))
    remedy = "Delete the row or, if it is a node, move it up."
    nodes.refuse(last, last.str.lower().isin(TOTALS), "looks like a row of totals", remedy)
    x, schema.node_features = features(nodes, columns, schema.node_features)
    edge_attr, schema.edge_features = features(edges, columns, schema.edge_features)

    result, place = UserGraphs([], schema=schema, graph_ids=graph_ids), np.empty(len(nodes), int)
    node_groups = groups(graph_of_node, len(graph_ids))
    edge_groups = groups(graph_of_node[ends[0]], len(graph_ids))
    for members, links in zip(node_groups, edge_groups):
        place[members] = np.arange(len(members))
        result.graphs.append(
            Data(
                x[members] if x.size(1) else torch.ones(len(members), 1),
                torch.from_numpy(place[ends[:, links]]),
                edge_attr[links] if edge_attr.size(1) else None,
            )
        )
    node_ids = nodes.ids(columns.id).to_numpy()
    result.node_ids = [node_ids[members].tolist() for members in node_groups]
    if known is not None:  # New graphs need no labels or splits.
        return result

    if (labelled := graphs if columns.labels_per_graph else nodes) is None:
        raise InputError(
            f"Labels of graphs belong in {folder / 'graphs.csv'}, which does not exist. For labels "
            "of nodes, set dataset.task node."
        )
    y = read_labels(labelled, columns, schema)
    for index, graph in enumerate(result.graphs):
        graph.y = y[node_groups[index]] if labelled is nodes else y[index, None]
    if graphs is not None and columns.split in graphs:
        result.split_idxs = split_members(read_splits(graphs, columns.split))
    elif columns.split in nodes:
        split_by_nodes(result, nodes, columns.split, graph_of_node)
    return result


def groups(keys: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows that have each key, in their order."""
    return np.split(keys.argsort(kind="stable"), np.bincount(keys, minlength=count).cumsum()[:-1])


def group_nodes(nodes: Sheet, graphs: Sheet | None, name: str) -> tuple[list[str], np.ndarray]:
    """The graphs' ids, and the number of each node's graph."""
    if graphs is None and name not in nodes:
        return ["0"], np.zeros(len(nodes), int)
    owners = nodes.ids(name)
    ids = owners.drop_duplicates() if graphs is None else graphs.ids(name)
    if graphs is not None:
        graphs.refuse(ids, ids.duplicated(), "is listed twice")
        nodes.refuse(owners, ~owners.isin(ids), f"is no graph of {graphs.path.name}")
        graphs.refuse(ids, ~ids.isin(owners), f"has no node in {nodes.path.name}")
    return list(ids), pd.Index(ids).get_indexer(owners)


def find_ends(
    edges: Sheet, nodes: Sheet, graph_of_node: np.ndarray, columns: Columns
) -> np.ndarray:
    """[2, edges], as rows of the node table. Where edges name their graph, ids are local to it."""
    scope = [columns.graph] if columns.graph in edges else []

    def keys(sheet: Sheet, name: str) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([sheet.ids(column) for column in (*scope, name)])

    known = keys(nodes, columns.id)
    remedy = f"If each graph has its own ids, give {edges.path.name} a column '{columns.graph}'."
    local = columns.graph in nodes and not scope
    nodes.refuse(nodes[columns.id], known.duplicated(), "is listed twice", remedy * local)
    ends = np.stack([known.get_indexer(keys(edges, n)) for n in (columns.source, columns.target)])
    for name, rows in zip((columns.source, columns.target), ends):
        where = " in this graph" * len(scope)
        edges.refuse(edges[name], rows < 0, f"is no id of {nodes.path.name}{where}")
    apart = graph_of_node[ends[0]] != graph_of_node[ends[1]]
    edges.refuse(edges[columns.target], apart, "is in another graph than the source")
    return ends


def features(sheet: Sheet, columns: Columns, names: list[str] | None) -> tuple[Tensor, list[str]]:
    """In the order of their names, so that the order of the columns does not matter."""
    if names is None:
        roles = columns.id, columns.source, columns.target, columns.graph, columns.split
        names = sorted(set(sheet.cells) - {*roles, *columns.label, *columns.ignore})
    return torch.from_numpy(sheet.numbers(names, NO_FEATURE)), names


def read_labels(sheet: Sheet, columns: Columns, schema: Schema) -> Tensor:
    """[rows, names], NaN where missing. Classes other than 0, 1, ... are named in `schema`."""
    schema.labels = names = columns.label
    if not columns.labels_are_classes or len(names) > 1:
        return torch.from_numpy(sheet.numbers(names, "", gaps=True))
    text = sheet.words(names[0])
    given = text[~text.str.lower().isin(MISSING)]
    fractions = given.str.fullmatch(r"-?\d*[.,]\d+").astype(bool)
    sheet.refuse(given, fractions, "is no class", "For numbers, set dataset.task_type regression.")
    if given.str.fullmatch(r"\d{1,4}").all():
        return torch.tensor(given.astype(float).reindex(text.index).to_numpy())[:, None].float()
    # The first spelling of a class stands for those that differ from it in letter case.
    keys = text.str.normalize("NFKC").str.lower()
    spellings = given.groupby(keys).first()
    schema.classes = list(spellings)
    codes = torch.tensor(spellings.index.get_indexer(keys)).float()
    return codes.where(codes >= 0, torch.nan)[:, None]


def read_splits(sheet: Sheet, name: str) -> np.ndarray:
    meanings = {}
    for row, text in sheet[name].drop_duplicates().items():
        with blaming(f"{sheet.path}, row {row}, column '{name}'"):
            meanings[text] = split_name(text)
    return sheet[name].map(meanings).to_numpy()


def split_by_nodes(result: UserGraphs, nodes: Sheet, name: str, graph_of_node: np.ndarray) -> None:
    splits = read_splits(nodes, name)
    if len(result) == 1:
        updated(result[0], {f"{split}_mask": torch.tensor(splits == split) for split in SPLITS})
        return
    of_graphs = splits[np.unique(graph_of_node, return_index=True)[1]]
    remedy = "Several graphs are split as whole graphs."
    nodes.refuse(
        nodes[name], splits != of_graphs[graph_of_node], "differs within its graph", remedy
    )
    result.split_idxs = split_members(of_graphs)
