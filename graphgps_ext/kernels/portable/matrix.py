"""The sparse matrices of all heads as one CSR product."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from graphgps_ext.kernels.graph import MAX_SIZE
from graphgps_ext.kernels.interface import Rows


class HeadMatrices:
    """A block-diagonal matrix with one block per head.

    `embedding_bag` is a CSR product that exists on every device and, unlike `torch.sparse`,
    allows repeated and unsorted entries.
    """

    def __init__(self, rows: Rows, weight: Tensor) -> None:
        edges, heads = weight.shape
        fits = max(edges, len(rows.offsets)) * heads <= MAX_SIZE
        head = torch.arange(heads, dtype=torch.int32 if fits else torch.int64, device=weight.device)
        self.columns = (rows.neighbours.to(head.dtype) * heads + head[:, None]).flatten()
        self.offsets = (rows.offsets[:-1] + edges * head[:, None]).flatten()
        self.values = weight.index_select(0, rows.edges).T.flatten()

    def __matmul__(self, x: Tensor) -> Tensor:
        nodes, heads, channels = x.shape
        if not (len(self.values) and x.numel()):
            return torch.zeros_like(x)
        sums = embedding_bag(
            self.columns,
            x.reshape(nodes * heads, channels),
            self.offsets,
            mode="sum",
            per_sample_weights=self.values.to(x.dtype),
        )
        return sums.view(heads, nodes, channels).transpose(0, 1)
