"""The first step of reading: from a file or folder to sheets of text, with their ids and ends."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.parsing import (
    edge_formats,
    frames,
    molecule_files,
    tensors,
    tu,
)
from graphgps_ext.datasets.user_files.parsing.edge_lists import read_edges
from graphgps_ext.datasets.user_files.parsing.networks import NETWORK_READERS, read_networks
from graphgps_ext.datasets.user_files.parsing.node_lists import with_nodes
from graphgps_ext.datasets.user_files.parsing.opening import stem_of, suffix_of, without_gz
from graphgps_ext.datasets.user_files.parsing.parsed import EdgeList, Parsed, Tables
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH
from graphgps_ext.datasets.user_files.parsing.text import TextFile
from graphgps_ext.errors import InputError, listing

Found = TypeVar("Found", str, Path)
Workbook = dict[str, TextFile]  # tables by their lower-case names
TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat", ".edges", ".edgelist", ".cites", ".labels", "")
TABLE_READERS: dict[str, Callable[[Path], Workbook]] = {
    **dict.fromkeys(TEXT, lambda path: {"": TextFile(path)}),
    **dict.fromkeys((".parquet", ".pq"), frames.read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), frames.read_excel),
}
READERS: dict[str, Callable[[Path], Parsed | EdgeList | Workbook]] = {
    **TABLE_READERS,
    **dict.fromkeys(NETWORK_READERS, lambda path: read_networks(path, [path])),
    ".mtx": edge_formats.read_matrix_market,
    ".net": edge_formats.read_pajek,
    ".sif": edge_formats.read_sif,
    ".sdf": molecule_files.read_sdf,
    ".smi": molecule_files.read_smi,
    ".npz": tensors.read_arrays,
    **dict.fromkeys((".pt", ".pth"), tensors.read_saved),
}
FIRST_CELL = re.compile(r'(?m)^"?([^\t\r\n,;|" ]+)')


def parse(
    path: Path, columns: Columns, nodes: Path | None = None, wants_molecules: bool = False
) -> Parsed:
    """Parse a file or a folder. `nodes` is the table that goes with a file of edges."""
    if not path.exists():
        raise InputError(f"{path.resolve()} does not exist.")
    if path.is_dir() and nodes is None:
        return parse_folder(path, columns)
    if nodes is None and stem_of(path).lower() in ("nodes", "edges") and has_pair(path):
        return parse_folder(path.parent, columns, suffix_of(path))
    if nodes is None and suffix_of(path) in NETWORK_READERS:
        return read_networks(path, [path], columns.screens)
    content, table = None if path.is_dir() else read(path), open_table(nodes) if nodes else None
    if isinstance(content, dict):
        return parse_tables(path, content, table, columns, wants_molecules)
    if isinstance(content, EdgeList):
        return with_nodes(content, table, columns)
    if content is None or nodes is not None:
        raise InputError(f"A table of nodes goes with a file of edges, and {path} is none.")
    return content


def parse_tables(
    path: Path, tables: Workbook, nodes: TextFile | None, columns: Columns, wants_molecules: bool
) -> Parsed:
    """Parse the tables that `path` holds: those of nodes and edges, or of molecules or edges."""
    if nodes is None and tables.keys() >= {"nodes", "edges"}:
        return from_tables(tables["edges"], tables["nodes"], tables.get("graphs"), columns)
    file = only_table(path, tables)
    if nodes is None and (found := find_molecules(file, columns, wants_molecules)):
        return found
    return from_tables(file, nodes, None, columns)


def read(path: Path) -> Parsed | EdgeList | Workbook:
    is_text = path != without_gz(path) or path.stem == "out"  # KONECT's files are out.NAME.
    if (suffix := suffix_of(path)) not in READERS and not is_text:
        raise InputError(
            f"Files of the kind '{suffix}' are not read. Save {path.name} as one of: "
            f"{', '.join(filter(None, READERS))}."
        )
    content = READERS.get(suffix, READERS[""])(path)
    start = content[""].content[:20].lower() if isinstance(content, dict) and "" in content else b""
    return (
        edge_formats.read_matrix_market(path)
        if start.startswith(edge_formats.MATRIX_MARKET)
        else content
    )


def has_pair(path: Path) -> bool:
    names = files_in(path.parent).keys()
    return {f"nodes{suffix_of(path)}", f"edges{suffix_of(path)}"} <= names


def files_in(folder: Path) -> dict[str, Path]:
    """List a folder's visible files by their lower-case names, without any .gz."""
    paths = sorted(
        (p for p in folder.iterdir() if p.name[0] not in ".~" and p.is_file()), reverse=True
    )
    return dict(
        sorted(
            {without_gz(path).name.lower(): path for path in paths}.items(),
            key=lambda item: item[1],
        )
    )


