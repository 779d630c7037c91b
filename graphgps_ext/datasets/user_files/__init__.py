"""The user's own graphs. `docs/data.md` describes the formats."""

from __future__ import annotations

from pathlib import Path

from graphgps_ext.datasets.user_files import networks, tu
from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.csv_reading import TextFile
from graphgps_ext.datasets.user_files.edge_lists import read_lists
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs
from graphgps_ext.datasets.user_files.molecules import MoleculeTable, open_molecules
from graphgps_ext.datasets.user_files.saved import read_arrays, read_saved
from graphgps_ext.datasets.user_files.tables import Tables
from graphgps_ext.errors import InputError, listing

__all__ = ["Columns", "Schema", "UserGraphs", "load_user_files", "open_user_files"]

PAIR = {"nodes.csv", "edges.csv"}
TEXT = (".csv", ".tsv", ".txt", ".gz", ".tab", ".edges", ".edgelist", ".labels", "")


def load_user_files(
    path: Path, columns: Columns, schema: Schema | None = None, nodes: Path | None = None
) -> UserGraphs:
    """Tables of new graphs are read by the `schema` of those that a model was trained on."""
    opened = open_user_files(path, columns, nodes, bool(schema and schema.has_molecules))
    return opened if isinstance(opened, UserGraphs) else opened.read(schema)


def open_user_files(
    path: Path, columns: Columns, nodes: Path | None = None, wants_molecules: bool = False
) -> UserGraphs | Tables | MoleculeTable:
    """Tables are still text, since their labels depend on the task. `nodes` is for an edge list."""
    if nodes is not None and (path.is_dir() or path.suffix.lower() not in TEXT):
        raise InputError(f"A table of nodes goes with a file of edges, and {path} is none.")
    if path.is_dir():
        return open_folder(path, columns)
    if not path.is_file():
        raise InputError(f"{path.resolve()} does not exist.")
    suffix = path.suffix.lower()
    if suffix in (".pt", ".pth"):
        return read_saved(path)
    if suffix == ".npz":
        return read_arrays(path)
    if suffix in networks.SUFFIXES:
        return networks.read_networks(path, [path], columns)
    if suffix not in TEXT:
        raise InputError(
            f"Files of the kind '{suffix}' are not read, so save {path.name} as CSV, GraphML, GML, "
            "or a .pt or .npz file."
        )
    if nodes is None and path.name.lower() in PAIR and files_in(path.parent).keys() >= PAIR:
        return open_folder(path.parent, columns)
    file = TextFile(path)
    if nodes is None and (table := open_molecules(file, columns)):
        return table
    if wants_molecules or columns.smiles != Columns.smiles:
        raise file.missing_column(columns.smiles)
    return read_lists(file, nodes, None, columns)


def files_in(folder: Path) -> dict[str, Path]:
    return {p.name.lower(): p for p in sorted(folder.iterdir()) if p.name[0] != "." and p.is_file()}


def open_folder(folder: Path, columns: Columns) -> Tables:
    files = files_in(folder)
    if files.keys() >= PAIR:
        edges = TextFile(files["edges.csv"])
        return read_lists(edges, files["nodes.csv"], files.get("graphs.csv"), columns)
    if found := [*folder.glob(f"*{tu.EDGES}"), *folder.glob(f"raw/*{tu.EDGES}")]:
        return tu.read_tu(only(found, folder, "TU sets"), columns)
    if found := [path for path in files.values() if path.suffix.lower() in networks.SUFFIXES]:
        return networks.read_networks(folder, found, columns)
    texts = {name: path for name, path in files.items() if path.suffix.lower() in TEXT}
    edge_paths = [path for name, path in texts.items() if "edge" in name]
    if not edge_paths:
        raise InputError(
            f"Cannot read edges.csv in {folder.resolve()}: it has no file with 'edge' in its name, "
            f"no NAME{tu.EDGES} and no GraphML or GML files."
        )
    others = {name: path for name, path in texts.items() if path not in edge_paths}
    node_paths = [path for name, path in others.items() if "node" in name or "label" in name]
    nodes = only(node_paths, folder, "node tables") if node_paths else None
    edges = TextFile(only(edge_paths, folder, "edge lists"))
    return read_lists(edges, nodes, files.get("graphs.csv"), columns)


def only(paths: list[Path], folder: Path, what: str) -> Path:
    if len(paths) > 1:
        names = listing([path.name for path in paths])
        raise InputError(f"{folder} holds several {what}: {names}. Keep one in it.")
    return paths[0]
