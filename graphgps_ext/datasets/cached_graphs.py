"""Data sets that are made once, and then read from the cache."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.data.collate import collate

from graphgps_ext.datasets.cache import cached_records


class CachedGraphs(InMemoryDataset):
    """Some attributes of the graphs that `make` returns, kept as `file` in one of `folders`."""

    def __init__(
        self,
        file: str,
        folders: Sequence[Path],
        attributes: Sequence[str],
        make: Callable[[], list[Data]],
    ) -> None:
        super().__init__()
        count = len(attributes)
        records = cached_records(folders, file, 2 * count, lambda: as_records(make(), attributes))
        tensors = [torch.from_numpy(np.load(io.BytesIO(records[k]))) for k in range(2 * count)]
        self.data = self.collated = Data(**dict(zip(attributes, tensors)))
        self.slices = dict(zip(attributes, tensors[count:]))

    def split_at(self, first_val: int, first_test: int) -> CachedGraphs:
        """Put the numbers of each part's graphs into `split_idxs`, as GraphGPS does."""
        ends = 0, first_val, first_test, len(self)
        self.split_idxs = [list(range(*pair)) for pair in zip(ends, ends[1:])]
        return self

    def split_80_10_10(self) -> CachedGraphs:
        return self.split_at(len(self) * 8 // 10, len(self) * 9 // 10)


def as_records(graphs: list[Data], attributes: Sequence[str]) -> Iterator[bytes]:
    """Yield the collated attributes, and then where each graph's part of them starts."""
    joined, slices, _ = collate(Data, graphs, increment=False, add_batch=False)
    for source in joined, slices:
        for attribute in attributes:
            np.save(file := io.BytesIO(), source[attribute].numpy())
            yield file.getvalue()
