"""A folder in the layout of the TU collection (Morris et al. 2020), with ids counted from 1."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pandas as pd

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.csv_reading import Header, TextFile
from graphgps_ext.datasets.user_files.sheet import Sheet
from graphgps_ext.datasets.user_files.tables import Tables
from graphgps_ext.errors import InputError

EDGES = "_A.txt"
# The files beside each table's own, with the name of their columns.
NODE_PARTS = {"node_labels": "node_label", "node_attributes": "node_attribute"}
EDGE_PARTS = {"edge_labels": "edge_label", "edge_attributes": "edge_attribute"}
GRAPH_PARTS = {"graph_labels": "label", "graph_attributes": "attribute"}


def read_tu(edge_path: Path, columns: Columns) -> Tables:
    def part(name: str) -> Path:
        return edge_path.with_name(f"{edge_path.name.removesuffix(EDGES)}_{name}.txt")

    def with_parts(sheet: Sheet, parts: dict[str, str], unit: str) -> Sheet:
        for name, stem in parts.items():
            if part(name).exists():
                more = read_part(part(name), stem).cells
                if len(more) != len(sheet):
                    raise InputError(
                        f"{part(name)} has {len(more):,} rows, for {len(sheet):,} {unit}s."
                    )
                sheet.cells = pd.concat([sheet.cells, more.set_axis(sheet.cells.index)], axis=1)
        return sheet

    nodes = read_part(part("graph_indicator"), "graph")
    nodes.cells["id"] = counted(len(nodes))
    edges = TextFile(edge_path).sheet(Header(",", 0, ["source", "target"]))
    count = nodes.ids("graph").nunique()
    listed = pd.DataFrame({"graph": counted(count)}, range(1, count + 1), dtype=object)
    graphs = with_parts(Sheet(part("graph_labels"), listed), GRAPH_PARTS, "graph")
    nodes, edges = with_parts(nodes, NODE_PARTS, "node"), with_parts(edges, EDGE_PARTS, "edge")
    codes = [name for name in (*nodes.cells, *edges.cells) if "_label" in name]
    columns = replace(columns, categorical=[*columns.categorical, *codes])
    return Tables(nodes, edges, graphs, columns, states_direction=True)


def read_part(path: Path, stem: str) -> Sheet:
    file = TextFile(path)
    width = len(next(filter(any, file.records(",")), [""]))
    names = [stem] if width == 1 else [f"{stem}_{number + 1}" for number in range(width)]
    return file.sheet(Header(",", 0, names))


def counted(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]
