"""Any data set, with attributes that are computed once and attached when a graph is fetched."""

from __future__ import annotations

import copy
import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset, InMemoryDataset
from tqdm import tqdm

from graphgps_ext.common.compat import as_coo
from graphgps_ext.datasets.cache import cached_records
from graphgps_ext.errors import InputError

CHUNK = 64


@runtime_checkable
class Recipe(Protocol):
    """A computation whose result is cached on disk for each graph.

    Its `repr` must show every option, and a version that changes whenever its results do.
    """

    name: str

    def inputs(self, graph: Data) -> list[Tensor | None]:
        """Return all that the result depends on, besides the number of nodes."""

    def compute(self, graph: Data, threads: int) -> bytes: ...

    def attach(self, graph: Data, record: memoryview) -> Data: ...


class Precomputed(Dataset):
    """Graphs with attributes attached. The originals, and splits in their store, stay intact."""

    def __init__(
        self, graphs: Sequence[Data], attach: Callable[[Data, Any], Data], records: Any
    ) -> None:
        super().__init__()
        self.graphs, self.attach, self.records = graphs, attach, records

    def len(self) -> int:
        return len(self.graphs)

    def get(self, index: int) -> Data:
        return self.attach(copy.copy(self.graphs[index]), self.records[index])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "graphs":  # Asked while it is copied or unpickled.
            raise AttributeError(name)
        return getattr(self.graphs, name)


def precompute(graphs: Sequence[Data], recipe: Recipe, folders: Sequence[Path]) -> Precomputed:
    """Attach a recipe's results, from a cache in one of `folders`, or else from memory."""
    plain = as_stored(graphs)
    if not folders:
        results = [memoryview(recipe.compute(plain[n], 1)) for n in range(len(plain))]
        return Precomputed(graphs, recipe.attach, results)
    name = f"{recipe.name}-{fingerprint(plain, recipe)}.bin"
    records = cached_records(folders, name, len(plain), lambda: compute_all(plain, recipe))
    return Precomputed(graphs, recipe.attach, records)


def precompute_in_memory(graphs: Sequence[Data], transform: Callable[[Data], Data]) -> Precomputed:
    """Apply a transform to each graph. It is not cached, since its code may change unseen."""
    plain = as_stored(graphs)
    return Precomputed(graphs, updated, [added_by(transform, plain[n]) for n in range(len(plain))])


def added_by(transform: Callable[[Data], Data], graph: Data) -> dict[str, Any]:
    result = transform(copy.copy(graph)).to_dict()
    return {name: value for name, value in result.items() if name not in graph}


def updated(graph: Data, attributes: dict[str, Any]) -> Data:
    for name, value in attributes.items():
        graph[name] = value
    return graph


def as_stored(graphs: Any) -> Sequence[Data]:
    graphs = copy.copy(graphs)
    if getattr(graphs, "transform", None) is not None:
        graphs.transform = None  # It may be random, and would change the key every time.
    if isinstance(graphs, InMemoryDataset) and graphs.slices:
        # While GraphGym's splits sit in the collated store, they break the fetching of graphs.
        per_graph = graphs.len() + 1
        graphs.slices = {key: cuts for key, cuts in graphs.slices.items() if len(cuts) == per_graph}
    return graphs


def fingerprint(graphs: Sequence[Data], recipe: Recipe) -> str:
    digest = hashlib.sha256(repr(recipe).encode())
    for index in range(len(graphs)):
        graph = graphs[index]
        if not isinstance(graph, Data) or graph.edge_index is None:
            raise InputError(f"Graph {index} is no homogeneous graph: a Data with an edge_index.")
        digest.update(f"graph of {graph.num_nodes}".encode())
        for tensor in recipe.inputs(graph):
            digest.update(b"none" if tensor is None else f"{tensor.dtype}{tensor.shape}".encode())
            for part in dense_parts(tensor):
                digest.update(part.view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()[:32]


def dense_parts(tensor: Tensor | None) -> list[Tensor]:
    if tensor is None or not tensor.numel():
        return []
    if tensor.layout == torch.strided:
        return [tensor.detach().cpu().contiguous()]
    entries = as_coo(tensor)
    return dense_parts(entries.indices()) + dense_parts(entries.values())


def compute_all(graphs: Sequence[Data], recipe: Recipe) -> Iterator[bytes]:
    threads, count = torch.get_num_threads(), len(graphs)

    def compute(index: int, graph: Data) -> bytes:
        try:
            return recipe.compute(graph, threads if count == 1 else 1)
        except InputError as error:
            raise InputError(f"Graph {index}: {error}") from error

    interval = 0.1 if sys.stderr.isatty() else 30
    bar = tqdm(desc=f"Computing {recipe.name}", total=count, unit="graph", mininterval=interval)
    with bar, ThreadPoolExecutor(threads) as pool:
        for start in range(0, count, CHUNK):
            # Fetched in this thread, since a data set need not be thread-safe.
            indices = range(start, min(start + CHUNK, count))
            yield from pool.map(compute, indices, [graphs[index] for index in indices])
            bar.update(len(indices))
