"""The second step of reading: what each column means, and the graphs that follow."""

from __future__ import annotations

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs
from graphgps_ext.datasets.user_files.meaning.molecules import from_sheet
from graphgps_ext.datasets.user_files.meaning.objects import from_objects
from graphgps_ext.datasets.user_files.meaning.tables import from_tables
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules, Parsed, Tables


def as_graphs(parsed: Parsed, columns: Columns, known: Schema | None = None) -> UserGraphs:
    """Make the graphs. New ones are read by the `known` schema, and need no labels or splits."""
    if isinstance(parsed, Tables):
        return from_tables(parsed, columns, known)
    if isinstance(parsed, Molecules):
        return from_sheet(parsed, columns, known)
    for graph in () if columns.screens else parsed.graphs:
        if getattr(getattr(graph, "edge_weight", None), "ndim", 1) > 1:
            del graph.edge_weight  # Runs of release 0.1 were trained without such a column.
    return from_objects(parsed.graphs, parsed.source, parsed.lists_edges_once)
