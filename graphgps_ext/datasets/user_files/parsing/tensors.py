"""Graphs saved by torch or NumPy, read without running any code in the file."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage

from graphgps_ext.common.compat import require
from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.splits import part_name, read_npz
from graphgps_ext.datasets.user_files.parsing.opening import open_bytes
from graphgps_ext.datasets.user_files.parsing.parsed import Objects
from graphgps_ext.errors import InputError

DATA_CLASSES: list[Any] = [Data, DataEdgeAttr, DataTensorAttr, GlobalStorage]
ARRAYS = {"node_features": "x", "node_labels": "y", "edges": "edge_index"}


def read_saved(path: Path) -> Objects:
    """Read one `Data`, or a list of them."""
    require("Reading a .pt file safely", {"torch": "2.6"})
    # On exit, safe_globals forbids all that it was given, even what PyG or a host had allowed.
    not_yet_allowed = set(DATA_CLASSES) - set(torch.serialization.get_safe_globals())
    try:
        with torch.serialization.safe_globals(list(not_yet_allowed)), open_bytes(path) as file:
            content = torch.load(file, "cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"Cannot read {path}: {reason(path, error)}") from None
    return Objects(content if isinstance(content, (list, tuple)) else [content], path)


def reason(path: Path, error: Exception) -> str:
    if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
        with open_bytes(path) as file:
            names = set(torch.serialization.get_unsafe_globals_in_checkpoint(file))
        names -= {f"{kind.__module__}.{kind.__name__}" for kind in DATA_CLASSES}
        return (
            f"it uses {', '.join(sorted(names))}, and loading that could run code. Save plain Data "
            "objects that hold tensors, as in torch.save(list(dataset), FILE)."
        )
    return "it is damaged, or was not written by torch.save."


def read_arrays(path: Path) -> Objects:
    """Read the layout of the heterophilous benchmark, which lists each undirected edge once."""
    arrays = {key.lower(): array for key, array in read_npz(path, open_bytes).items()}
    if "edges" not in arrays:
        raise InputError(f"{path}: There is no array 'edges', only {', '.join(arrays)}.")
    if arrays["edges"].shape[1:] == (2,):
        arrays["edges"] = arrays["edges"].T
    graph = Data()
    for key, array in arrays.items():
        is_part = part_name(key) in SPLITS
        graph[ARRAYS.get(key) or (f"{part_name(key)}_mask" if is_part else f"array {key}")] = array
    return Objects([graph], path, lists_edges_once=True)
