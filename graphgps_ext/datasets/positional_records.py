"""Positional encodings in the cache, as float32. They are attached under GraphGPS's names."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.transforms.positional import laplacian_eigenpairs, return_probabilities


@dataclass
class LapPERecipe:
    """Caches LapPE, as a row of eigenvalues followed by a row for each node."""

    max_freqs: int
    laplacian_norm: str
    eigvec_norm: str
    name: str = "LapPE"
    version: int = 1

    def inputs(self, graph: Data) -> list[Tensor | None]:
        return [graph.edge_index]

    def compute(self, graph: Data, threads: int) -> bytes:
        pairs = laplacian_eigenpairs(graph, self.max_freqs, self.laplacian_norm, self.eigvec_norm)
        return np.vstack(pairs).astype("<f4").tobytes()

    def attach(self, graph: Data, record: memoryview) -> Data:
        rows = as_rows(record, self.max_freqs)
        graph.EigVals, graph.EigVecs = rows[:1, :, None].expand(len(rows) - 1, -1, -1), rows[1:]
        return graph


@dataclass
class RWSERecipe:
    """Caches RWSE, as a row for each node."""

    times: list[int]
    name: str = "RWSE"
    version: int = 1

    def inputs(self, graph: Data) -> list[Tensor | None]:
        return [graph.edge_index]

    def compute(self, graph: Data, threads: int) -> bytes:
        return return_probabilities(graph, self.times).astype("<f4").tobytes()

    def attach(self, graph: Data, record: memoryview) -> Data:
        graph.pestat_RWSE = as_rows(record, len(self.times))
        return graph


def as_rows(record: memoryview, width: int) -> Tensor:
    return torch.from_numpy(np.frombuffer(record, "<f4").reshape(-1, width).copy())
