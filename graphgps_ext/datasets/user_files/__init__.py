"""The user's own graphs. `docs/data.md` describes the formats."""

from __future__ import annotations

from pathlib import Path

from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs
from graphgps_ext.datasets.user_files.saved import read_arrays, read_saved
from graphgps_ext.datasets.user_files.tables import Columns, read_tables
from graphgps_ext.errors import InputError

__all__ = ["Columns", "Schema", "UserGraphs", "load_user_files"]


def load_user_files(path: Path, columns: Columns, schema: Schema | None = None) -> UserGraphs:
    """Tables of new graphs are read by the `schema` of those that a model was trained on."""
    if path.is_dir():
        return read_tables(path, columns, schema)
    if not path.is_file():
        raise InputError(f"{path.resolve()} does not exist.")
    if path.suffix.lower() in (".pt", ".pth"):
        return read_saved(path)
    if path.suffix.lower() == ".npz":
        return read_arrays(path)
    raise InputError(
        f"{path} is no .pt or .npz file. For tables, name the folder that holds nodes.csv and "
        "edges.csv."
    )
