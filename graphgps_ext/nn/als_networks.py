"""The two node-classification networks of the ALS paper."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import GELU, LayerNorm, Linear, Module, ModuleList, Sequential

from graphgps_ext.nn.als_conv import ALSConv
from graphgps_ext.nn.dropout import Dropout
from graphgps_ext.nn.sparse_input import InputLinear, sparse_if_faster


class SingleLayerALS(Module):
    """An MLP of `mlp_layers` layers, one ALS layer, GELU and a linear head.

    Args:
        in_channels: Input width.
        out_channels: Output width.
        heads: Number of heads.
        head_channels: Width of each head. The hidden width is `heads` times this.
        mlp_layers: The depth of the MLP, which may be 0.
        dropout: On the hidden features.
        conv_dropout: The `dropout` of `ALSConv`.
        conv_options: Further keywords of `ALSConv`.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> SingleLayerALS(16, 7, heads=2, alpha=0.1)(x, edge_index).shape
        torch.Size([4, 7])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        heads: int = 1,
        head_channels: int = 32,
        mlp_layers: int = 1,
        dropout: float = 0.0,
        conv_dropout: float = 0.0,
        **conv_options: Any,
    ) -> None:
        super().__init__()
        width = heads * head_channels
        self.mlp = Sequential()
        for layer in range(mlp_layers):
            linear = (Linear if layer else InputLinear)(in_channels, width)
            self.mlp += Sequential(linear, LayerNorm(width), GELU(), Dropout(dropout))
            in_channels = width
        self.conv = ALSConv(in_channels, head_channels, heads, dropout=conv_dropout, **conv_options)
        self.head = Sequential(GELU(), Linear(width, out_channels))

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        """Predict for each node.

        Args:
            x: Node features, [N, in_channels], dense or sparse.
            edge_index: Edges, [2, E], from row 0 to row 1.
            edge_attr: Edge features, [E, edge_dim].
            batch: Each node's graph, [N], sorted.
            edge_weight: [E], as in `ALSConv`.

        Returns:
            Logits, [N, out_channels].
        """
        x = self.mlp(x) if len(self.mlp) else sparse_if_faster(x)
        return self.head(self.conv(x, edge_index, edge_attr, batch, edge_weight=edge_weight))


class MultiLayerALS(Module):
    """A linear encoder, `layers` blocks x + MLP(ALS(LayerNorm(x))), a layer norm and a linear head.

    Args:
        in_channels: Input width.
        out_channels: Output width.
        heads: Number of heads.
        head_channels: Width of each head. The hidden width is `heads` times this.
        layers: The number of blocks.
        dropout: On the hidden features.
        conv_dropout: The `dropout` of `ALSConv`.
        conv_options: Further keywords of `ALSConv`.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> MultiLayerALS(16, 7, layers=3, short_hops=2)(x, edge_index).shape
        torch.Size([4, 7])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        heads: int = 1,
        head_channels: int = 32,
        layers: int = 3,
        dropout: float = 0.0,
        conv_dropout: float = 0.0,
        **conv_options: Any,
    ) -> None:
        super().__init__()
        width = heads * head_channels
        self.encoder = Sequential(InputLinear(in_channels, width), Dropout(dropout), GELU())
        self.blocks = ModuleList(
            _Block(
                ALSConv(
                    width, head_channels, heads, norm=False, dropout=conv_dropout, **conv_options
                ),
                dropout,
            )
            for _ in range(layers)
        )
        self.head = Sequential(LayerNorm(width), Linear(width, out_channels))

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        """Predict for each node.

        Args:
            x: Node features, [N, in_channels], dense or sparse.
            edge_index: Edges, [2, E], from row 0 to row 1.
            edge_attr: Edge features, [E, edge_dim].
            batch: Each node's graph, [N], sorted.
            edge_weight: [E], as in `ALSConv`.

        Returns:
            Logits, [N, out_channels].
        """
        x = self.encoder(x)
        for block in self.blocks:
            x = block(x, edge_index, edge_attr, batch, edge_weight=edge_weight)
        return self.head(x)


class _Block(Module):
    def __init__(self, conv: ALSConv, dropout: float) -> None:
        super().__init__()
        width = conv.in_channels
        self.norm = LayerNorm(width)
        self.conv = conv
        self.mlp = Sequential(
            Linear(width, width), Dropout(dropout), GELU(), Linear(width, width), Dropout(dropout)
        )

    def forward(self, x: Tensor, *graph: Tensor | None, **weights: Tensor | None) -> Tensor:
        return x + self.mlp(self.conv(self.norm(x), *graph, **weights))
