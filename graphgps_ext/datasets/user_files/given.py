"""Data that a Python caller gives as objects. It is read as the files that would store it are."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.fingerprints import content_digest
from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import UserGraphs
from graphgps_ext.datasets.user_files.meaning.objects import from_objects
from graphgps_ext.datasets.user_files.parsing import only_table, open_table, parse_tables
from graphgps_ext.datasets.user_files.parsing.frames import as_csv
from graphgps_ext.datasets.user_files.parsing.networks import as_tables, node_link_network
from graphgps_ext.datasets.user_files.parsing.parsed import Objects, Parsed
from graphgps_ext.datasets.user_files.parsing.text import TextFile
from graphgps_ext.errors import InputError
from graphgps_ext.machine.files import replace_file

KINDS = (
    "Give a path, PyG Data objects, NetworkX graphs, a DataFrame of molecules or edges, or a pair "
    "of DataFrames of nodes and edges"
)


@dataclass(frozen=True)
class GivenData:
    """Objects, with the file or folder in which `store` puts them. Its name is their digest."""

    path: Path
    texts: Mapping[Path, bytes] = field(default_factory=dict)
    graphs: list[Data] = field(default_factory=list)

    def parse(self, columns: Columns, nodes: Path | None = None, molecules: bool = False) -> Parsed:
        """Do what `parsing.parse` would do with the stored files."""
        is_tabular = any(path.suffix == ".csv" for path in self.texts)
        if is_tabular:
            table = open_table(nodes) if nodes else None
            return parse_tables(self.path, self.tables(), table, columns, molecules)
        if nodes is not None:
            raise InputError("A table of nodes goes with a DataFrame or a file of edges.")
        if self.graphs:
            return Objects(self.graphs, "The data")
        networks = {p.stem: node_link_network(json.loads(text)) for p, text in self.texts.items()}
        return as_tables(self.path, networks)

    def tables(self) -> dict[str, TextFile]:
        return {path.stem: TextFile(path, text) for path, text in self.texts.items()}

    def open_table(self) -> TextFile:
        return only_table(self.path, self.tables())

    def store(self) -> None:
        """Write the files, so that a run on this data can be opened again."""
        for path, text in self.texts.items():
            if not path.exists():
                replace_file(path, text, durable=len(self.texts) < 10)
        if self.graphs and not self.path.exists():
            torch.save(self.graphs, content := io.BytesIO())
            replace_file(self.path, content.getvalue())


def given_text(data: Any, folder: Path, smiles: str = "smiles") -> GivenData | None:
    """Take DataFrames, NetworkX graphs or SMILES strings. Return None for anything else."""
    entries = list(data) if isinstance(data, (list, tuple, pd.Series)) else [data]
    if not entries:
        return None
    if any(isinstance(entry, str) for entry in entries):
        entries = [pd.DataFrame({smiles: entries})]
    if all(isinstance(entry, nx.Graph) for entry in entries):
        digits = len(str(len(entries) - 1))
        files = {f"{n:0{digits}}.json": as_json(network) for n, network in enumerate(entries)}
    elif all(isinstance(entry, pd.DataFrame) for entry in entries) and len(entries) <= 3:
        names = ["nodes.csv", "edges.csv", "graphs.csv"] if len(entries) > 1 else ["table.csv"]
        files = {name: as_csv(one, needs_index(one, name)) for name, one in zip(names, entries)}
    else:
        return None
    place = folder / f"data-{hashlib.sha256(b''.join(files.values())).hexdigest()[:12]}"
    texts = {place / name: text for name, text in files.items()}
    return GivenData(min(texts) if len(texts) == 1 else place, texts)


def needs_index(frame: pd.DataFrame, name: str) -> bool:
    """Tell whether the index may hold ids, or must keep an empty row in its place."""
    has_ids = "id" in [str(column).lower() for column in frame.columns]
    is_unnamed = not any(frame.index.names)
    may_be_ids = not has_ids and (name == "nodes.csv" or frame.index.dtype.kind not in "iu")
    has_empty_row = name == "table.csv" and frame.isna().all(axis=1).any()
    return not is_unnamed or may_be_ids or frame.shape[1] == 1 or has_empty_row


def numbered_categories(data: Any) -> list[str]:
    """Name the columns of some DataFrames that are categorical, which their text would not show."""
    frames = data if isinstance(data, (list, tuple)) else [data]
    return [
        str(name)
        for frame in frames
        if isinstance(frame, pd.DataFrame)
        for name, kind in frame.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind in "iuf"
    ]


def as_json(network: nx.Graph) -> bytes:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    def named(cells: Mapping[Any, Any], **roles: Any) -> dict[str, Any]:
        # The format would lose an attribute that has the name of one of its own keys.
        taken = {*roles, "key"}
        return {
            f"{key} (attribute)" if key in taken else str(key): cells[key] for key in cells
        } | roles

    nodes = [named(cells, id=node) for node, cells in network.nodes(data=True)]
    edges = [named(cells, source=u, target=v) for u, v, cells in network.edges(data=True)]
    content = {"directed": network.is_directed(), "graph": named(network.graph)}
    return json.dumps(content | {"nodes": nodes, "edges": edges}, default=plain).encode()


def checked_graphs(data: Any) -> UserGraphs:
    """Take a `Data`, or any sequence of them."""
    if isinstance(data, Data):
        return from_objects([data], "The data")
    is_sequence = isinstance(data, Sized) and hasattr(data, "__getitem__")
    if isinstance(data, (Mapping, HeteroData)) or not is_sequence:
        raise InputError(f"{KINDS}, not a {type(data).__name__}.")
    return from_objects(data, "The data")


def given_graphs(data: Any, folder: Path) -> GivenData:
    """Take `Data` objects, and copy what a file would need to know of them."""
    named = checked_graphs(data)
    graphs = [graph.clone() for graph in named.graphs]  # A view would save all that it is part of.
    for split, members in zip(SPLITS, named.split_idxs or ()):
        for number in members:
            graphs[number].split = split
    for graph, smiles in zip(graphs, named.smiles or ()):
        graph.smiles = smiles
    for graph in graphs if named.schema.node_features == [] else ():
        del graph.x  # It only stands in for none.
    for names in named.unused.values():  # Their names alone are saved, for the account.
        graphs[0].update(dict.fromkeys({*names} - {"smiles"}, ""))
    return GivenData(folder / f"graphs-{content_digest(graphs)}.pt", graphs=graphs)
