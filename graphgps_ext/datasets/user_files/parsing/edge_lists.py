"""A text file with a row for each edge, whose header may have any names or be absent."""

from __future__ import annotations

import re

import networkx as nx
import numpy as np

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.parsing import ends
from graphgps_ext.datasets.user_files.parsing.counters import is_whole
from graphgps_ext.datasets.user_files.parsing.headers import (
    NUMBER,
    comment_notes,
    find_comments,
    find_header,
)
from graphgps_ext.datasets.user_files.parsing.opening import as_text, naming_failure
from graphgps_ext.datasets.user_files.parsing.parsed import EdgeList
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH, SCIENTIFIC, SOURCE, TARGET, Sheet
from graphgps_ext.datasets.user_files.parsing.text import REMARK, Grid, TextFile
from graphgps_ext.errors import InputError

WITH_DICTS = re.compile(r"\S+ \S+ \{.*\}\s*")  # as NetworkX writes them
KONECT_BIPARTITE = "% bip"
NO_ID = re.compile(r"(?i)na|nan|n/a|null|none|-|#[\w/]+[!?]|#n/a")
PERHAPS_A_HEADER = "Row 1 is read as an edge from 0 to 1. If it numbers the columns, delete it."


def read_edges(file: TextFile, listed: set[str], columns: Columns) -> EdgeList:
    """Read the edges. `listed` has the ids that a table of nodes seems to have."""
    if any(map(WITH_DICTS.fullmatch, file.head[:200])):
        return EdgeList(with_attributes(file))
    pairs = [pair for pair in ends.usual_pairs(columns) if pair[0] not in listed]
    header = file.header_with(columns.source)
    has_source = header is not None
    if header is None and columns.source == Columns.source:
        header = next(filter(None, (file.header_with(*pair) for pair in pairs)), None)
    if (separator := header.separator if header else file.separator) is None:
        raise file.missing_column(columns.source)
    width = len(header.names) if header else file.usual_width(separator)
    if header is None:
        check_is_a_list(file, width)
    grid = file.grid(separator, width)
    named = ends.named_pair(header.names, columns) if header else None
    places = [header.names.index(name) for name in named] if header and named else range(2)[:width]
    is_comment = find_comments(grid, separator, listed, places, columns.screens or has_source)
    has_names, notes = True, []
    if header is None:
        if columns.screens and separator == "," and grid.record(0) == [*map(str, range(width))]:
            is_comment[0] = has_numbered_columns(grid, listed)
            notes = [PERHAPS_A_HEADER] * (not is_comment[0])

        def is_data(row: list[str]) -> bool:
            return is_edge(row, grid, listed) or (columns.screens and is_like_an_edge(row, grid))

        usual = [Columns.source, Columns.target, "weight"]
        header = find_header(grid, separator, is_comment, is_data, usual)
        has_names = header.row in grid.sheet.rows[~is_comment] and header.names[:2] != usual[:2]
    result = ends.with_ends(grid.under(header, is_comment), columns, has_names)
    result.notes[:0] = comment_notes(grid, header, is_comment) + notes
    if columns.screens:
        check_ids(result.edges)
        result.has_two_kinds = file.head[0].startswith(KONECT_BIPARTITE) and columns.node_kinds != 1
    if columns.graph in result.edges:
        result.edges = result.edges.with_ids(**{GRAPH: columns.graph})
    return result


def is_edge(row: list[str], grid: Grid, listed: set[str]) -> bool:
    """Tell an edge from a header, whose names are no numbers and occur nowhere else."""
    if not all(row[:2]):
        return False
    if all(end in listed or NUMBER.fullmatch(end) for end in row[:2]):
        return True
    columns = list(grid.sheet.columns.values())[:3]
    uses = (np.any([column.where(end.__eq__) for column in columns], axis=0) for end in row[:2])
    return any(rows.sum() > 1 for rows in uses)


def is_like_an_edge(row: list[str], grid: Grid) -> bool:
    """Tell a first edge whose nodes have no other from a header, by its numbers."""
    if not all(row[:2]):
        return False
    others = {
        re.sub(r"\d+", "0", cell)
        for column in list(grid.sheet.columns.values())[:2]
        for cell in column.values[:100]
        if cell not in row
    }
    has_usual_ids = all(
        re.search(r"\d", end) and re.sub(r"\d+", "0", end) in others for end in row[:2]
    )
    return has_usual_ids or (len(row) > 2 and all(map(NUMBER.fullmatch, row[2:])))


def has_numbered_columns(grid: Grid, listed: set[str]) -> bool:
    """Tell whether a first row 0,1,2 is the header that pandas writes for want of names."""
    first, second, *others = grid.sheet.take(slice(1, None)).columns.values()
    has_only_decimals = any(all("." in value for value in column.values) for column in others)
    lacks_zero = "0" not in (*first.values, *second.values, *listed)
    return has_only_decimals or (lacks_zero and (bool(listed) or not is_whole(first)))


def check_ids(edges: Sheet) -> None:
    """Refuse what stands for a missing id among numbers, and ids that Excel has rounded."""
    for column in edges[SOURCE], edges[TARGET]:
        if not column.has(r"[^\d\0]"):
            continue
        problem, remedy = "has lost digits", "Format the column as text, and export it again."
        edges.refuse(column, column.where(SCIENTIFIC.fullmatch), problem, remedy)
        if all(value.isdecimal() or NO_ID.fullmatch(value) for value in column.values):
            edges.refuse(column, column.where(NO_ID.fullmatch), "is no id")


def check_is_a_list(file: TextFile, width: int) -> None:
    """Refuse the other ways in which edges are written into a table."""
    rows = sum(1 for line in as_text(file.content) if line.strip()) if width > 4 else None
    if rows is not None and rows <= 4 and width > 2 * rows:
        raise InputError(
            f"The edges of {file.path} seem to run along two rows, as in PyG's edge_index. "
            "Transpose it, so that each edge has a row."
        )
    if rows is not None and 0 <= rows - width + 1 <= 3:
        raise InputError(
            f"{file.path} looks like an adjacency matrix, with {rows:,} rows of {width:,} cells. "
            "Save it with scipy.io.mmwrite as an .mtx file, or with a row for each edge. If it "
            "has those already, give it the header source,target."
        )


def with_attributes(file: TextFile) -> Sheet:
    with naming_failure(file.path):
        lines = (line for line in as_text(file.content) if not REMARK.match(line))
        network = nx.parse_edgelist(lines, None, create_using=nx.MultiDiGraph)
    edges = network.edges(data=True)
    records = [(f"{u} - {v}", cells | {SOURCE: u, TARGET: v}) for u, v, cells in edges]
    return Sheet.of_records(file.path, records, "edge", SOURCE, TARGET)
