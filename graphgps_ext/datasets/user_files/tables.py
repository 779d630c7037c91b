"""Graphs from a table of nodes, one of edges and perhaps one of graphs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data

from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.datasets.user_files.columns import (
    Columns,
    Features,
    feature_names,
    is_text,
    read_features,
    read_labels,
    read_splits,
)
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs, split_members
from graphgps_ext.datasets.user_files.sheet import Sheet
from graphgps_ext.errors import InputError, listing

TOTALS = ("total", "totals", "grand total", "sum")


@dataclass
class Tables:
    nodes: Sheet
    edges: Sheet
    graphs: Sheet | None
    columns: Columns  # with the roles that the reader has found
    states_direction: bool = False
    is_classic: bool = False  # nodes.csv and edges.csv with named roles
    notes: list[str] = field(default_factory=list)

    @property
    def label_sheets(self) -> dict[str, Sheet]:
        return {"node": self.nodes} | ({} if self.graphs is None else {"graph": self.graphs})

    def read(self, known: Schema | None) -> UserGraphs:
        """New graphs are read by the `known` schema, and need no labels or splits."""
        nodes, columns = self.nodes, self.columns
        if not len(nodes):
            raise InputError(f"{nodes.path} lists no nodes.")
        for name in (*columns.ignore, *columns.categorical) if known is None else ():
            if not any(name in sheet for sheet in (nodes, self.edges, self.graphs or ())):
                raise nodes.missing_column(name, list(nodes.cells))
        graph_ids, graph_of_node = group_nodes(nodes, self.graphs, columns.graph)
        ends = find_ends(self.edges, nodes, graph_of_node, columns)
        last = nodes[columns.id].tail(1 * (len(nodes) - 1 not in ends))
        remedy = "Delete the row or, if it is a node, move it up."
        nodes.refuse(last, last.str.lower().isin(TOTALS), "looks like a row of totals", remedy)

        x = self.features(nodes, "x", known)
        edge_attr = self.features(self.edges, "edge_attr", known)
        result = UserGraphs(
            [],
            schema=Schema(x.names, edge_attr.names) if known is None else known,
            graph_ids=graph_ids,
            categories={"x": x.categories, "edge_attr": edge_attr.categories},
            is_plain=x.are_plain and edge_attr.are_plain,
            states_direction=self.states_direction,
            notes=list(self.notes),
        )
        node_groups, place = groups(graph_of_node, len(graph_ids)), np.empty(len(nodes), int)
        for members, links in zip(node_groups, groups(graph_of_node[ends[0]], len(graph_ids))):
            place[members] = np.arange(len(members))
            result.graphs.append(
                Data(
                    x.values[members] if x.names else torch.ones(len(members), 1),
                    torch.from_numpy(place[ends[:, links]]),
                    edge_attr.values[links] if edge_attr.names else None,
                )
            )
        node_ids = nodes.ids(columns.id).to_numpy()
        result.node_ids = [node_ids[members].tolist() for members in node_groups]
        if known is None and columns.has_labels:
            self.add_labels(result, node_groups)
            if columns.reads_split and self.graphs is not None and columns.split in self.graphs:
                result.split_idxs = split_members(read_splits(self.graphs, columns.split))
            elif columns.reads_split and columns.split in nodes:
                split_by_nodes(result, nodes, columns.split, graph_of_node)
        if known is None:
            result.notes += self.notes_on_roles()
        return result

    def own_roles(self, sheet: Sheet) -> set[str | None]:
        columns = self.columns
        if sheet is self.edges:
            return {columns.source, columns.target, columns.graph, columns.id, *columns.ignore}
        labels = [] if columns.labels_per_graph else columns.label
        return {
            columns.id,
            columns.graph,
            columns.split,
            columns.node_name,
            *labels,
            *columns.ignore,
        }

    def features_in(self, sheet: Sheet) -> list[str]:
        """In nodes.csv and edges.csv, the name of a role is no feature in either."""
        if self.is_classic:
            return feature_names(sheet, self.columns)
        return sorted(name for name in sheet.cells if name not in self.own_roles(sheet))

    def notes_on_roles(self) -> list[str]:
        columns, notes = self.columns, []
        for name in (*columns.label, columns.split) if not columns.has_labels else ():
            if name in self.edges and name not in columns.ignore:
                raise InputError(
                    f"Every edge of {self.edges.path} is taken for a link, and they are split at "
                    f"random, whatever its column '{name}' says. Delete rows that are no links, "
                    "and list that column in dataset.columns.ignore."
                )
        for sheet, part in (self.nodes, "nodes"), (self.edges, "edges"):
            used = {*self.features_in(sheet), *self.own_roles(sheet)}
            if unused := [name for name in sheet.cells if name not in used]:
                notes.append(
                    f"Not used of the {part}, for having a role's name: {listing(unused)}."
                )
        return notes

    def features(self, sheet: Sheet, attribute: str, known: Schema | None) -> Features:
        names = self.features_in(sheet)
        if known is not None:
            trained, encoding = known.names(attribute), known.encodings.get(attribute, {})
            names = names if trained is None else trained
            return read_features(sheet, names, encoding.get("kinds", ()), gaps=bool(encoding))
        listed = self.columns.categorical
        return read_features(sheet, names, [n for n in names if n in listed or is_text(sheet[n])])

    def add_labels(self, result: UserGraphs, node_groups: list[np.ndarray]) -> None:
        columns = self.columns
        if (sheet := self.graphs if columns.labels_per_graph else self.nodes) is None:
            raise InputError(
                f"Labels of graphs belong in {self.nodes.path.with_name('graphs.csv')}, which does "
                "not exist. For labels of nodes, set dataset.task node."
            )
        is_listed = columns.label[0] in columns.categorical
        names_classes = columns.names_classes or is_listed or not result.is_plain
        y = read_labels(sheet, replace(columns, names_classes=names_classes), result.schema)
        for index, graph in enumerate(result.graphs):
            graph.y = y[node_groups[index]] if sheet is self.nodes else y[index, None]
        if self.graphs is not None and (unused := feature_names(self.graphs, columns)):
            result.notes.append(f"Not used, since they describe whole graphs: {listing(unused)}.")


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
