"""The HoGA layer, and its form for any single-hop layer."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, ModuleList, Parameter
from torch_geometric.nn.inits import reset, zeros

from graphgps_ext.errors import InputError, check_choice, check_dropout
from graphgps_ext.kernels.functional import propagate
from graphgps_ext.nn.dropout import dropout
from graphgps_ext.nn.hop_attention import HopAttention
from graphgps_ext.nn.hops import (
    Sample,
    find_edge_attr,
    hop_weights,
    no_sample,
    own_sample,
    shared_hops,
)
from graphgps_ext.nn.pyg_layer import (
    Features,
    Inputs,
    PyGLayer,
    read_inputs,
    warn_ignored,
    with_attention,
)
from graphgps_ext.transforms import KHopSample

HEAD_REDUCTIONS = ("mean", "sum")


class HoGAConv(PyGLayer):
    """Higher-order graph attention, over neighbours that `KHopSample` found at each distance.

        out = Σ_k β(k) · reduce over heads h of A_kh X W_kh + bias          for k = 1..max_hops

    A_kh is a softmax over a node's neighbours and the node itself. For k = 1 these are the
    graph's, and otherwise those in sample h mod num_samples of hop k.

    Args:
        in_channels: Input width, or -1 to take it from the first call.
        out_channels: Width of each head.
        heads: Number of heads in each hop.
        max_hops: The largest distance. With 1 no sample is needed.
        attention: "gat", "gatv2" or "dot".
        head_reduce: "mean", as in the paper, or "sum", as in its authors' code.
        edge_dim: Width of the edge features, which enter the scores of hop 1.
        beta: The weight of each hop, by default 1 / k.
        dropout: Dropout on the attention weights.
        bias: Add a learned bias.
        backend: As in `ppr`.
        concat: Concatenate the heads, in place of `head_reduce`.
        sampler: True or a `KHopSample`, to draw a sample where a call brings none. It is drawn
            from the edges alone, and kept for as long as that `edge_index` lives.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> data = KHopSample(max_hops=3)(Data(x, edge_index))
        >>> sample = data.khop_edge_index, data.khop_hop, data.khop_sample
        >>> HoGAConv(16, 8, heads=4, max_hops=3)(x, edge_index, *sample).shape
        torch.Size([4, 8])
    """

    # For pickles that lack them.
    concat = False
    sampler: Any = None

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
        concat: bool = False,
        sampler: KHopSample | bool | None = None,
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
        self.concat, self.sampler = concat, KHopSample(max_hops) if sampler is True else sampler
        if self.sampler and self.sampler.max_hops < max_hops:
            raise InputError(f"The sampler must reach the layer's max_hops, {max_hops}.")
        self.bias = (
            Parameter(torch.zeros(out_channels * heads if concat else out_channels))
            if bias
            else None
        )

    def reset_parameters(self) -> None:
        self.attend.reset_parameters()
        zeros(self.bias)

    def forward(
        self,
        x: Features,
        edge_index: Tensor,
        khop_edge_index: Tensor | None = None,
        khop_hop: Tensor | None = None,
        khop_sample: Tensor | None = None,
        edge_attr: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """Attend over each hop, and add the hops up.

        Args:
            x: Node features, [N, in_channels].
            edge_index: Edges, [2, E], from row 0 to row 1.
            edge_weight: [E], not negative. Like an explainer's mask, it acts on hop 1.
            khop_edge_index: The pairs that `KHopSample` has drawn, [2, M].
            khop_hop: The distance of each pair, [M].
            khop_sample: The sample that each pair is in, [M].
            edge_attr: Edge features, [E, edge_dim]. Without a sample they may come third.
            return_attention_weights: Also return the pairs and loops of all hops, in their order,
                and A_kh on them. A head has 0 on the samples that it does not use.

        Returns:
            [N, out_channels], or [N, heads * out_channels] with `concat`. If asked for, that and a
            pair of [2, E'] and [E', heads].
        """
        sample, features = find_edge_attr(Sample(khop_edge_index, khop_hop, khop_sample), edge_attr)
        if features is not edge_attr and self.edge_dim is None:
            warn_ignored("The third argument", "set edge_dim, or pass weights as edge_weight=.")
            features = None
        given = read_inputs(x, edge_index, features, edge_weight)
        parts = self.attend(given, self.sample_for(given, sample))
        self.show_attention(given, parts[0].graph, parts[0].weight)
        mask = self.explainers_mask(parts[0].graph)

        share = 1 / self.heads if self.head_reduce == "mean" and not self.concat else 1
        terms = []
        for part in parts:
            weight = dropout(part.weight, self.dropout, self.training) * (part.beta * share)
            if mask is not None and part is parts[0]:
                weight = weight * mask.to(weight.dtype)
            heads = propagate(part.graph, weight, part.value)
            if self.concat:
                terms.append(self.in_place_of_heads(heads, part.heads).flatten(1))
            else:
                terms.append(heads.sum(1) if heads.size(1) > 1 else heads.squeeze(1))
        out = sum(terms[1:], terms[0])
        out = out if given.sources is None else out[given.sources :]
        out = (out if self.bias is None else out + self.bias).to(given.x.dtype)
        if not return_attention_weights:
            return out
        weights = [self.in_place_of_heads(part.weight, part.heads) for part in parts]
        return with_attention(out, given, [part.graph for part in parts], weights)

    def sample_for(self, given: Inputs, sample: Sample) -> Sample:
        if given.sources is not None:
            if sample.khop_edge_index is not None:
                raise InputError("A k-hop sample is of one node set, but x is a pair of two.")
            return no_sample(given.edge_index)
        if sample.khop_edge_index is None and self.sampler and self.max_hops > 1:
            return own_sample(self.sampler, given.edge_index, given.x.size(0))
        return sample

    def in_place_of_heads(self, values: Tensor, heads: range) -> Tensor:
        """Widen the values to all heads, with zeros for the others."""
        if len(heads) == self.heads:
            return values
        places = torch.arange(heads.start, heads.stop, heads.step, device=values.device)
        return values.new_zeros(len(values), self.heads, *values.shape[2:]).index_copy(
            1, places, values
        )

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
        max_hops: The largest distance.
        beta: The weight of each hop, by default 1 / k.

    Examples:
        >>> from torch_geometric.nn import GCNConv
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> data = KHopSample(max_hops=3)(Data(x, edge_index))
        >>> sample = data.khop_edge_index, data.khop_hop, data.khop_sample
        >>> HoGALift(GCNConv(16, 8), max_hops=3)(x, edge_index, *sample).shape
        torch.Size([4, 8])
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
            khop_edge_index: The pairs that `KHopSample` has drawn, [2, M].
            khop_hop: The distance of each pair, [M].
            khop_sample: The sample that each pair is in, [M].
            edge_attr: Edge features, [E, D]. Sampled pairs get zeros.

        Returns:
            [N, the layer's output width]
        """

        sample, edge_attr = find_edge_attr(
            Sample(khop_edge_index, khop_hop, khop_sample), edge_attr
        )

        def convolve(conv: Module, edges: Tensor) -> Tensor:
            if edge_attr is None:
                return conv(x, edges)
            if edges is edge_index:
                return conv(x, edges, edge_attr)
            return conv(x, edges, edge_attr.new_zeros(edges.size(1), *edge_attr.shape[1:]))

        hops = [(edge_index,), *shared_hops(sample, edge_index, len(x), len(self.beta))]
        parts = [
            beta / len(samples) * convolve(conv, edges)
            for conv, beta, samples in zip(self.convs, self.beta, hops)
            for edges in samples
        ]
        return sum(parts[1:], parts[0])
