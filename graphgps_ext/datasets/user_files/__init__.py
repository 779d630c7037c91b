"""The user's own graphs. `docs/files.md` describes the formats.

Reading has three steps. `parsing` turns a file into sheets of text, and finds their ids and ends.
`meaning` decides what each other column is, and makes the graphs. `pipeline.account` tells the
user what both did.
"""

from __future__ import annotations

from pathlib import Path

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs
from graphgps_ext.datasets.user_files.meaning import as_graphs
from graphgps_ext.datasets.user_files.parsing import parse

__all__ = ["Columns", "Schema", "UserGraphs", "as_graphs", "load_user_files", "parse"]


def load_user_files(
    path: Path, columns: Columns, schema: Schema | None = None, nodes: Path | None = None
) -> UserGraphs:
    """Read a file or folder. New graphs are read by the `schema` that a model was trained on."""
    wants_molecules = bool(schema and schema.has_molecules)
    return as_graphs(parse(path, columns, nodes, wants_molecules), columns, schema)
