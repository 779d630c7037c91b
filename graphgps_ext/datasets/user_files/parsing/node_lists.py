"""The table of nodes that goes with a list of edges."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.parsing.counters import ROW_NUMBERS, is_counter, is_whole
from graphgps_ext.datasets.user_files.parsing.ends import with_node_kinds
from graphgps_ext.datasets.user_files.parsing.headers import (
    NUMBER,
    comment_notes,
    find_comments,
    find_header,
)
from graphgps_ext.datasets.user_files.parsing.opening import stem_of
from graphgps_ext.datasets.user_files.parsing.parsed import EdgeList, Tables
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH, ID, SOURCE, TARGET, Column, Sheet
from graphgps_ext.datasets.user_files.parsing.text import TextFile, filled_width
from graphgps_ext.errors import InputError, listing

OTHER_IDS = ["node", "node_id", "node id", "nodeid"]
MASK = re.compile(r"(train|val|valid|test)_mask")
NAME_IT = "Name the ids with --id COLUMN (dataset.columns.id)."


def with_nodes(listed: EdgeList, file: TextFile | None, columns: Columns) -> Tables:
    """Join edges and the table of their nodes. Only one called nodes.csv must list them all."""
    if file is None:
        listed = with_node_kinds(listed, columns)
    elif columns.node_kinds == 2 or listed.has_two_kinds:
        if not {*listed.edges[SOURCE].values}.isdisjoint(listed.edges[TARGET].values):
            raise InputError(f"Two kinds of node need different ids, to be listed in {file.path}.")
        listed.has_two_kinds = True
    edges, notes = listed.edges, list(listed.notes)
    ends = [*listed.ids, *edges[SOURCE].values, *edges[TARGET].values]
    if file is None:
        ids = list(dict.fromkeys(ends))
        nodes = Sheet.of(edges.path, [Column(ID, ids, np.arange(len(ids)))], np.zeros(len(ids)))
    else:
        nodes = read_nodes(file, known := set(ends), columns, notes)
        if columns.screens and columns.split not in nodes:
            nodes = with_masks_as_split(nodes, columns.split)
        if columns.graph in nodes:
            nodes = nodes.with_ids(**{GRAPH: columns.graph})
        elif stem_of(file.path).lower() != "nodes" and known.difference(nodes[ID].values):
            nodes = with_unlisted(nodes, edges, list(dict.fromkeys(ends)), notes, columns)
    return Tables(nodes, edges, None, notes, listed.states_direction, listed.has_two_kinds)


def read_nodes(file: TextFile, ends: set[str], columns: Columns, notes: list[str]) -> Sheet:
    names = [columns.id, *(n for n in OTHER_IDS if n not in ends and columns.id == Columns.id)]
    name = next((name for name in names if file.header_with(name)), None)
    header = file.header_with(name or columns.label[0])
    if name is None and header is not None and filled_width(header.names) < 2:
        header = None
    if (separator := header.separator if header else file.separator) is None:
        raise file.missing_column(columns.id)
    grid = file.grid(separator, len(header.names) if header else file.usual_width(separator))
    place = header.names.index(name) if header and name else 0
    is_comment = find_comments(
        grid, separator, ends, [place], columns.screens or name == columns.id
    )
    if header is None:

        def is_node(row: list[str]) -> bool:
            return row[0] in ends or bool(NUMBER.fullmatch(row[0]))

        header = find_header(grid, separator, is_comment, is_node, [Columns.id, "label"])
    sheet = grid.under(header, is_comment)
    notes += comment_notes(grid, header, is_comment)
    if columns.id in sheet or columns.id != Columns.id:
        name = columns.id
    elif name is None and (name := find_ids(sheet, ends, columns)) is None:
        raise file.missing_column(columns.id)
    if name != Columns.id:
        notes.append(f"Nodes are named by '{name}'.")
    return sheet.with_ids(**{ID: name})


def find_ids(sheet: Sheet, ends: set[str], columns: Columns) -> str | None:
    """Take the first column, unless it numbers the rows and another holds the ends as well."""
    names = [name for name in sheet.names if name not in columns.label]
    distinct = [name for name in names if 2 * len(sheet[name].values) >= len(sheet)]
    if not distinct or not columns.screens:
        return names[0] if names[:1] == distinct[:1] != [] else None
    found = {name: len(ends.intersection(sheet[name].as_words().values)) for name in distinct}
    first, *rivals = (name for name in distinct if found[name] == max(found.values()))
    if is_whole(sheet[first].as_words()) and found[first] < 0.9 * len(sheet[first].values):
        raise InputError(
            f"No column of {sheet.path} is called id, and '{first}' has numbers that are at no "
            f"edge's end. {NAME_IT}"
        )
    is_row_number = ROW_NUMBERS.fullmatch(first) or is_counter(sheet[first])
    for rival in rivals if is_row_number and found[first] else ():
        if sheet[rival].as_words().cells != sheet[first].as_words().cells:
            raise InputError(
                f"Both '{first}' and '{rival}' of {sheet.path} hold the edges' ends. {NAME_IT}"
            )
    return first


def with_masks_as_split(nodes: Sheet, name: str) -> Sheet:
    """Merge the columns train_mask, val_mask and test_mask, which DGL has, into one."""
    masks = [mask for mask in nodes.names if MASK.fullmatch(mask)]
    if len(masks) < 2:
        return nodes
    parts = np.full(len(nodes), "", object)
    for mask in masks:
        is_member = nodes[mask].where(lambda cell: cell.lower() in ("true", "1", "1.0"))
        nodes.refuse(nodes[mask], is_member & (parts != ""), "puts the node in a second part")
        parts[is_member] = mask.removesuffix("_mask")
    others = {key: column for key, column in nodes.columns.items() if key not in masks}
    return replace(nodes, columns=others | {name: Column.of(name, parts)})


def with_unlisted(
    nodes: Sheet, edges: Sheet, ends: Sequence[str], notes: list[str], columns: Columns
) -> Sheet:
    """Add the nodes that only the edges name. Their other cells are empty."""
    listed = {*nodes[ID].values}
    unlisted = [end for end in ends if end not in listed]
    if len(nodes) and len(unlisted) == len(ends):
        raise InputError(f"No id of {nodes.path} is a node of {edges.path}.")
    unused = listed.difference(ends)
    if unused == {"0"} or (unused and {*unlisted, *unused} == {"0", str(len(nodes))}):
        columns.doubt(
            f"One of {nodes.path} and {edges.path} seems to count the nodes from 0, and the other "
            f"from 1. Number them alike or, if they are, list every node in the table."
        )
    spellings = {*map(loosely, listed)}
    misspelt = {end for end in unlisted if loosely(end) in spellings}
    for column in edges[SOURCE], edges[TARGET]:
        problem = f"is spelt otherwise in {nodes.path.name}"
        remedy = "If it is another node, list it there."
        edges.refuse(column, column.where(misspelt.__contains__), problem, remedy)
    notes.append(
        f"These nodes are not in {nodes.path.name}, and have no label: {listing(unlisted, 3)}."
    )
    longer = {
        key: Column.of(
            column.name, column.cells + (unlisted if key == ID else [""] * len(unlisted))
        )
        for key, column in nodes.columns.items()
    }
    return Sheet(nodes.path, longer, np.append(nodes.rows, np.zeros(len(unlisted), int)))


def loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).lower().rstrip(".")
