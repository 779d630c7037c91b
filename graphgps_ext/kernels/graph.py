"""A structure together with the back end that works on it."""

from __future__ import annotations

from torch import Tensor

from graphgps_ext.kernels.interface import Backend
from graphgps_ext.kernels.structure import Structure


class SparseGraph(Structure):
    """What the layers pass around. `Structure` explains the arguments."""

    def __init__(
        self,
        edge_index: Tensor,
        num_nodes: int,
        backend: Backend,
        batch: Tensor | None = None,
        self_loops: bool = False,
        find_blocks: bool = False,
    ) -> None:
        self.backend = backend
        super().__init__(edge_index, num_nodes, backend, batch, self_loops, find_blocks)
