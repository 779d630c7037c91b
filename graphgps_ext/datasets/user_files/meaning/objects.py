"""Checking PyG's `Data` objects, and keeping what training can use of them."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.datasets.splits import as_masks
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs, split_members, split_name
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.kernels.indices import check_edges

EXTRAS = "edge_weight", "edge_type", "z", "pos"  # which `pipeline.extra_columns` makes features of


def from_objects(objects: Any, source: object, lists_edges_once: bool = False) -> UserGraphs:
    """Check any sequence of `Data`, such as a PyG data set."""
    saved = [objects[index] for index in range(len(objects))]
    if not saved or not all(isinstance(graph, Data) for graph in saved):
        raise InputError(f"{source} must hold a PyG Data object, or a list of them.")
    smiles = [graph.get("smiles") for graph in saved]
    has_smiles = all(isinstance(text, str) for text in smiles)
    if has_smiles:  # PyG gives what RDKit cannot read no atoms.
        saved = [graph if graph.num_nodes else with_one_node(graph) for graph in saved]

    graphs, splits = [], []
    for index, graph in enumerate(saved):
        with blaming(f"{source}, graph {index}"):
            graphs.append(checked(graph, with_masks=len(saved) == 1))
            splits.append(split_name(graph.get("split", "")))
            check_same_shapes(graphs[-1], graphs[0])
    for name in EXTRAS:
        if all(name in graph for graph in saved):
            values = [extra(name, old[name], new) for old, new in zip(saved, graphs)]
            for graph, value in zip(graphs, values) if all(v is not None for v in values) else ():
                graph[name] = value
    if lists_edges_once:
        graphs[0].edge_index = to_undirected(graphs[0].edge_index)

    parts = split_members(splits) if any(splits) else getattr(objects, "split_idxs", None)
    schema = Schema(node_features=[] if saved[0].x is None and "z" in graphs[0] else None)
    result = UserGraphs(graphs, parts, schema, smiles=smiles if has_smiles else None)
    used = {*graphs[0].to_dict(), "num_nodes", "split", *["smiles"] * has_smiles}
    if unused := sorted({name for graph in saved for name in graph.to_dict()} - used):
        result.unused["they have no known meaning, or not the shape for it in every graph"] = unused
    return result


def with_one_node(graph: Data) -> Data:
    if graph.x is None:
        return graph
    label = None if graph.y is None else torch.as_tensor(graph.y) * torch.nan
    return updated(copy.copy(graph), {"x": graph.x.new_zeros(1, *graph.x.shape[1:]), "y": label})


def extra(name: str, value: Any, graph: Data) -> Tensor | None:
    """Return one of the `EXTRAS` with a row for each node or edge, or None if it has not."""
    count = graph.num_edges if name.startswith("edge") else graph.num_nodes
    if not isinstance(value, Tensor) or value.shape[:1] != (count,):
        return None
    rows = features(value, name)
    if name == "pos":
        return rows.float()
    if rows.size(1) != 1 or (name != "edge_weight" and (rows % 1).any()):
        return None
    return rows[:, 0].float() if name == "edge_weight" else rows[:, 0].long()


def checked(saved: Data, with_masks: bool) -> Data:
    """Return the attributes that training uses, in the types that it expects."""
    if saved.edge_index is None:
        raise InputError("It has no edge_index.")
    x = torch.ones(node_count(saved), 1) if saved.x is None else features(saved.x, "x")
    if not len(x):
        raise InputError("It has no nodes.")
    graph = Data(x, edges(saved.edge_index, len(x), "edge_index"))
    if saved.edge_attr is not None:
        graph.edge_attr = features(saved.edge_attr, "edge_attr")
        if (rows := len(graph.edge_attr)) != graph.edge_index.size(1):
            raise InputError(f"edge_attr has {rows} rows, for {graph.edge_index.size(1)} edges.")
    if "edge_label_index" in saved:
        graph.edge_label_index = edges(saved.edge_label_index, len(x), "edge_label_index")
    for name in {"y", "edge_label", "dc_angle"} & set(saved.to_dict()):
        graph[name] = torch.atleast_1d(tensor(saved[name], name))
    for name in (f"{split}_mask" for split in SPLITS):
        if with_masks and name in saved:
            graph[name] = as_masks(np.asarray(saved[name]), len(x), name).T
    return graph


def node_count(saved: Data) -> int:
    if isinstance(saved.edge_index, np.ndarray) and saved.y is not None:  # from an .npz file
        return len(saved.y)
    return saved.num_nodes or 0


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
