"""A graph's k-hop sample in the cache: each pair once, as two small local ids."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.transforms import KHopSample


@dataclass
class KHopRecipe:
    """Caches k-hop samples, as a checksum of the graph, the sizes of the groups, and the pairs."""

    transform: KHopSample
    name: str = "khop"
    version: int = 1

    def __call__(self, graph: Data) -> Data:
        return self.transform(graph)

    def inputs(self, graph: Data) -> list[Tensor | None]:
        return [graph.edge_index, graph.x if self.transform.method == "heuristic" else None]

    def compute(self, graph: Data, threads: int) -> bytes:
        groups = list(self.transform.draw(graph, threads))
        header = np.array([checksum(graph), *(pairs.shape[1] for pairs in groups)], "<u4")
        ids = (pairs.astype(id_type(graph)).tobytes() for pairs in groups)
        return b"".join([header.tobytes(), *ids])

    def attach(self, graph: Data, record: memoryview) -> Data:
        header = np.frombuffer(record, "<u4", 1 + len(self.transform.labels))
        if header[0] != checksum(graph):  # The data set's own transform has changed the edges.
            return self.transform(graph)
        ids = np.frombuffer(record[header.nbytes :], id_type(graph))
        groups = np.split(ids, 2 * header[1:].cumsum(dtype=np.int64))[:-1]
        return self.transform.attach(graph, [pairs.reshape(2, -1) for pairs in groups])


def id_type(graph: Data) -> str:
    return "<u2" if graph.num_nodes <= 2**16 else "<u4"


def checksum(graph: Data) -> int:
    return zlib.crc32(graph.edge_index.cpu().numpy().tobytes(), graph.num_nodes)
