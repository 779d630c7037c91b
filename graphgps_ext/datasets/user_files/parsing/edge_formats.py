"""Formats that hold edges alone: Matrix Market through SciPy, Pajek through NetworkX, and SIF."""

from __future__ import annotations

import io
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy.io import mminfo, mmread
from scipy.sparse import coo_matrix

from graphgps_ext.datasets.user_files.parsing.networks import both_ways
from graphgps_ext.datasets.user_files.parsing.opening import naming_failure, read_bytes, read_text
from graphgps_ext.datasets.user_files.parsing.parsed import EdgeList
from graphgps_ext.datasets.user_files.parsing.sheet import SOURCE, TARGET, Column, Sheet
from graphgps_ext.errors import InputError, listing

MATRIX_MARKET = b"%%matrixmarket"  # how such a file starts, whatever its name
MOST_MATRIX_ROWS = 20_000_000


def read_matrix_market(path: Path) -> EdgeList:
    """Read an edge from row to column for each entry. Nodes are numbered from 1, as in the file."""
    content = read_bytes(path)
    with naming_failure(path):
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        if max(rows, columns) > MOST_MATRIX_ROWS or entries > len(content) or field == "complex":
            raise InputError(
                f"{path} must hold as many real entries as it declares, in at most "
                f"{MOST_MATRIX_ROWS:,} rows."
            )
        matrix = coo_matrix(mmread(io.BytesIO(content)))
    arrays = {SOURCE: matrix.row + 1, TARGET: matrix.col + 1}
    arrays |= {} if field == "pattern" else {"weight": matrix.data}
    edges = Sheet.of(path, map(as_column, arrays.items()), np.arange(1, matrix.nnz + 1), "entry")
    ids = [str(number + 1) for number in range(rows)] if rows == columns else []
    return EdgeList(edges, [], ids, symmetry != "general", has_two_kinds=rows != columns)


def as_column(named: tuple[str, np.ndarray]) -> Column:
    codes, values = pd.factorize(named[1], use_na_sentinel=False)
    return Column(named[0], list(map(str, values.tolist())), codes)


def read_sif(path: Path) -> EdgeList:
    """Read Cytoscape's lines of a node, a relation and any number of nodes."""
    text, records, ids = read_text(path), [], []
    separator = "\t" if "\t" in text else None  # Only with tabs may a name have spaces.
    for number, line in enumerate(text.splitlines(), 1):
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise InputError(f"{path}, row {number}: the relation '{cells[1]}' leads to no node.")
        ids += cells[:1] + cells[2:]
        records += [
            (number, {SOURCE: cells[0], TARGET: end, "relation": cells[1]}) for end in cells[2:]
        ]
    edges, notes = Sheet.of_records(path, records, "row", SOURCE, TARGET), []
    if len(edges) and len(edges["relation"].values) == 1:
        notes.append(f"All edges have the relation '{edges.columns.pop('relation')[0]}'.")
    return EdgeList(edges, notes, ids)


def read_pajek(path: Path) -> EdgeList:
    """Read each section apart, since NetworkX would take all of them for the first one's kind."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    text = "\n".join(line for line in lines if line and line[0] != "%")
    sections = [part.splitlines() for part in re.split(r"(?m)^(?=\*)", text) if part]
    vertices, networks, first_kind = [], [], 0
    with naming_failure(path):
        for title, *rows in sections:
            kind, *words = title.lower().split()
            if kind == "*vertices":
                numbers = [f"{n} {n}" for n in range(1, min(int(words[0]), MOST_MATRIX_ROWS) + 1)]
                vertices = [f"*vertices {words[0]}", *(rows or numbers)]
                networks.append(nx.parse_pajek(vertices))
                first_kind = int(words[1]) if words[1:] else 0  # how many, in a two-mode network
            elif kind in ("*edges", "*arcs", "*matrix"):
                networks.append(nx.parse_pajek([*vertices, kind, *rows]))
            elif kind != "*network" and rows:
                raise InputError(f"{path} has a section {title}. Save it with *Edges or *Arcs.")
    if not vertices or len(networks[0]) != len(vertices) - 1:
        raise InputError(f"{path} must have a section *Vertices, with a different name for each.")
    sources = set(list(networks[0])[:first_kind] or networks[0])
    records = [
        (f"{u} - {v}", {SOURCE: u, TARGET: v, "weight": cells.get("weight", 1.0)})
        for network in networks
        for u, v, cells in both_ways(network.to_undirected() if first_kind else network)
        if u in sources
    ]
    edges = Sheet.of_records(path, records, "edge", SOURCE, TARGET)
    if "weight" in edges and edges["weight"].values == ["1.0"]:  # which is what none means
        del edges.columns["weight"]
    drawn = {key for _, cells in networks[0].nodes(data=True) for key in cells}
    drawn |= {
        key for network in networks for *_, cells in network.edges(data=True) for key in cells
    }
    unused = sorted(drawn - {"id", "weight"})
    notes = [f"Not used, since they say how it is drawn: {listing(unused)}."] * bool(unused)
    return EdgeList(edges, notes, list(networks[0]), not first_kind, has_two_kinds=first_kind > 0)
