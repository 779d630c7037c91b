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

INPUTS_AND_LABELS = "x", "edge_index", "edge_attr", "y", "edge_label_index", "edge_label"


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
    """Give each graph a number by which it can be recognised, with its labels, in another set."""
    return digests(
        b"".join(as_bytes(getattr(graph, name, None)) for name in INPUTS_AND_LABELS)
        for graph in each_graph(graphs)
    )


def node_digests(graphs: Any) -> np.ndarray:
    """Give each node of a single graph a number that follows from it and its neighbours."""
    (graph,), ids = each_graph(graphs), getattr(graphs, "node_ids", None)
    names = ids[0] if ids else range(graph.num_nodes)
    tables = [
        part.reshape(len(names), -1).numpy()
        for part in (graph.x, graph.y)
        if part is not None and part.layout == torch.strided and len(part) == len(names)
    ]
    own = torch.from_numpy(
        digests(
            str(name).encode() + b"".join(row.tobytes() for row in rows)
            for name, *rows in zip(names, *tables)
        )
    )
    source, target = graph.edge_index
    return own.index_add(0, target, own[source] >> 1).numpy()


def digests(contents: Iterable[bytes]) -> np.ndarray:
    joined = b"".join(hashlib.sha256(content).digest()[:8] for content in contents)
    return np.frombuffer(joined, "<i8").astype(np.int64)


def each_graph(graphs: Sequence[Data]) -> Iterable[Data]:
    plain = as_stored(graphs)
    return (plain[index] for index in range(len(plain)))


def as_bytes(tensor: Tensor | None) -> bytes:
    return b"".join(part.view(-1).view(torch.uint8).numpy().data for part in dense_parts(tensor))
