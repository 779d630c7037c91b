"""A list of edges and a table of nodes, whose headers may have any names or be absent."""

from __future__ import annotations

import copy
import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.csv_reading import MOST_TITLE_ROWS, Header, TextFile
from graphgps_ext.datasets.user_files.graphs import UserGraphs
from graphgps_ext.datasets.user_files.networks import edge_list_sheet
from graphgps_ext.datasets.user_files.sheet import Sheet, matching
from graphgps_ext.datasets.user_files.tables import Tables
from graphgps_ext.errors import InputError, listing

SAMPLED_ROWS = 200
OTHER_ENDS = [("from", "to"), ("src", "dst"), ("u", "v"), ("node1", "node2"), ("head", "tail")]
OTHER_IDS = ["node", "node_id", "node id", "nodeid"]
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
COMMENT = re.compile(r"(?m)^[#%].*$")
SPACES_AND_A_COMMA = re.compile(r"(?m)^[^\s,]+ +[^\s,]+ +-?\d+,\d+ *$")
FIRST_CELL = re.compile(r'(?m)^"?([^\t\n,;|" ]+)')
WITH_DICTS = re.compile(r"(?m)^\S+ \S+ \{.*\}$")  # as NetworkX writes them


def read_lists(
    edge_file: TextFile, node_path: Path | None, graph_path: Path | None, columns: Columns
) -> Tables:
    """Without a column for each role, edges run between the first two, and ids are in the first."""
    node_file = None if node_path is None else TextFile(node_path)
    is_folder = node_path is not None and node_path.name.lower() == "nodes.csv"
    has_roles = bool(
        node_file and edge_file.header_with(columns.source) and node_file.header_with(columns.id)
    )
    listed = set(FIRST_CELL.findall(node_file.text)) if node_file else set()
    edges, columns = read_edges(edge_file, listed, columns)
    ends = pd.concat([edges.ids(columns.source), edges.ids(columns.target)])
    if node_file is None:
        nodes = Sheet(edges.path, pd.DataFrame({columns.id: []}, dtype=object))
    else:
        nodes, columns = read_nodes(node_file, set(ends), columns)
    graphs = None if graph_path is None else TextFile(graph_path).sheet_with(columns.graph)
    tables = Tables(nodes, edges, graphs, columns, is_classic=is_folder and has_roles)
    if columns.source != Columns.source:
        tables.notes.append(f"Edges run from '{columns.source}' to '{columns.target}'.")
    if columns.id != Columns.id:
        tables.notes.append(f"Nodes are named by '{columns.id}'.")
    if not is_folder and columns.graph not in nodes:
        add_unlisted(tables, ends)
    return tables


def with_pairs(graphs: Any, path: Path, columns: Columns) -> UserGraphs:
    """The one graph of `graphs`, with the pairs that `path` lists as those to predict."""
    named = graphs if isinstance(graphs, UserGraphs) else UserGraphs([graphs[0]])
    ids = pd.Index(named.node_ids[0] if named.node_ids else map(str, range(named[0].num_nodes)))
    pairs, columns = read_edges(TextFile(path), set(ids), columns)
    if not len(pairs):
        raise InputError(f"{path} lists no pairs.")
    graph, ends = copy.copy(named[0]), []
    for name in columns.source, columns.target:
        ends.append(torch.tensor(ids.get_indexer(pairs.ids(name))))
        pairs.refuse(pairs[name], ends[-1].numpy() < 0, "is no node of the run's graph")
    graph.edge_label_index = torch.stack(ends)
    return replace(named, graphs=[graph])


def read_edges(file: TextFile, listed: set[str], columns: Columns) -> tuple[Sheet, Columns]:
    if file.header_with(columns.source) or columns.source != Columns.source:
        return file.sheet_with(columns.source), columns
    file.text = COMMENT.sub("", file.text)
    for row, (source, target) in itertools.product(file.first_rows, OTHER_ENDS):
        if {source, target} <= set(row.names) and source not in listed:
            return file.sheet(row), replace(columns, source=source, target=target)
    if WITH_DICTS.search(file.text, 0, 10_000):
        return edge_list_sheet(file.path, file.text, columns), columns
    separator = find_separator(file, columns.source)
    uses = Counter(cell for row in file.records(separator) for cell in set(row[:2]))

    def is_edge(row: list[str]) -> bool:
        ends = row[:2]
        known = all(end in listed or NUMBER.fullmatch(end) for end in ends)
        return all(ends) and (known or any(uses[end] > 1 for end in ends))

    header = find_header(file, separator, is_edge, [columns.source, columns.target, "weight"])
    source, target = [name for name in header.names if name][:2]
    sheet = file.sheet(header)
    if set(sheet[source]).isdisjoint(sheet[target]):
        for cells in sheet[source], sheet[target]:
            remedy = "Call the columns of the ends source and target."
            fractions = matching(cells, r"-?\d*[.,]\d*[1-9]\d*")
            sheet.refuse(fractions, fractions != "", "looks like a weight, not an id", remedy)
    return sheet, replace(columns, source=source, target=target)


