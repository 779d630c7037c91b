"""The two node-classification networks of the HoGA paper. They are called like `HoGAConv`."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import Module, ModuleList, functional
from torch_geometric.nn import Linear

from graphgps_ext.errors import check_at_least, check_dropout
from graphgps_ext.nn.diffusion import Diffusion
from graphgps_ext.nn.dropout import dropout
from graphgps_ext.nn.hoga_conv import HoGAConv
from graphgps_ext.nn.hops import Sample, find_edge_attr
from graphgps_ext.nn.pyg_layer import warn_ignored
from graphgps_ext.nn.sparse_input import project, sparse_if_faster


class HoGAGAT(Module):
    """HoGA layers with ELU between them, and dropout before each. With `max_hops=1`, a GAT.

    Args:
        in_channels: Input width.
        out_channels: Output width.
        hidden_channels: Width between the layers.
        layers: Number of layers.
        heads: Number of heads in the first layer. Later layers have one.
        head_reduce: How the first layer joins its heads: "mean" or "sum".
        dropout: On the hidden features.
        conv_dropout: The `dropout` of `HoGAConv`.
        residual: Each inner layer adds its output to its input, divided by `layers`. Two layers
            have no inner one, and are the paper's network.
        conv_options: Further keywords of `HoGAConv`.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> data = KHopSample(max_hops=3)(Data(x, edge_index))
        >>> sample = data.khop_edge_index, data.khop_hop, data.khop_sample
        >>> HoGAGAT(16, 7, hidden_channels=32)(x, edge_index, *sample).shape
        torch.Size([4, 7])
    """

    residual = False  # For pickles that lack it.

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden_channels: int = 64,
        layers: int = 2,
        heads: int = 8,
        head_reduce: str = "sum",
        dropout: float = 0.0,
        conv_dropout: float = 0.6,
        residual: bool = True,
        **conv_options: Any,
    ) -> None:
        super().__init__()
        check_at_least(1, layers=layers)
        check_dropout(dropout=dropout)
        widths = [in_channels, *[hidden_channels] * (layers - 1), out_channels]
        conv_options |= {"head_reduce": head_reduce, "dropout": conv_dropout}
        self.dropout, self.residual = dropout, residual
        self.convs = ModuleList(
            HoGAConv(widths[k], widths[k + 1], 1 if k else heads, **conv_options)
            for k in range(layers)
        )

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        khop_edge_index: Tensor | None = None,
        khop_hop: Tensor | None = None,
        khop_sample: Tensor | None = None,
        edge_attr: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        """Predict for each node.

        Args:
            x: Node features, [N, in_channels], dense or sparse.
            edge_index: Edges, [2, E], from row 0 to row 1.
            khop_edge_index: The pairs that `KHopSample` has drawn, [2, M].
            khop_hop: The distance of each pair, [M].
            khop_sample: The sample that each pair is in, [M].
            edge_attr: Edge features, [E, edge_dim].
            edge_weight: [E], as in `HoGAConv`.

        Returns:
            Logits, [N, out_channels].
        """
        depth, sample = len(self.convs), (khop_edge_index, khop_hop, khop_sample)
        for k, conv in enumerate(self.convs):
            h = dropout(
                functional.elu(x) if k else sparse_if_faster(x), self.dropout, self.training
            )
            h = conv(h, edge_index, *sample, edge_attr, edge_weight=edge_weight)
            x = x + h / depth if self.residual and 0 < k < depth - 1 else h
        return x


class HoGAGRAND(Module):
    """A linear encoder, diffusion along multi-hop attention, ReLU and a linear head.

    With `max_hops=1` it is GRAND.

    Args:
        in_channels: Input width.
        out_channels: Output width.
        hidden_channels: The width of what diffuses.
        input_dropout: The rate of dropout on the features.
        dropout: The rate of dropout before the head.
        diffusion_options: Any of the keywords below.

    Keyword Args:
        heads (int): Number of heads, whose weights are averaged.
        key_channels (int): Width of each head.
        max_hops (int): The largest distance.
        attention (str): "dot" by default, or "gat" or "gatv2".
        beta (list[float]): The weight of each hop, by default 1 / k.
        backend (str): As in `ppr`.
        nonlinear (bool): Compute attention from x(t) at every step, instead of once from x(0).
        time (float): How long to integrate.
        method (str): "euler" or "rk4" with steps of `step_size`, or the adaptive "dopri5",
            "bosh3" or "adaptive_heun" with the relative tolerance `tol`.
        adjoint (bool): Find gradients by integrating backwards, in constant memory.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> data = KHopSample(max_hops=3)(Data(x, edge_index))
        >>> sample = data.khop_edge_index, data.khop_hop, data.khop_sample
        >>> HoGAGRAND(16, 7, time=2.0)(x, edge_index, *sample).shape
        torch.Size([4, 7])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden_channels: int = 64,
        input_dropout: float = 0.0,
        dropout: float = 0.0,
        **diffusion_options: Any,
    ) -> None:
        super().__init__()
        check_dropout(input_dropout=input_dropout, dropout=dropout)
        self.input_dropout, self.dropout = input_dropout, dropout
        self.encoder = Linear(in_channels, hidden_channels)
        self.diffusion = Diffusion(hidden_channels, **diffusion_options)
        self.head = Linear(hidden_channels, out_channels)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        khop_edge_index: Tensor | None = None,
        khop_hop: Tensor | None = None,
        khop_sample: Tensor | None = None,
    ) -> Tensor:
        """Predict for each node.

        Args:
            x: Node features, [N, in_channels], dense or sparse.
            edge_index: Edges, [2, E], from row 0 to row 1.
            khop_edge_index: The pairs that `KHopSample` has drawn, [2, M].
            khop_hop: The distance of each pair, [M].
            khop_sample: The sample that each pair is in, [M].

        Returns:
            Logits, [N, out_channels].
        """
        sample, stray = find_edge_attr(Sample(khop_edge_index, khop_hop, khop_sample), None)
        if stray is not None:
            warn_ignored("The third argument", "this network takes no edge features.")
        x = project(self.encoder, dropout(sparse_if_faster(x), self.input_dropout, self.training))
        x = self.diffusion(x, edge_index, sample)
        return self.head(dropout(x.relu(), self.dropout, self.training))
