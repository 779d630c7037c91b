"""Graphs from a table of nodes, one of edges and perhaps one of graphs."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs, split_members
from graphgps_ext.datasets.user_files.meaning.cells import CellReader, check_is_no_amount, is_text
from graphgps_ext.datasets.user_files.meaning.edges import (
    find_ends,
    places_in,
    with_stated_directions,
)
from graphgps_ext.datasets.user_files.meaning.features import (
    NO_NUMBER,
    Features,
    read_features,
    with_vectors_split,
)
from graphgps_ext.datasets.user_files.meaning.labels import read_labels, read_splits
from graphgps_ext.datasets.user_files.meaning.screening import is_code, why_unused
from graphgps_ext.datasets.user_files.parsing.parsed import Tables
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH, ID, Sheet, missing_column
from graphgps_ext.errors import InputError

TOTALS = ("total", "totals", "grand total", "sum")


def from_tables(tables: Tables, columns: Columns, known: Schema | None) -> UserGraphs:
    tables = with_stated_directions(tables, columns)
    nodes = tables.nodes
    if not len(nodes):
        raise InputError(f"{nodes.path} lists no nodes.")
    if known is None:
        check_names(tables, columns)
        if not len(tables.edges):
            columns.doubt(f"{tables.edges.path} lists no edges.")
    graph_ids, graph_of_node = group_nodes(nodes, tables.graphs)
    ends = find_ends(tables.edges, nodes, graph_of_node)
    if nodes[ID][-1].lower() in TOTALS and len(nodes) - 1 not in ends:
        remedy = "Delete the row or, if it is a node, move it up."
        is_last = np.arange(len(nodes)) == len(nodes) - 1
        nodes.refuse(nodes[ID], is_last, "looks like a row of totals", remedy)

    result = UserGraphs([], graph_ids=graph_ids, notes=list(tables.notes))
    x, edge_attr = (
        features_of(tables, part, columns, known, result) for part in ("x", "edge_attr")
    )
    result.schema = known or Schema(x.names, edge_attr.names)
    result.categories = {"x": x.categories, "edge_attr": edge_attr.categories}
    result.is_plain = x.are_plain and edge_attr.are_plain
    result.states_direction = tables.states_direction
    if tables.has_two_kinds:
        result.is_source = np.bincount(ends[0], minlength=len(nodes)) > 0

    node_groups, place = groups(graph_of_node, len(graph_ids)), np.empty(len(nodes), np.int64)
    for members, links in zip(node_groups, groups(graph_of_node[ends[0]], len(graph_ids))):
        place[members] = np.arange(len(members))
        result.graphs.append(
            Data(
                x.values[members] if x.names else torch.ones(len(members), 1),
                torch.from_numpy(place[ends[:, links]]),
                edge_attr.values[links] if edge_attr.names else None,
            )
        )
    node_ids = np.array(nodes[ID].cells, object)
    result.node_ids = [node_ids[members].tolist() for members in node_groups]
    if known is None and columns.has_labels:
        add_labels(result, tables, columns, node_groups)
        add_split(result, tables, columns, graph_of_node)
    return result


def check_names(tables: Tables, columns: Columns) -> None:
    """Refuse a column that the user has named in vain, and one that link prediction would miss."""
    sheets = [sheet for sheet in (tables.nodes, tables.edges, tables.graphs) if sheet is not None]
    present = [column.name for sheet in sheets for column in sheet.columns.values()]
    for name in *columns.ignore, *columns.categorical, *columns.keep:
        if name not in (*present, "type"):
            raise missing_column(tables.nodes.path, name, present)
    for name in (*columns.label, columns.split) if not columns.has_labels else ():
        is_filled = name in tables.edges and any(tables.edges[name].values)
        if is_filled and name not in columns.ignore and name not in columns.keep:
            raise InputError(
                f"Every edge of {tables.edges.path} is taken for a link, and they are split at "
                f"random, whatever its column '{name}' says. Delete rows that are no links, "
                "and list that column in --ignore (dataset.columns.ignore)."
            )


def features_of(
    tables: Tables, attribute: str, columns: Columns, known: Schema | None, result: UserGraphs
) -> Features:
    """Read the features of the nodes (x) or the edges, and note in `result` what is left out."""
    sheet = tables.nodes if attribute == "x" else tables.edges
    taken = {*columns.label} if attribute == "x" and not columns.labels_per_graph else set()
    if attribute == "x" and columns.has_labels and columns.reads_split:
        taken.add(columns.split)
    whole = {*taken, *columns.ignore, *columns.categorical, *columns.keep}
    plain_names = sheet.names
    if columns.screens:
        sheet = with_vectors_split(sheet, {*sheet.names} - whole)
    cells = CellReader(sheet, columns, result.notes)
    if known is not None and (trained := known.names(attribute)) is not None:
        encoding = known.encodings.get(attribute, {})
        return read_features(cells, trained, encoding.get("kinds", {}), gaps=bool(encoding))

    names = []
    for name in sorted(sheet.names):  # so that the order of the columns does not matter
        if name in taken:
            if not columns.has_labels:
                result.unused.setdefault("links are predicted", []).append(name)
        elif name in plain_names and (reason := why_unused(sheet, name, columns, tables)):
            result.unused.setdefault(reason, []).append(name)
        else:
            names.append(name)
    listed = {*columns.categorical, *tables.codes}
    return read_features(
        cells, names, dict.fromkeys(n for n in names if is_category(sheet, n, listed, columns))
    )


def is_category(sheet: Sheet, name: str, listed: Collection[str], columns: Columns) -> bool:
    is_screened = columns.screens and name not in columns.keep
    if name in listed or (is_screened and is_code(sheet[name])):
        return True
    if (has_text := is_text(sheet[name])) and is_screened:
        check_is_no_amount(sheet, sheet[name], NO_NUMBER)
    return has_text


def add_labels(
    result: UserGraphs, tables: Tables, columns: Columns, node_groups: list[np.ndarray]
) -> None:
    if (sheet := tables.graphs if columns.labels_per_graph else tables.nodes) is None:
        raise InputError(
            f"Labels of graphs belong in {tables.nodes.path.with_name('graphs.csv')}, which does "
            "not exist. For labels of nodes, set dataset.task node."
        )
    is_listed = columns.label[0] in columns.categorical
    names_classes = columns.names_classes or is_listed or not result.is_plain
    y = read_labels(CellReader(sheet, columns, result.notes), result.schema, names_classes)
    for index, graph in enumerate(result.graphs):
        graph.y = y[index, None] if columns.labels_per_graph else y[node_groups[index]]
    taken = {*columns.label * columns.labels_per_graph, *[columns.split] * columns.reads_split}
    if tables.graphs is not None and (unused := sorted({*tables.graphs.names} - taken)):
        result.unused["they describe whole graphs"] = unused


def add_split(
    result: UserGraphs, tables: Tables, columns: Columns, graph_of_node: np.ndarray
) -> None:
    name, nodes = columns.split, tables.nodes
    if columns.reads_split and tables.graphs is not None and name in tables.graphs:
        result.split_idxs = split_members(read_splits(tables.graphs, name))
    elif columns.reads_split and name in nodes:
        splits = read_splits(nodes, name)
        if len(result) == 1:
            updated(result[0], {f"{part}_mask": torch.tensor(splits == part) for part in SPLITS})
            return
        of_graphs = splits[np.unique(graph_of_node, return_index=True)[1]]
        remedy = "Several graphs are split as whole graphs."
        nodes.refuse(
            nodes[name], splits != of_graphs[graph_of_node], "differs within its graph", remedy
        )
        result.split_idxs = split_members(of_graphs)


def groups(keys: np.ndarray, count: int) -> list[np.ndarray]:
    """List the rows that have each key, in their order."""
    return np.split(keys.argsort(kind="stable"), np.bincount(keys, minlength=count).cumsum()[:-1])


def group_nodes(nodes: Sheet, graphs: Sheet | None) -> tuple[list[str], np.ndarray]:
    """Return the graphs' ids, and the number of each node's graph."""
    if GRAPH not in nodes:
        if graphs is not None:
            raise missing_column(nodes.path, graphs[GRAPH].name, nodes.names)
        return ["0"], np.zeros(len(nodes), np.int32)
    owners = nodes[GRAPH]
    if graphs is None:
        return owners.values, owners.codes
    ids = graphs[GRAPH]
    graphs.refuse(ids, ids.codes != np.arange(len(ids)), "is listed twice")
    numbers = places_in(ids.values, owners)
    nodes.refuse(owners, numbers < 0, f"is no graph of {graphs.path.name}")
    graphs.refuse(ids, places_in(owners.values, ids) < 0, f"has no node in {nodes.path.name}")
    return ids.values, numbers