def read_nodes(file: TextFile, ends: set[str], columns: Columns) -> tuple[Sheet, Columns]:
    if file.header_with(columns.id) or columns.id != Columns.id:
        return file.sheet_with(columns.id), columns
    file.text = COMMENT.sub("", file.text)
    for name in OTHER_IDS:
        if name not in ends and (named := file.header_with(name)):
            return file.sheet(named), replace(columns, id=name)
    separator = find_separator(file, columns.id)

    def is_node(row: list[str]) -> bool:
        return row[0] in ends or bool(NUMBER.fullmatch(row[0]))

    header = file.header_with(columns.label[0])
    if header is None or filled_width(header.names) < 2:
        header = find_header(file, separator, is_node, [columns.id, "label"])
    # pandas leaves its index unnamed.
    header = header._replace(names=[header.names[0] or columns.id, *header.names[1:]])
    name = next((name for name in header.names if name not in columns.label), columns.id)
    sheet = file.sheet(header)
    if sheet[name].nunique() < len(sheet) / 2:
        raise file.missing_column(columns.id)
    return sheet, replace(columns, id=name)


def find_separator(file: TextFile, key: str) -> str:
    """The first that splits most rows. A comma beside another may be a decimal mark."""
    if SPACES_AND_A_COMMA.search(file.text, 0, 10_000) and usual_width(file, " ") == 3:
        return " "
    for separator in "\t;|, ":
        if usual_width(file, separator) > 1:
            return separator
    raise file.missing_column(key)


def usual_width(file: TextFile, separator: str) -> int:
    rows = itertools.islice(filter(any, file.records(separator)), SAMPLED_ROWS)
    widths = Counter(filled_width(row) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def filled_width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def find_header(
    file: TextFile, separator: str, is_data: Callable[[list[str]], bool], usual: list[str]
) -> Header:
    """The row before the data, or else the `usual` names."""
    width = usual_width(file, separator)
    headers: list[Header] = []
    rows = ((n, row) for n, row in enumerate(file.records(separator), 1) if sum(map(bool, row)))
    for number, row in itertools.islice(rows, MOST_TITLE_ROWS + 2):
        if filled_width(row) > 1 and is_data(row):
            if len(headers) > 1:
                break
            names = usual[:width] if width <= len(usual) else [*usual[:-1], *numbered(usual, width)]
            return headers[0] if headers else Header(separator, number - 1, names)
        if filled_width(row) >= width and (separator != " " or filled_width(row) == width):
            headers.append(Header(separator, number, [cell.lower() for cell in row]))
    raise InputError(
        f"It is not clear where the data of {file.path} starts. Give it the header row "
        f"'{','.join(usual[:2])}', or name its columns in dataset.columns. A column of "
        "molecules must be called smiles."
    )


def numbered(usual: list[str], width: int) -> list[str]:
    """Of several further columns, none can be taken for the usual last one."""
    return [f"column {number}" for number in range(len(usual), width + 1)]


def add_unlisted(tables: Tables, ends: pd.Series) -> None:
    """Their cells are empty."""
    nodes, name = tables.nodes, tables.columns.id
    unlisted = ends[~ends.isin(nodes.ids(name))].drop_duplicates()
    if len(nodes) and len(unlisted) == ends.nunique():
        raise InputError(f"No id of {nodes.path} is a node of {tables.edges.path}.")
    is_misspelt = loosely(unlisted).isin(loosely(nodes[name]))
    problem = f"is spelt otherwise in {nodes.path.name}"
    tables.edges.refuse(unlisted, is_misspelt, problem, "If it is another node, list it there.")
    if len(nodes) and len(unlisted):
        names = listing(unlisted.to_list(), 3)
        tables.notes.append(
            f"These nodes are not in {nodes.path.name}, and have no label: {names}."
        )
    added = pd.DataFrame({name: unlisted.to_list()}, range(-len(unlisted), 0), dtype=object)
    nodes.cells = pd.concat(
        [nodes.cells, added.reindex(columns=nodes.cells.columns, fill_value="")]
    )


def loosely(ids: pd.Series) -> pd.Series:
    return ids.str.normalize("NFKC").str.lower().str.rstrip(".")
