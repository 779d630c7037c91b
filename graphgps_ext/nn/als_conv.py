"""The ALS layer."""

from __future__ import annotations

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import LayerNorm, ModuleList, Parameter
from torch_geometric.nn import Linear
from torch_geometric.nn.inits import zeros

from graphgps_ext.errors import InputError, check_at_least, check_choice, check_dropout
from graphgps_ext.kernels import BACKENDS, SparseGraph
from graphgps_ext.kernels.functional import edge_scores, restart_step, symmetrise, working_dtype
from graphgps_ext.nn.attention import EdgeScorer, attention_weights, edge_features
from graphgps_ext.nn.pyg_layer import (
    Features,
    Inputs,
    PyGLayer,
    read_inputs,
    score_offsets,
    warn_ignored,
    with_attention,
)
from graphgps_ext.nn.sparse_input import project
from graphgps_ext.pagerank import SolveLog
from graphgps_ext.pagerank.settings import DEFAULT_MAX_ITER, SolverSettings
from graphgps_ext.pagerank.solving import solve_pagerank
from graphgps_ext.tracing import layer_graph

ATTENTIONS = ("gatv2", "dot", "none")
SMALLEST_ALPHA = 80  # in epsilons: 1e-5 in float32


class ALSConv(PyGLayer):
    """Attentive long-short-range message passing.

    With A the attention matrix of a head,

        Z_0 = (1 - α) A Z_0 + α X W_0                    solved to convergence, see `ppr`
        Z_k = (1 - α) A Z_{k-1} + α X W_k                for k = 1..K
        out = LayerNorm(concat over heads of Z_K + bias)

    Args:
        in_channels: Input width, or -1 to take it from the first call.
        out_channels: Width of each head.
        heads: Number of heads.
        alpha: The restart probability in (0, 1], or None to learn one per head and channel.
        short_hops: K, the number of short-range steps.
        attention: "gatv2", "dot", or "none" for weights that depend on degrees alone.
        symmetric: Use symmetric weights, which need an undirected graph.
        edge_dim: Width of the edge features, or -1 to take it from the first call. They enter
            the scores only, so `attention="none"` warns of them.
        add_self_loops: Give every node exactly one loop, with the mean of its edges' features.
        dropout: The probability of masking an edge's score in training.
        bias: Add a learned bias.
        norm: End with a layer norm.
        concat: Concatenate the heads, or else average them.
        solver: How PageRank is solved, as in `ppr`.
        tol: The bound on its relative error, as in `ppr`.
        max_iter: The most sparse products in a solve.
        eigen_init: Start each solve from the dominant eigenvector.
        ada_term: Stop each system as soon as it has converged.
        backend: "cpu", "portable", "triton" or "auto", as in `ppr`.

    Attributes:
        log: The `SolveLog` of the latest call.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> ALSConv(16, 8, heads=4, short_hops=2)(x, edge_index).shape
        torch.Size([4, 32])
    """

    concat = True  # For pickles that lack it.

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        *,
        alpha: float | None = 0.1,
        short_hops: int = 0,
        attention: str = "gatv2",
        symmetric: bool = False,
        edge_dim: int | None = None,
        add_self_loops: bool = True,
        dropout: float = 0.0,
        bias: bool = True,
        norm: bool = True,
        concat: bool = True,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int = DEFAULT_MAX_ITER,
        eigen_init: bool = True,
        ada_term: bool = True,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_choice("attention", attention, ATTENTIONS)
        check_choice("back end", backend, BACKENDS)
        check_at_least(1, heads=heads, out_channels=out_channels)
        check_at_least(0, short_hops=short_hops)
        if alpha is not None and not 0 < alpha <= 1:
            raise InputError(f"alpha must lie in (0, 1], or be None to learn it, not {alpha}.")
        check_dropout(dropout=dropout)

        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.attention, self.edge_dim, self.add_self_loops = attention, edge_dim, add_self_loops
        self.dropout, self.backend, self.fixed_alpha = dropout, backend, alpha
        self.settings = SolverSettings(symmetric, solver, tol, max_iter, eigen_init, ada_term)
        self.log, self.concat = SolveLog(), concat

        width = heads * out_channels
        self.values = ModuleList(
            Linear(in_channels, width, bias=False) for _ in range(short_hops + 1)
        )
        self.scorer = None
        if attention != "none":
            self.scorer = EdgeScorer(attention, in_channels, heads, out_channels, edge_dim)
        self.alpha_logit = Parameter(torch.empty(heads, out_channels)) if alpha is None else None
        width = width if concat else out_channels
        self.bias = Parameter(torch.empty(width)) if bias else None
        self.norm = LayerNorm(width) if norm else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for part in *self.values, self.scorer, self.norm:
            if part is not None:
                part.reset_parameters()
        if self.alpha_logit is not None:
            torch.nn.init.normal_(self.alpha_logit)
        zeros(self.bias)

    @property
    def alpha(self) -> Tensor:
        """The restart probability of each head and channel, [heads, out_channels]."""
        weight = next(self.parameters())
        dtype = working_dtype(weight)
        if self.alpha_logit is not None:
            return 0.01 + 0.98 * self.alpha_logit.to(dtype).sigmoid()
        return weight.new_full((self.heads, self.out_channels), self.fixed_alpha or 0, dtype=dtype)

    def forward(
        self,
        x: Features,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """Attend, propagate to convergence, and take the short-range steps.

        Args:
            x: Node features, [N, in_channels], dense or sparse. Or those of the sources and of the
                targets: two node sets form one graph, in which every walk has one hop.
            edge_index: Edges, [2, E], from row 0 to row 1, or a transposed sparse adjacency, whose
                values are edge weights.
            edge_attr: Edge features, [E, edge_dim].
            batch: Each node's graph, [N], sorted.
            edge_weight: [E], not negative. It scales attention before that is normalised. An edge
                of weight 0 is absent, and gets no gradient.
            return_attention_weights: Also return the edges, loops included, and A on them.

        Returns:
            [N, heads * out_channels], or [N, out_channels] without `concat`. If asked for, that and
            a pair of [2, E'] and [E', heads].
        """
        given = read_inputs(x, edge_index, edge_attr, edge_weight, batch)
        x, dtype = given.x, working_dtype(given.x)
        options: Any = {"self_loops": self.add_self_loops, "backend": self.backend}
        graph = layer_graph(given.edge_index, x.size(0), batch, find_blocks=True, **options)

        def value(step: int) -> Tensor:
            rows = project(self.values[step], x).to(dtype)
            return rows.unflatten(1, (self.heads, self.out_channels))

        long_range = value(0)
        attention, eigenvector = self.attend(given, graph, long_range)
        self.show_attention(given, graph, attention)
        weight = attention
        if (mask := self.explainers_mask(graph)) is not None:
            weight = weight * (symmetrise(graph, mask) if self.settings.symmetric else mask).to(
                dtype
            )

        alpha = self.alpha.to(dtype)
        z = solve_pagerank(graph, long_range, weight, alpha, eigenvector, self.settings, self.log)
        for step in range(1, len(self.values)):
            z = restart_step(graph, weight, z, value(step), alpha)

        z = z if given.sources is None else z[given.sources :]
        out = (z.flatten(1) if self.concat else z.mean(1)).to(x.dtype)
        if self.bias is not None:
            out = out + self.bias
        if self.norm is not None:
            out = self.norm(out)
        out = out.to(x.dtype)
        return with_attention(out, given, [graph], [attention]) if return_attention_weights else out

    def attend(
        self, given: Inputs, graph: SparseGraph, key: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        symmetric = self.settings.symmetric
        if (self.fixed_alpha or 1) < SMALLEST_ALPHA * torch.finfo(key.dtype).eps:
            warnings.warn(
                f"At alpha {self.fixed_alpha:g}, rounding the attention weights to {key.dtype} can "
                "change the result by over 1%. Raise alpha, or use float64.",
                stacklevel=2,
            )
        if self.scorer is None:
            if given.edge_attr is not None:
                warn_ignored("edge_attr", "attention is 'none'. Edge weights go as edge_weight=.")
            scores = key.new_zeros(graph.num_edges, self.heads)
        else:
            edge_attr = edge_features(given.edge_attr, given.edge_index, self.edge_dim, graph)
            scores = edge_scores(
                graph, *self.scorer(given.x, None if symmetric else key, edge_attr)
            )
        if (offsets := score_offsets(given, graph, key.dtype)) is not None:
            scores = scores + offsets
        return attention_weights(graph, scores, symmetric, self.dropout if self.training else 0)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, heads={self.heads}, "
            f"alpha={self.fixed_alpha}, short_hops={len(self.values) - 1}, "
            f"attention={self.attention!r}, symmetric={self.settings.symmetric}, "
            f"edge_dim={self.edge_dim})"
        )
