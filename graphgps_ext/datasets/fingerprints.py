"""Digests of graphs as they were read, which do not depend on how a file spells them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.datasets.precomputed import as_stored, dense_parts

INPUTS, LABELS = ("x", "edge_index", "edge_attr"), ("y", "edge_label_index", "edge_label")


def data_fingerprint(graphs: Any) -> str:
    """Digest a data set: its graphs, its own split, and the names behind its numbers."""
    about = [getattr(graphs, name, None) for name in ("split_idxs", "categories")]
    about.append(getattr(getattr(graphs, "schema", None), "classes", None))
    return content_digest(chain(each_graph(graphs), [Data(about=str(about))]))


def content_digest(graphs: Iterable[Data]) -> str:
    """Digest all the tensors, text and numbers of some graphs."""
    digest = hashlib.sha256()
    for graph in graphs:
        for name, value in sorted(graph.to_dict().items()):
            if isinstance(value, Tensor):
                digest.update(f"{name}{value.dtype, value.shape}".encode())
                digest.update(as_bytes(value))
            elif isinstance(value, (str, int, float)):  # Other objects may show their address.
                digest.update(f"{name}{value}".encode())
    return digest.hexdigest()[:12]


def graph_digests(graphs: Sequence[Data]) -> np.ndarray:
    """Return [graphs, 2]: a digest of each graph's inputs, and one of those and its labels."""
    pairs = (
        [
            digest_of(*(as_bytes(getattr(graph, name, None)) for name in names))
            for names in (INPUTS, LABELS)
        ]
        for graph in each_graph(graphs)
    )
    return np.array(list(pairs), np.int64).cumsum(1)


def node_digests(graphs: Any) -> np.ndarray:
    """Return [nodes, 2]: a digest of what identifies each node, and one of that and its label.

    A node is known by its id, or else by its features if they tell it apart, or else by its place.
    """
    (graph,), ids = each_graph(graphs), getattr(graphs, "node_ids", None)
    keys = [digest_of(str(name).encode()) for name in (ids[0] if ids else range(graph.num_nodes))]
    if not ids and graph.x.layout == torch.strided:
        by_features = [digest_of(row.tobytes()) for row in graph.x.numpy()]
        keys = by_features if len({*by_features}) > 0.9 * len(keys) else keys
    labels = np.zeros(len(keys), np.int64)
    if graph.y is not None and len(graph.y) == len(keys):
        rows = graph.y.reshape(len(keys), -1).float().nan_to_num(-1).numpy()
        labels[:] = [digest_of(row.tobytes()) for row in rows]
    return np.stack([np.array(keys, np.int64), labels], axis=1).cumsum(1)


def digest_of(*parts: bytes) -> int:
    return int.from_bytes(hashlib.sha256(b"".join(parts)).digest()[:8], "little", signed=True)


def each_graph(graphs: Sequence[Data]) -> Iterable[Data]:
    plain = as_stored(graphs)
    return (plain[index] for index in range(len(plain)))


def as_bytes(tensor: Tensor | None) -> bytes:
    return b"".join(part.view(-1).view(torch.uint8).numpy().data for part in dense_parts(tensor))
