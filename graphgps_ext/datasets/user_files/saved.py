"""Graphs saved by torch or NumPy, read without running any code in the file."""

import copy
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage
from torch_geometric.utils import to_undirected

from graphgps_ext.compat import require
from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.datasets.splits import as_masks, part_name, read_npz
from graphgps_ext.datasets.user_files.graphs import UserGraphs, split_members, split_name
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.kernels.indices import check_edges

DATA_CLASSES: list[Any] = [Data, DataEdgeAttr, DataTensorAttr, GlobalStorage]
ARRAYS = {"node_features": "x", "node_labels": "y", "edges": "edge_index"}


def read_saved(path: Path) -> UserGraphs:
    """One `Data`, or a list of them."""
    require("Reading a .pt file safely", {"torch": "2.6"})
    # On exit, safe_globals forbids all that it was given, even what PyG or a host had allowed.
    not_yet_allowed = set(DATA_CLASSES) - set(torch.serialization.get_safe_globals())
    try:
        with torch.serialization.safe_globals(list(not_yet_allowed)):
            content = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"Cannot read {path}: {reason(path, error)}") from None
    return from_objects(content if isinstance(content, (list, tuple)) else [content], path)


def from_objects(objects: Any, source: object) -> UserGraphs:
    """From any sequence of `Data`, such as a PyG data set."""
    saved = [objects[index] for index in range(len(objects))]
    if not saved or not all(isinstance(graph, Data) for graph in saved):
        raise InputError(f"{source} must hold a PyG Data object, or a list of them.")
    smiles = [graph.get("smiles") for graph in saved]
    has_smiles = all(isinstance(text, str) for text in smiles)
    if has_smiles:  # PyG gives what RDKit cannot read no atoms.
        saved = [graph if graph.num_nodes else with_one_node(graph) for graph in saved]
    is_weighted = all(has_weights(graph) for graph in saved)

    graphs, splits = [], []
    for index, graph in enumerate(saved):
        with blaming(f"{source}, graph {index}"):
            graphs.append(checked(graph, with_masks=len(saved) == 1))
            if is_weighted:
                graphs[-1].edge_weight = graph.edge_weight.detach().float()
            splits.append(split_name(graph.get("split", "")))
            check_same_shapes(graphs[-1], graphs[0])
    parts = split_members(splits) if any(splits) else getattr(objects, "split_idxs", None)
    return UserGraphs(graphs, parts, smiles=smiles if has_smiles else None)


def with_one_node(graph: Data) -> Data:
    if graph.x is None:
        return graph
    label = None if graph.y is None else torch.as_tensor(graph.y) * torch.nan
    return updated(copy.copy(graph), {"x": graph.x.new_zeros(1, *graph.x.shape[1:]), "y": label})


def has_weights(graph: Data) -> bool:
    weight = graph.get("edge_weight")
    return isinstance(weight, Tensor) and weight.shape == (graph.num_edges,)


def reason(path: Path, error: Exception) -> str:
    if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
        names = set(torch.serialization.get_unsafe_globals_in_checkpoint(path))
        names -= {f"{kind.__module__}.{kind.__name__}" for kind in DATA_CLASSES}
        return (
            f"it uses {', '.join(sorted(names))}, and loading that could run code. Save plain Data "
            "objects that hold tensors, as in torch.save(list(dataset), FILE)."
        )
    return "it is damaged, or was not written by torch.save."


def read_arrays(path: Path) -> UserGraphs:
    """The layout of the heterophilous benchmark, which lists each undirected edge once."""
    arrays = {key.lower(): array for key, array in read_npz(path).items()}
    with blaming(path):
        if "edges" not in arrays:
            raise InputError(f"There is no array 'edges', only {', '.join(arrays)}.")
        graph = Data(**{ARRAYS[key]: tensor(arrays[key], key) for key in ARRAYS if key in arrays})
        if graph.edge_index.shape[1:] == (2,):
            graph.edge_index = graph.edge_index.T
        updated(graph, {f"{part_name(key)}_mask": arrays[key] for key in arrays.keys() - ARRAYS})
        graph = checked(graph, with_masks=True)
    graph.edge_index = to_undirected(graph.edge_index)
    return UserGraphs([graph])


def checked(saved: Data, with_masks: bool) -> Data:
    """The attributes that training uses, in the types that it expects."""
    if saved.edge_index is None:
        raise InputError("It has no edge_index.")
    x = torch.ones(saved.num_nodes or 0, 1) if saved.x is None else features(saved.x, "x")
    if not len(x):
        raise InputError("It has no nodes.")
    graph = Data(x, edges(saved.edge_index, len(x), "edge_index"))
    if saved.edge_attr is not None:
        graph.edge_attr = features(saved.edge_attr, "edge_attr")
        if (rows := len(graph.edge_attr)) != graph.edge_index.size(1):
            raise InputError(f"edge_attr has {rows} rows, for {graph.edge_index.size(1)} edges.")
    if "edge_label_index" in saved:
        graph.edge_label_index = edges(saved.edge_label_index, len(x), "edge_label_index")
    for name in {"y", "edge_label"} & set(saved.to_dict()):
        graph[name] = torch.atleast_1d(tensor(saved[name], name))
    for name in (f"{split}_mask" for split in SPLITS):
        if with_masks and name in saved:
            graph[name] = as_masks(np.asarray(saved[name]), len(x), name).T
    return graph


def tensor(value: Any, name: str) -> Tensor:
    try:
        values = torch.as_tensor(value).detach().cpu().to_dense()
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must hold numbers only.") from None
    return values.float() if values.is_floating_point() else values.long()


def features(value: Any, name: str) -> Tensor:
    rows = torch.atleast_1d(tensor(value, name))
    rows = rows.reshape(len(rows), rows.shape[1:].numel())
    if len(broken := (~rows.isfinite()).nonzero()):
        raise InputError(f"Row {int(broken[0, 0])} of {name} is NaN or infinite.")
    return rows


def edges(value: Any, num_nodes: int, name: str) -> Tensor:
    edge_index = tensor(value, name)
    if not edge_index.numel():
        return torch.empty(2, 0, dtype=torch.long)
    check_edges(edge_index, num_nodes, name)
    return edge_index.contiguous()


def check_same_shapes(graph: Data, first: Data) -> None:
    if different := set(graph.to_dict()) ^ set(first.to_dict()):
        raise InputError(f"Only one of it and graph 0 has {min(different)}.")
    for name in {"x", "edge_attr"} & set(graph.to_dict()):
        if (width := graph[name].size(1)) != first[name].size(1):
            raise InputError(f"{name} has {width} columns, but {first[name].size(1)} in graph 0.")
