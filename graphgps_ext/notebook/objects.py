"""Saving a caller's objects as the files that the commands read, so that they open its runs too."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData

from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.fingerprints import content_digest
from graphgps_ext.datasets.user_files import UserGraphs
from graphgps_ext.datasets.user_files.meaning.objects import from_objects
from graphgps_ext.datasets.user_files.parsing.frames import as_csv
from graphgps_ext.errors import InputError
from graphgps_ext.files import replace_file

KINDS = (
    "Give a path, PyG Data objects, NetworkX graphs, a DataFrame of molecules or edges, or a pair "
    "of DataFrames of nodes and edges"
)


def as_path(data: Any, folder: Path) -> Path:
    """Return the path of `data`. Objects are saved in `folder`, and named by their content."""
    if isinstance(data, (str, Path)):
        return Path(data)
    return save_as_text(data, folder) or save_graphs(as_graphs(data), folder)


def save_as_text(data: Any, folder: Path, smiles: str = "smiles") -> Path | None:
    """Save DataFrames, NetworkX graphs or SMILES strings. Return None for anything else."""
    if isinstance(data, pd.Series):
        data = list(data)
    entries = list(data) if isinstance(data, (list, tuple)) else [data]
    if not entries:
        return None
    if any(isinstance(entry, str) for entry in entries):
        entries = [pd.DataFrame({smiles: entries})]
    if all(isinstance(entry, nx.Graph) for entry in entries):
        files = {
            f"{n:0{len(str(len(entries) - 1))}}.json": as_json(g) for n, g in enumerate(entries)
        }
    elif all(isinstance(entry, pd.DataFrame) for entry in entries) and len(entries) <= 3:
        names = ["nodes.csv", "edges.csv", "graphs.csv"] if len(entries) > 1 else ["table.csv"]
        files = {
            name: as_csv(frame, needs_index(frame, name)) for name, frame in zip(names, entries)
        }
    else:
        return None
    place = folder / f"data-{hashlib.sha256(b''.join(files.values())).hexdigest()[:12]}"
    for name, content in files.items():
        if not (place / name).exists():
            replace_file(place / name, content, durable=len(files) < 10)
    return place / min(files) if len(files) == 1 else place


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


def as_graphs(data: Any) -> UserGraphs:
    if isinstance(data, Data):
        return from_objects([data], "The data")
    is_sequence = isinstance(data, Sized) and hasattr(data, "__getitem__")
    if isinstance(data, (Mapping, HeteroData)) or not is_sequence:
        raise InputError(f"{KINDS}, not a {type(data).__name__}.")
    return from_objects(data, "The data")


def save_graphs(named: UserGraphs, folder: Path) -> Path:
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
    if not (path := folder / f"graphs-{content_digest(graphs)}.pt").exists():
        torch.save(graphs, content := io.BytesIO())
        replace_file(path, content.getvalue())
    return path