def open_table(path: Path) -> TextFile:
    if not path.is_file():
        raise InputError(f"{path.resolve()} does not exist, or is no file.")
    return only_table(path, TABLE_READERS.get(suffix_of(path), TABLE_READERS[""])(path))


def only_table(path: Path, tables: Workbook) -> TextFile:
    if len(tables) != 1:
        raise InputError(
            f"{path} has {len(tables)} filled sheets{': ' * bool(tables)}{listing([*tables])}. "
            "Keep one in it, or call two of them nodes and edges."
        )
    return next(iter(tables.values()))


def find_molecules(file: TextFile, columns: Columns, is_needed: bool) -> Parsed | None:
    if not (is_needed or columns.has_labels) and file.header_with(columns.source):
        return None
    found = molecule_files.find_molecules(file, columns)
    may_be_unnamed = columns.screens and columns.has_labels and columns.smiles == Columns.smiles
    if found is None and may_be_unnamed and not file.header_with(columns.source):
        found = molecule_files.find_unnamed_molecules(file)
    if found is None and (is_needed or columns.smiles != Columns.smiles):
        raise file.missing_column(columns.smiles)
    return found


def from_tables(
    edges: TextFile, nodes: TextFile | None, graphs: TextFile | None, columns: Columns
) -> Tables:
    listed = set(FIRST_CELL.findall(nodes.content.decode(errors="replace"))) if nodes else set()
    tables = with_nodes(read_edges(edges, listed, columns), nodes, columns)
    if nodes is not None and nodes.path.name.lower() == "nodes.csv":
        tables.has_usual_names = bool(
            nodes.header_with(columns.id) and edges.header_with(columns.source)
        )
    if graphs is not None:
        tables.graphs = graphs.sheet_with(columns.graph).with_ids(**{GRAPH: columns.graph})
    return tables


def parse_folder(folder: Path, columns: Columns, suffix: str = ".csv") -> Tables:
    files = files_in(folder)
    tables = {name: path for name, path in files.items() if suffix_of(path) in TABLE_READERS}
    edges = [tables[f"edges{suffix}"]] if f"edges{suffix}" in tables else []
    nodes = [tables[f"nodes{suffix}"]] if f"nodes{suffix}" in tables else []
    if not (edges and nodes):
        for place in filter(Path.is_dir, (folder, folder / "raw")):
            if sets := [name for name in files_in(place) if name.endswith(tu.EDGES)]:
                return tu.read_tu(only(sets, folder, "TU sets"), files_in(place))
        edges = [path for name, path in tables.items() if "edge" in name]
        networks = [path for path in files.values() if suffix_of(path) in NETWORK_READERS]
        # A JSON file beside other graphs or tables is likelier to hold notes on them.
        networks = [p for p in networks if suffix_of(p) != ".json"] or networks * (not edges)
        if networks:
            return read_networks(folder, networks, columns.screens)
        if not edges:
            raise InputError(
                f"Cannot read edges.csv in {folder.resolve()}: it has no table with 'edge' in its "
                "name, no NAME_A.txt and no GraphML, GML, GEXF or JSON files."
            )
        nodes = [
            p for name, p in tables.items() if p not in edges and re.search("node|label", name)
        ]
    graphs = [path for path in tables.values() if stem_of(path).lower() == "graphs"]
    result = from_tables(
        open_table(only(edges, folder, "edge lists")),
        open_table(only(nodes, folder, "node tables")) if nodes else None,
        open_table(only(graphs, folder, "tables of graphs")) if graphs else None,
        columns,
    )
    if unread := [path.name for path in tables.values() if path not in (*edges, *nodes, *graphs)]:
        result.notes.append(f"Other tables in the folder are not read: {listing(unread)}.")
    return result


def only(found: list[Found], folder: Path, what: str) -> Found:
    if len(found) > 1:
        names = listing([Path(one).name for one in found])
        raise InputError(f"{folder} holds several {what}: {names}. Keep one in it.")
    return found[0]
