"""Which nodes the edges of a table join, and in which direction."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import UserGraphs
from graphgps_ext.datasets.user_files.parsing.edge_lists import read_edges
from graphgps_ext.datasets.user_files.parsing.ends import with_prefixes
from graphgps_ext.datasets.user_files.parsing.parsed import Tables
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH, ID, SOURCE, TARGET, Column, Sheet
from graphgps_ext.datasets.user_files.parsing.text import TextFile
from graphgps_ext.errors import InputError

DIRECTIONS = {"directed", "undirected", "mutual"}  # in the column Type of Gephi's tables


def places_in(values: Any, column: Column) -> np.ndarray:
    """Return the place of each cell among some different values, or -1."""
    places = pd.Index(values, dtype=object).get_indexer(pd.Index(column.values, dtype=object))
    return places[column.codes]


def find_ends(edges: Sheet, nodes: Sheet, graph_of_node: np.ndarray) -> np.ndarray:
    """Return [2, edges], as rows of `nodes`. Where edges name their graph, ids are local to it."""
    ids, is_local = nodes[ID], GRAPH in edges
    if is_local and GRAPH not in nodes:
        raise InputError(f"{nodes.path} has no column '{edges[GRAPH].name}', as its edges do.")
    own_graph = nodes[GRAPH].codes.astype(np.int64) if is_local else 0
    known = pd.Index(own_graph * len(ids.values) + ids.codes)
    remedy = f"If each graph has its own ids, give {edges.path.name} a column for the graph."
    nodes.refuse(
        ids, known.duplicated(), "is listed twice", remedy * (GRAPH in nodes and not is_local)
    )
    graph = places_in(nodes[GRAPH].values, edges[GRAPH]) if is_local else 0
    ends, names = np.empty((2, len(edges)), np.int64), pd.Index(ids.values, dtype=object)
    for rows, column in zip(ends, (edges[SOURCE], edges[TARGET])):
        places = places_in(names, column)
        rows[:] = known.get_indexer(graph * len(ids.values) + places)
        problem = f"is no id of {nodes.path.name}{' in this graph' * is_local}"
        edges.refuse(column, (rows < 0) | (places < 0), problem)
    are_apart = graph_of_node[ends[0]] != graph_of_node[ends[1]]
    edges.refuse(edges[TARGET], are_apart, "is in another graph than the source")
    return ends


def with_stated_directions(tables: Tables, columns: Columns) -> Tables:
    """Follow a column that says of each edge whether it is directed."""
    edges = tables.edges
    if "type" not in edges or not columns.screens or "type" in columns.keep or not len(edges):
        return tables
    kinds = edges["type"].mapped(str.lower)
    if not {*kinds.values} <= DIRECTIONS:
        return tables
    edges = replace(
        edges, columns={k: column for k, column in edges.columns.items() if k != "type"}
    )
    if not tables.states_direction:
        source, target = (np.array(edges[end].cells, object) for end in (SOURCE, TARGET))
        back = (kinds.where("directed".__ne__) & (source != target)).nonzero()[0]
        edges = edges.take(np.append(np.arange(len(edges)), back))
        for end, forth, opposite in (SOURCE, source, target), (TARGET, target, source):
            edges.columns[end] = Column.of(edges[end].name, [*forth, *opposite[back]])
    note = "The column 'type' says which edges are directed."
    return replace(tables, edges=edges, states_direction=True, notes=[*tables.notes, note])


def with_pairs(graphs: Any, file: TextFile, columns: Columns) -> UserGraphs:
    """Return the one graph of `graphs`, with the pairs that `file` lists as those to predict."""
    named = graphs if isinstance(graphs, UserGraphs) else UserGraphs([graphs[0]])
    ids = list(named.node_ids[0] if named.node_ids else map(str, range(named[0].num_nodes)))
    pairs = read_edges(file, set(ids), columns).edges
    if not len(pairs):
        raise InputError(f"{file.path} lists no pairs.")
    if named.is_source is not None and ids[0].startswith("source:"):
        pairs = with_prefixes(pairs)
    graph, ends = copy.copy(named[0]), []
    for column in pairs[SOURCE], pairs[TARGET]:
        ends.append(places_in(ids, column))
        pairs.refuse(column, ends[-1] < 0, "is no node of the run's graph")
    graph.edge_label_index = torch.from_numpy(np.stack(ends))
    return replace(named, graphs=[graph])
