"""GraphML, GML and edge lists with attributes, through NetworkX."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.csv_reading import check_size, read_text
from graphgps_ext.datasets.user_files.sheet import Sheet
from graphgps_ext.datasets.user_files.tables import Tables
from graphgps_ext.errors import InputError

SUFFIXES = (".graphml", ".gml")
# Names for the roles that no attribute has.
ROLES = {role: f"({role})" for role in ("id", "source", "target", "graph")}
BOOKKEEPING = ("id", "node_default", "edge_default")
Row = tuple[str, dict[str, Any]]  # What errors call it, and its cells.


def read_networks(place: Path, paths: Sequence[Path], columns: Columns) -> Tables:
    check_size(place, sum(path.stat().st_size for path in paths))
    networks: dict[str, Any] = {}
    for path in paths:
        found = parse(path)
        networks |= {path.stem + f"-{n}" * (len(found) > 1): g for n, g in enumerate(found)}
    is_gml = all(path.suffix.lower() == ".gml" for path in paths)
    if is_gml and all(map(has_names, networks.values())):
        columns = replace(columns, node_name="label")
        networks = {
            n: nx.relabel_nodes(g, dict(g.nodes(data="label"))) for n, g in networks.items()
        }
    nodes: list[Row] = []
    edges: list[Row] = []
    for name, network in networks.items():
        where = f" of {name}" * (len(networks) > 1)
        for node, cells in network.nodes(data=True):
            roles = {"(graph)": name, "(id)": node}
            nodes.append((f"{node}{where}", network.graph.get("node_default", {}) | cells | roles))
        for source, target, cells in both_ways(network):
            roles = {"(graph)": name, "(source)": source, "(target)": target}
            cells = network.graph.get("edge_default", {}) | cells | roles
            edges.append((f"{source} - {target}{where}", cells))
    graphs = [(name, network.graph | {"(graph)": name}) for name, network in networks.items()]
    return Tables(
        as_sheet(place, nodes, "node", ["(graph)", "(id)"]),
        as_sheet(place, edges, "edge", ["(graph)", "(source)", "(target)"]),
        as_sheet(place, graphs, "graph", ["(graph)"]) if len(graphs) > 1 else None,
        replace(columns, **ROLES),  # type: ignore[arg-type]
        states_direction=True,
    )


def parse(path: Path) -> list[Any]:
    with wording_failure(path):
        if path.suffix.lower() == ".graphml":
            # `read_graphml` would drop all graphs but the first.
            return list(nx.GraphMLReader()(path=path)) or [nx.read_graphml(path)]
        return [nx.parse_gml(read_text(path), label=None)]


def has_names(network: Any) -> bool:
    """In GML a label is the node's name, unless nodes share it."""
    labels = {str(label) for _, label in network.nodes(data="label") if label is not None}
    return len(labels) == len(network)


def edge_list_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    with wording_failure(path):
        network = nx.parse_edgelist(text.splitlines(), None, create_using=nx.MultiDiGraph)
    roles = [columns.source, columns.target]
    edges = network.edges(data=True)
    rows = [(f"{u} - {v}", cells | dict(zip(roles, (u, v)))) for u, v, cells in edges]
    return as_sheet(path, rows, "edge", roles)


@contextmanager
def wording_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The parsers pass on whatever a damaged file causes.
        raise InputError(f"Cannot read {path}: {error}") from None


def both_ways(network: Any) -> Iterator[tuple[Any, Any, dict[str, Any]]]:
    for source, target, cells in network.edges(data=True):
        yield source, target, cells
        if not network.is_directed() and source != target:
            yield target, source, cells


def as_sheet(path: Path, rows: Sequence[Row], unit: str, roles: Iterable[str]) -> Sheet:
    names = dict.fromkeys([*roles, *(key for _, cells in rows for key in cells)])
    kept = [name for name in names if name not in BOOKKEEPING]
    text = [[str(cells.get(name, "")).strip() for name in kept] for _, cells in rows]
    header = [str(name).strip().lower() for name in kept]
    return Sheet(path, pd.DataFrame(text, [name for name, _ in rows], header, dtype=object), unit)
