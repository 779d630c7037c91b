"""GraphML, GML, GEXF and node-link JSON, through NetworkX."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import networkx as nx
from networkx.readwrite.gexf import GEXFReader

from graphgps_ext.datasets.user_files.parsing.opening import (
    check_size,
    naming_failure,
    read_bytes,
    read_text,
    stem_of,
    suffix_of,
)
from graphgps_ext.datasets.user_files.parsing.parsed import Tables
from graphgps_ext.datasets.user_files.parsing.sheet import GRAPH, ID, SOURCE, TARGET, Sheet
from graphgps_ext.errors import InputError, listing

BOOKKEEPING = ("node_default", "edge_default", "mode", "is_from_yed")
DRAWING = {
    *("viz", "graphics", "labelgraphics", "selected", "shape_type", "shape", "color", "colour"),
    *("fillcolor", "fontcolor", "fontsize", "fontname", "penwidth", "style", "frame.color"),
    *("label.cex", "label.color", "arrow.size", "curved", "thickness"),
}
GML_STRING = r'"[^"]*"'
# Numbers that igraph and others write, and that NetworkX reads as a number and a key, or refuses.
GML_NUMBERS = re.compile(rf"{GML_STRING}|(?<=\s)([-+]?\d+)([eE][-+]?\d+)|(?<=\s)([-+]?Inf|NaN)\b")


class EveryGraphMLEdge(nx.GraphMLReader):
    """Keeps parallel edges that share an id, and the defaults of keys that are for all elements."""

    def make_graph(self, xml: Element, keys: Any, defaults: Any, network: Any = None) -> Any:
        self.multigraph = True
        network = super().make_graph(xml, keys, defaults, network)
        network.graph["is_from_yed"] = xml.find("{*}node/{*}data//{*}Geometry") is not None
        for key, value in defaults.items():
            if keys[key]["for"] in ("all", None):
                for kind in "node_default", "edge_default":
                    network.graph[kind][keys[key]["name"]] = value
        return network

    def add_node(self, network: Any, xml: Element, *keys: Any) -> None:
        if xml.find("{*}graph") is not None and xml.get("yfiles.foldertype") != "group":
            raise ValueError(f"the node '{xml.get('id')}' has a graph nested in it. Move it out.")
        super().add_node(network, xml, *keys)

    def add_edge(self, network: Any, xml: Element, keys: Any) -> None:
        xml.set("id", str(id(xml)))
        super().add_edge(network, xml, keys)


class EveryGEXFEdge(GEXFReader):
    def add_edge(self, network: Any, xml: Element, attributes: Any) -> None:
        xml.set("id", str(id(xml)))
        super().add_edge(network, xml, attributes)


def read_graphml(path: Path) -> list[Any]:
    content = read_bytes(path)
    if b"graphml.graphdrawing.org/xmlns" not in content:  # NetworkX finds nothing without it.
        content = content.replace(
            b"<graphml", b'<graphml xmlns="%b"' % nx.GraphMLReader.NS_GRAPHML.encode()
        )
    return list(EveryGraphMLEdge()(string=content))


def read_gexf(path: Path) -> list[Any]:
    network = EveryGEXFEdge()(io.BytesIO(read_bytes(path)))
    if any("weight" in cells for *_, cells in network.edges(data=True)):
        network.graph.setdefault("edge_default", {}).setdefault("weight", 1.0)  # as GEXF defines
    return [network]


def read_gml(path: Path) -> list[Any]:
    def mended(match: re.Match[str]) -> str:
        return f"{match[1]}.0{match[2]}" if match[1] else match[3].upper() if match[3] else match[0]

    text = GML_NUMBERS.sub(mended, read_text(path))
    text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    return [nx.parse_gml(text, label=None)]


def node_link_network(content: Any) -> Any:
    if (
        not isinstance(content, dict)
        or "nodes" not in content
        or not {"edges", "links"} & {*content}
    ):
        raise ValueError(
            "it has no lists 'nodes' and 'edges', as NetworkX's node_link_data writes."
        )
    edges = [edge | {"key": None} for edge in content["edges" if "edges" in content else "links"]]
    network = nx.node_link_graph(content | {"multigraph": True, "edges": edges, "links": edges})
    if len(network) != len(content["nodes"]):
        raise ValueError("its nodes must have different ids, and its edges must name those.")
    return network


NETWORK_READERS: dict[str, Callable[[Path], list[Any]]] = {
    ".graphml": read_graphml,
    ".gml": read_gml,
    ".gexf": read_gexf,
    ".json": lambda path: [node_link_network(json.loads(read_text(path)))],
}
# Runs of release 0.1 were trained on what NetworkX makes of a file unaided.
VERSION_1_READERS = NETWORK_READERS | {
    ".graphml": lambda path: list(nx.GraphMLReader()(path=path)) or [nx.read_graphml(path)],
    ".gml": lambda path: [nx.parse_gml(read_text(path), label=None)],
}


def read_networks(place: Path, paths: Sequence[Path], screens: bool = True) -> Tables:
    """Read the graphs of some files, which `place` holds or is."""
    readers = NETWORK_READERS if screens else VERSION_1_READERS
    check_size(place, sum(path.stat().st_size for path in paths))
    networks: dict[str, Any] = {}
    for path in paths:
        with naming_failure(path):
            found = readers[suffix_of(path)](path)
        named = {stem_of(path) + f"-{n}" * (len(found) > 1): one for n, one in enumerate(found)}
        if twice := named.keys() & networks.keys():
            raise InputError(f"{place} holds two graphs named '{min(twice)}'. Keep one in it.")
        networks |= named
    if not networks:
        raise InputError(f"{place} holds no graph.")
    is_gml = all(suffix_of(path) == ".gml" for path in paths)
    if not (is_gml and all(map(has_names, networks.values()))):
        return as_tables(place, networks)
    tables = as_tables(place, {name: named_by_labels(one) for name, one in networks.items()})
    tables.notes.append("Nodes are named by 'label', since no two share one.")
    return tables


def has_names(network: Any) -> bool:
    """Tell whether the labels of a GML file name its nodes, which they do if none is shared."""
    labels = {str(label) for _, label in network.nodes(data="label") if label is not None}
    return len(labels) == len(network)


def named_by_labels(network: Any) -> Any:
    names = {node: cells.pop("label") for node, cells in network.nodes(data=True)}
    return nx.relabel_nodes(network, names)


def as_tables(place: Path, networks: dict[str, Any]) -> Tables:
    nodes, edges, graphs = [], [], []
    for name, network in networks.items():
        where, about = f" of {name}" * (len(networks) > 1), dict(network.graph)
        node_defaults, edge_defaults, *_ = (about.pop(key, {}) for key in BOOKKEEPING)
        for node, cells in network.nodes(data=True):
            nodes.append(
                (f"{node}{where}", lower_roles(node_defaults | cells) | {GRAPH: name, ID: node})
            )
        for source, target, cells in both_ways(network):
            cells = lower_roles(edge_defaults | cells)
            for key in "id", "networkx_key":
                cells.pop(key, None)
            edges.append(
                (
                    f"{source} - {target}{where}",
                    cells | {GRAPH: name, SOURCE: source, TARGET: target},
                )
            )
        graphs.append((name, lower_roles(about) | {GRAPH: name}))
    tables = Tables(
        Sheet.of_records(place, nodes, "node", GRAPH, ID),
        Sheet.of_records(place, edges, "edge", GRAPH, SOURCE, TARGET),
        Sheet.of_records(place, graphs, "graph", GRAPH),
        states_direction=True,
        drawing=DRAWING | ({"x", "y"} if any(map(is_from_yed, networks.values())) else set()),
    )
    if len(graphs) == 1:
        tables.graphs = None
        if unused := [key for key, value in graphs[0][1].items() if key != GRAPH and value != ""]:
            tables.notes.append(
                f"Not used, since they describe the whole graph: {listing(unused)}."
            )
    return tables


def is_from_yed(network: Any) -> bool:
    """Tell whether NetworkX has taken the nodes' x and y from yEd's shapes."""
    return network.graph.get("is_from_yed", False)


def lower_roles(cells: dict[Any, Any]) -> dict[Any, Any]:
    """Keep an attribute that is called ID or SOURCE apart from the role of that name."""
    return {key.lower() if key in (GRAPH, ID, SOURCE, TARGET) else key: cells[key] for key in cells}


def both_ways(network: Any) -> Iterator[tuple[Any, Any, dict[str, Any]]]:
    for source, target, cells in network.edges(data=True):
        yield source, target, cells
        if not network.is_directed() and source != target:
            yield target, source, cells
