"""The HoGA layer, and its form for any single-hop layer."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import Module, ModuleList, Parameter
from torch_geometric.nn.inits import reset, zeros

from graphgps_ext.errors import check_choice, check_dropout
from graphgps_ext.kernels.functional import propagate
from graphgps_ext.nn.dropout import dropout
from graphgps_ext.nn.hop_attention import HopAttention
from graphgps_ext.nn.hops import Sample, hop_weights, shared_hops

HEAD_REDUCTIONS = ("mean", "sum")


class HoGAConv(Module):
    """Higher-order graph attention, over neighbours that `KHopSample` found at each distance.

        out = Σ_k β(k) · reduce over heads h of A_kh X W_kh + bias          for k = 1..max_hops

    A_kh is a softmax over a node's neighbours and the node itself. For k = 1 these are the
    graph's, and otherwise those in sample h mod num_samples of hop k.

    Args:
        in_channels: Input width, or -1 to take it from the first call.
        out_channels: Width of each head, and of the output.
        heads: Number of heads in each hop.
        max_hops: The largest distance. With 1 no sample is needed.
        attention: "gat", "gatv2" or "dot".
        head_reduce: "mean", as in the paper, or "sum", as in its authors' code.
        edge_dim: Width of the edge features, which enter the scores of hop 1.
        beta: The weight of each hop, by default 1 / k.
        dropout: Dropout on the attention weights.
        bias: Add a learned bias.
        backend: As in `ppr`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        *,
        max_hops: int = 3,
        attention: str = "gat",
        head_reduce: str = "mean",
        edge_dim: int | None = None,
        beta: Sequence[float] | None = None,
        dropout: float = 0.0,
        bias: bool = True,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_choice("head_reduce", head_reduce, HEAD_REDUCTIONS)
        check_dropout(dropout=dropout)
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.max_hops, self.head_reduce = max_hops, head_reduce
        self.edge_dim, self.dropout = edge_dim, dropout
        self.attend = HopAttention(
            in_channels, out_channels, heads, max_hops, attention, beta, edge_dim, backend
        )
        self.bias = Parameter(torch.zeros(out_channels)) if bias else None

    def reset_parameters(self) -> None:
        self.attend.reset_parameters()
        zeros(self.bias)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        khop_edge_index: Tensor | None = None,
        khop_hop: Tensor | None = None,
        khop_sample: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> Tensor:
        """Attend over each hop, and add the hops up.

        Args:
            x: Node features, [N, in_channels], dense or sparse.
            edge_index: Edges, [2, E], from row 0 to row 1.
            khop_edge_index, khop_hop, khop_sample: What `KHopSample` adds: [2, M], [M] and [M].
            edge_attr: Edge features, [E, edge_dim].

        Returns:
            [N, out_channels]
        """
        sample = Sample(khop_edge_index, khop_hop, khop_sample)
        share = 1 / self.heads if self.head_reduce == "mean" else 1
        parts = []
        for graph, weight, value, beta in self.attend(x, edge_index, sample, edge_attr):
            weight = dropout(weight, self.dropout, self.training) * (beta * share)
            heads = propagate(graph, weight, value)
            parts.append(heads.sum(1) if heads.size(1) > 1 else heads.squeeze(1))
        out = sum(parts[1:], parts[0])
        return (out if self.bias is None else out + self.bias).to(x.dtype)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, heads={self.heads}, "
            f"max_hops={self.max_hops}, attention={self.attend.kind!r}, "
            f"head_reduce={self.head_reduce!r}, edge_dim={self.edge_dim})"
        )


class HoGALift(Module):
    """Any single-hop PyG layer, lifted to k hops: Σ_k β(k) · mean over samples of conv_k(X, S_k).

    Args:
        conv: A layer called as `conv(x, edge_index)`. It serves hop 1, and each further hop gets
            a copy with new parameters. Self-loops are its own affair.
        max_hops, beta: As in `HoGAConv`.
    """

    def __init__(
        self, conv: Module, max_hops: int = 3, *, beta: Sequence[float] | None = None
    ) -> None:
        super().__init__()
        self.beta = hop_weights(beta, max_hops)
        self.convs = ModuleList([conv, *(copy.deepcopy(conv) for _ in range(max_hops - 1))])
        reset(self.convs[1:])

    def reset_parameters(self) -> None:
        reset(self.convs)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        khop_edge_index: Tensor | None = None,
        khop_hop: Tensor | None = None,
        khop_sample: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> Tensor:
        """Run each hop's layer, and add the hops up.

        Args:
            x: Node features, [N, in_channels].
            edge_index: Edges, [2, E], from row 0 to row 1.
            khop_edge_index, khop_hop, khop_sample: What `KHopSample` adds: [2, M], [M] and [M].
            edge_attr: Edge features, [E, D]. Sampled pairs get zeros.

        Returns:
            [N, the layer's output width]
        """

        def convolve(conv: Module, edges: Tensor) -> Tensor:
            if edge_attr is None:
                return conv(x, edges)
            if edges is edge_index:
                return conv(x, edges, edge_attr)
            return conv(x, edges, edge_attr.new_zeros(edges.size(1), *edge_attr.shape[1:]))

        sample = Sample(khop_edge_index, khop_hop, khop_sample)
        hops = [(edge_index,), *shared_hops(sample, len(x), len(self.beta))]
        parts = [
            beta / len(samples) * convolve(conv, edges)
            for conv, beta, samples in zip(self.convs, self.beta, hops, strict=True)
            for edges in samples
        ]
        return sum(parts[1:], parts[0])
