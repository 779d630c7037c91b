"""Generated long-range benchmarks. Each is made from a fixed seed, once, and kept in the cache."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data, InMemoryDataset

from graphgps_ext.datasets.cache import cached_records
from graphgps_ext.datasets.long_range.distance import marked_trees
from graphgps_ext.datasets.long_range.glora import glora_graphs
from graphgps_ext.datasets.long_range.ising import ising_grids

VERSION = 1  # of the graphs that the generators give
ATTRIBUTES = "x", "edge_index", "y"
BENCHMARKS: dict[str, Callable[[], list[Data]]] = {
    "distance": partial(marked_trees, 2000, 50, 90),
    "distance-large": partial(marked_trees, 2000, 100, 180),
    "lrim-16-hard": partial(ising_grids, 10_000),
    **{f"glora-{depth}": partial(glora_graphs, 10_000, depth) for depth in range(3, 16)},
}


class LongRange(InMemoryDataset):
    """Split 80/10/10, with the graphs' numbers in `split_idxs`, as in GraphGPS."""

    def __init__(self, name: str, folders: Sequence[Path]) -> None:
        super().__init__()
        self.name, file = name, f"{name}-{VERSION}.bin"
        records = cached_records(folders, file, 2 * len(ATTRIBUTES), partial(generate, name))
        tensors = [torch.from_numpy(np.load(io.BytesIO(records[k]))) for k in range(len(records))]
        self.data = self.collated = Data(*tensors[:2], y=tensors[2])
        self.slices = dict(zip(ATTRIBUTES, tensors[3:]))
        ends = [len(self) * tenths // 10 for tenths in (0, 8, 9, 10)]
        self.split_idxs = [list(range(*pair)) for pair in zip(ends, ends[1:])]


def generate(name: str) -> Iterator[bytes]:
    """The collated attributes, and then where each graph's part of them starts."""
    joined, slices = InMemoryDataset.collate(BENCHMARKS[name]())
    for source in joined, slices:
        for attribute in ATTRIBUTES:
            np.save(file := io.BytesIO(), source[attribute].numpy())
            yield file.getvalue()
