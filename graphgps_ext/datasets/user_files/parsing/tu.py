"""A folder in the layout of the TU collection (Morris et al. 2020), with ids counted from 1."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from graphgps_ext.datasets.user_files.parsing.parsed import Tables
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH, ID, SOURCE, TARGET, Column, Sheet
from graphgps_ext.datasets.user_files.parsing.text import Header, TextFile
from graphgps_ext.errors import InputError

EDGES = "_a.txt"
# The files beside each table's own, with the name of their columns.
NODE_PARTS = {"node_labels": "node_label", "node_attributes": "node_attribute"}
EDGE_PARTS = {"edge_labels": "edge_label", "edge_attributes": "edge_attribute"}
GRAPH_PARTS = {"graph_labels": "label", "graph_attributes": "attribute"}


def read_tu(edge_file: str, files: Mapping[str, Path]) -> Tables:
    """Read the set of `edge_file` from a folder's files, which are keyed by lower-case names."""

    def part(name: str) -> Path:
        key = f"{edge_file.removesuffix(EDGES)}_{name}.txt"
        return files.get(key) or files[edge_file].with_name(key)

    def with_parts(sheet: Sheet, parts: dict[str, str], unit: str) -> Sheet:
        for name, stem in parts.items():
            if part(name).exists():
                more = read_part(part(name), stem)
                if len(more) != len(sheet):
                    raise InputError(
                        f"{part(name)} has {len(more):,} rows, for {len(sheet):,} {unit}s."
                    )
                sheet.columns |= more.columns
        return sheet

    nodes = read_part(part("graph_indicator"), "graph").with_ids(**{GRAPH: "graph"})
    nodes.columns[ID] = counted(ID, len(nodes))
    edges = TextFile(files[edge_file]).sheet(Header(",", 0, ["source", "target"]))
    edges = edges.with_ids(**{SOURCE: "source", TARGET: "target"})
    check_ids(edges, nodes)
    count = len(nodes[GRAPH].values)
    listed = Sheet.of(part("graph_labels"), [counted(GRAPH, count)], np.arange(1, count + 1))
    graphs = with_parts(listed, GRAPH_PARTS, "graph")
    nodes, edges = with_parts(nodes, NODE_PARTS, "node"), with_parts(edges, EDGE_PARTS, "edge")
    codes = [name for name in (*nodes.names, *edges.names) if "_label" in name]
    return Tables(nodes, edges, graphs, states_direction=True, codes=codes)


def check_ids(edges: Sheet, nodes: Sheet) -> None:
    remedy = "In a TU folder, the ids of nodes start at 1 and run on through all the graphs."
    known, graphs = {*nodes[ID].values}, []
    for column in edges[SOURCE], edges[TARGET]:
        edges.refuse(column, ~column.where(known.__contains__), "is no node", remedy)
        graphs.append(nodes[GRAPH].codes[np.array(column.values, int)[column.codes] - 1])
    edges.refuse(column, graphs[0] != graphs[1], "is in another graph than the source", remedy)
    if len(edges) and len(nodes[GRAPH].values) > 2 and not graphs[0].any():
        raise InputError(f"All the edges of {edges.path} are in the first graph. {remedy}")


def read_part(path: Path, stem: str) -> Sheet:
    file = TextFile(path)
    width = len(rows[0].names) if (rows := file.sample(",")) else 1
    names = [stem] if width == 1 else [f"{stem}_{number + 1}" for number in range(width)]
    return file.sheet(Header(",", 0, names))


def counted(name: str, count: int) -> Column:
    return Column(name, [str(number + 1) for number in range(count)], np.arange(count))
