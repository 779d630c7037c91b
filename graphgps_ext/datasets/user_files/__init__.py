"""The user's own graphs. `docs/files.md` describes the formats.

Reading has three steps. `parsing` turns a file into sheets of text, and finds their ids and ends.
`meaning` decides what each other column is, and makes the graphs. `pipeline.account` tells the
user what both did.
"""

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs
from graphgps_ext.datasets.user_files.meaning import as_graphs
from graphgps_ext.datasets.user_files.parsing import parse

__all__ = ["Columns", "Schema", "UserGraphs", "as_graphs", "parse"]
