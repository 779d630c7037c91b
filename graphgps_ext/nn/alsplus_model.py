"""A whole network of ALS+ blocks, in the manner of PyG's `GCN` and `GAT`."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import Module, ModuleList
from torch_geometric.nn import JumpingKnowledge, Linear

from graphgps_ext.errors import InputError, check_at_least, check_choice
from graphgps_ext.nn.alsplus_conv import ALSPlusConv
from graphgps_ext.nn.sparse_input import project

JUMPS = None, "last", "cat", "max", "lstm"


class ALSPlus(Module):
    """A linear map, a stack of `ALSPlusConv` blocks, and a linear map to the output.

    It follows the conventions of PyG's `BasicGNN`. Each block has its own activation and norm.

    Args:
        in_channels: Input width, or -1 to take it from the first call.
        hidden_channels: Width of the blocks.
        num_layers: Number of blocks. Each reaches the whole graph, so 2 to 6 are usual.
        out_channels: Output width. Without it, the output is the last block's.
        dropout: The rate of dropout inside each block.
        jk: "cat", "max" or "lstm" to combine the outputs of all blocks, by `JumpingKnowledge`.
        edge_dim: Width of the edge features, or -1 to take it from the first call.
        kwargs: Further arguments of `ALSPlusConv`, such as `heads` or `max_hops`.

    Examples:
        >>> model = ALSPlus(16, 32, num_layers=3, out_channels=7)
        >>> model(torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])).shape
        torch.Size([4, 7])
    """

    supports_edge_weight = supports_edge_attr = True

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int | None = None,
        dropout: float = 0.0,
        *,
        jk: str | None = None,
        edge_dim: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        check_at_least(1, hidden_channels=hidden_channels, num_layers=num_layers)
        check_choice("jk", jk, JUMPS)
        self.in_channels, self.hidden_channels = in_channels, hidden_channels
        self.num_layers, self.out_channels = num_layers, out_channels or hidden_channels
        width = hidden_channels
        self.input = Linear(in_channels, width)
        self.edge_input = None if edge_dim is None else Linear(edge_dim, width)
        kwargs = {"depth": num_layers, "dropout": dropout, "edge_dim": edge_dim and width} | kwargs
        self.convs = ModuleList(ALSPlusConv(width, width, **kwargs) for _ in range(num_layers))
        self.jk = None if jk in (None, "last") else JumpingKnowledge(jk, width, num_layers)
        gathered = width * num_layers if jk == "cat" else width
        self.lin = Linear(gathered, self.out_channels) if out_channels or jk else None

    def reset_parameters(self) -> None:
        for part in self.input, self.edge_input, *self.convs, self.jk, self.lin:
            if part is not None:
                part.reset_parameters()

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        batch_size: int | None = None,
    ) -> Tensor:
        """Compute each node's output.

        Args:
            x: Node features, [N, in_channels], dense or sparse.
            edge_index: Edges, [2, E], from row 0 to row 1, or a transposed sparse adjacency.
            edge_weight: [E], not negative.
            edge_attr: Edge features, [E, edge_dim].
            batch: Each node's graph, [N], sorted.
            batch_size: It is not needed, and is here because PyG's models take it.

        Returns:
            [N, out_channels]
        """
        if edge_attr is not None:
            if self.edge_input is None:
                raise InputError("edge_attr was given to a model built without edge_dim.")
            rows = edge_attr[:, None] if edge_attr.dim() == 1 else edge_attr
            edge_attr = project(self.edge_input, rows.to(x.dtype))
        x, outputs = project(self.input, x), []
        for conv in self.convs:
            outputs.append(x := conv(x, edge_index, edge_attr, batch, edge_weight=edge_weight))
        x = x if self.jk is None else self.jk(outputs)
        return x if self.lin is None else project(self.lin, x)

    def __repr__(self) -> str:
        return f"ALSPlus({self.in_channels}, {self.out_channels}, num_layers={self.num_layers})"
