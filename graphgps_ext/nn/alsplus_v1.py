"""The ALS+ layer of release 0.1, which that release's stored runs and weights need."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, LayerNorm, Parameter
from torch.nn.functional import pad
from torch_geometric.nn import Linear
from torch_geometric.nn.inits import zeros

from graphgps_ext.errors import check_at_least, check_between, check_choice
from graphgps_ext.kernels import BACKENDS, SparseGraph, shared_graph
from graphgps_ext.kernels.functional import (
    edge_scores,
    normalise,
    working_dtype,
)
from graphgps_ext.nn.attention import EdgeScorer, edge_features
from graphgps_ext.nn.messages import summed_messages
from graphgps_ext.nn.pyg_layer import (
    Features,
    Inputs,
    PyGLayer,
    read_inputs,
    score_offsets,
    with_attention,
)
from graphgps_ext.nn.shells import MOST_HOPS, shell_kinds, shell_means
from graphgps_ext.nn.sparse_input import project
from graphgps_ext.pagerank import SolveLog
from graphgps_ext.pagerank.settings import DEFAULT_MAX_ITER, SolverSettings
from graphgps_ext.pagerank.solving import solve_pagerank

NORMS = {"input": None, "layer": LayerNorm, "batch": BatchNorm1d, "none": None}
LARGEST_START = 0.7  # of alpha
ROOM_BELOW = 3  # Training may divide the smallest alpha by this.


class ALSPlusConvV1(PyGLayer):
    """Messages from the neighbours, means over exact distances, and PageRank of unlimited range.

        H = X / sqrt(1 + the mean square of its row)
        S = the means of H W_s over each kind of shell
        Z = (1 - α) A Z + α (H W_v + S W_f)                solved to convergence, see `ppr`
        out_i = H_i W_r + Σ_j ReLU(H_j W_m + e_ij) + ([Z_i, S_i] ⊙ (1 + H_i W_g)) W_o

    A is GATv2 attention over a node's incoming edges and itself. Z has half the output's width, and
    each of its channels learns an α. A shell is the nodes at one distance, whatever the direction
    of the edges, that one shortest path leads to, or those that several do.

    Args:
        in_channels: Input width, or -1 to take it from the first call.
        out_channels: Output width.
        heads: Number of attention heads, which share the channels of Z.
        edge_dim: Width of the edge features, or -1 to take it from the first call. If it equals
            `out_channels`, they count as embedded, and join the messages as they are.
        max_hops: The distance of the farthest shell, from 0 for none to 16.
        min_alpha: α starts spread evenly in its logarithm from this to 0.7, and stays above a
            third of this.
        gate: Whether to have the gate W_g.
        root: Whether to have W_r.
        norm: "input" as above; "layer" or "batch", of the output instead; or "none".
        solver: How PageRank is solved, as in `ppr`.
        tol: The bound on its relative error, as in `ppr`.
        max_iter: The most sparse products in a solve.
        backend: "cpu", "portable", "triton" or "auto", as in `ppr`.

    Attributes:
        log: The `SolveLog` of the latest call.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> ALSPlusConvV1(16, 32)(x, edge_index).shape
        torch.Size([4, 32])
    """

    alpha_start: Tensor

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        *,
        edge_dim: int | None = None,
        max_hops: int = 3,
        min_alpha: float = 0.01,
        gate: bool = True,
        root: bool = True,
        norm: str = "input",
        solver: str = "direct",
        tol: float | None = None,
        max_iter: int = DEFAULT_MAX_ITER,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_choice("norm", norm, NORMS)
        check_choice("back end", backend, BACKENDS)
        check_at_least(1, heads=heads, out_channels=out_channels)
        check_between(0, MOST_HOPS, max_hops=max_hops)
        check_between(1e-4, LARGEST_START, min_alpha=min_alpha)
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.edge_dim, self.max_hops, self.min_alpha = edge_dim, max_hops, min_alpha
        self.norm_kind, self.backend, self.log = norm, backend, SolveLog()
        self.settings = SolverSettings(solver=solver, tol=tol, max_iter=max_iter)

        channels = math.ceil(out_channels / (2 * heads))
        far = heads * channels
        near = shell_kinds(max_hops) * math.ceil(out_channels / 8) if max_hops else 0
        self.sender = Linear(in_channels, out_channels)
        self.root = Linear(in_channels, out_channels) if root else None
        self.shell = Linear(in_channels, near) if near else None
        self.feed = Linear(near, far, bias=False) if near else None
        self.value = Linear(in_channels, far)
        self.scorer = EdgeScorer("gatv2", in_channels, heads, channels, None)
        self.gate = Linear(in_channels, far + near) if gate else None
        self.output = Linear(far + near, out_channels, bias=False)
        self.edge_score = self.edge_message = None
        if edge_dim is not None:
            self.edge_score = Linear(edge_dim, heads, bias=False)
            if edge_dim != out_channels:
                self.edge_message = Linear(edge_dim, out_channels, bias=False)
        self.norm = None if (kind := NORMS[norm]) is None else kind(out_channels)
        # A shift from the start, so that weight decay does not draw every α to 1/2.
        self.alpha_shift = Parameter(torch.empty(heads, channels))
        self.register_buffer("alpha_start", torch.empty(heads, channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for part in self.children():
            part.reset_parameters()
        zeros(self.alpha_shift)
        self.alpha_start.copy_(spread_logits(self.min_alpha, *self.alpha_shift.shape))
        # The shells start silent, or they drown the faint signal from far away.
        if self.feed is not None:
            zeros(self.feed.weight)
            zeros(self.output.weight[:, self.alpha_shift.numel() :])

    @property
    def alpha(self) -> Tensor:
        """The restart probability of each head and channel."""
        logit, floor = self.alpha_start + self.alpha_shift, self.min_alpha / ROOM_BELOW
        return floor + (1 - floor) * logit.to(working_dtype(logit)).sigmoid()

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
        """Gather from near and far.

        Args:
            x: Node features, [N, in_channels].
            edge_index: Edges, [2, E], from row 0 to row 1.
            edge_attr: Edge features, [E, edge_dim].
            batch: Each node's graph, [N], sorted.
            return_attention_weights: Also return the edges, loops included, and their attention.
            edge_weight: [E], not negative. Like an explainer's mask, it scales the messages and
                the attention.

        Returns:
            [N, out_channels]. If asked for, that and a pair of [2, E'] and [E', heads].
        """
        given = read_inputs(x, edge_index, edge_attr, edge_weight, batch)
        h, dtype = given.x.to_dense(), working_dtype(given.x)
        if self.norm_kind == "input":
            h = h * (1 + h.to(dtype).square().mean(1, keepdim=True)).rsqrt().to(h.dtype)
        where = given.edge_index, len(h), batch
        plain = shared_graph(*where, backend=self.backend)
        looped = shared_graph(*where, self_loops=True, find_blocks=True, backend=self.backend)
        edge_attr = edge_features(given.edge_attr, given.edge_index, self.edge_dim, plain)
        given = given._replace(x=h, edge_attr=edge_attr)

        value, shells = project(self.value, h).to(dtype), []
        attention = self.attend(given, looped, value)
        self.show_attention(given, looped, attention)
        mask = self.explainers_mask(looped)
        if self.shell is not None:
            own = project(self.shell, h).to(dtype)
            shells = [shell_means(plain, own, self.max_hops, given.edge_weight)]
            value = value + project(self.feed, shells[0].to(h.dtype))
        weight = attention if mask is None else attention * mask.to(dtype)
        value, alpha = value.unflatten(1, (self.heads, -1)), self.alpha.to(dtype)
        z = solve_pagerank(looped, value, weight, alpha, None, self.settings, self.log)

        field = torch.cat([z.flatten(1), *shells], dim=1).to(h.dtype)
        if self.gate is not None:
            field = torch.addcmul(field, field, project(self.gate, h))
        out = project(self.output, field) + self.messages(given, plain).to(h.dtype)
        if self.root is not None:
            out = out + project(self.root, h)
        out = out if given.sources is None else out[given.sources :]
        out = (out if self.norm is None else self.norm(out)).to(h.dtype)
        return (
            with_attention(out, given, [looped], [attention]) if return_attention_weights else out
        )

    def attend(self, given: Inputs, graph: SparseGraph, key: Tensor) -> Tensor:
        terms = self.scorer(given.x, key.unflatten(1, (self.heads, -1)), None)
        scores = edge_scores(graph, *terms)
        if given.edge_attr is not None:
            own = project(self.edge_score, given.edge_attr.to(given.x.dtype))
            own = own if graph.kept is None else own.index_select(0, graph.kept)
            scores = scores + pad(own, (0, 0, 0, graph.num_nodes))
        offsets = score_offsets(given, graph, key.dtype)
        return normalise(graph, scores if offsets is None else scores + offsets)[0]

    def messages(self, given: Inputs, graph: SparseGraph) -> Tensor:
        sent, edge = project(self.sender, given.x), given.edge_attr
        if edge is not None and self.edge_message is not None:
            edge = project(self.edge_message, edge.to(given.x.dtype))
        return summed_messages(graph, sent, edge, self.edge_factors(given, graph))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, heads={self.heads}, "
            f"edge_dim={self.edge_dim}, max_hops={self.max_hops}, min_alpha={self.min_alpha}, "
            f"norm={self.norm_kind!r})"
        )


def spread_logits(min_alpha: float, heads: int, channels: int) -> Tensor:
    """Return starting logits that give every head the whole range of alpha."""
    alpha = torch.logspace(math.log10(min_alpha), math.log10(LARGEST_START), heads * channels)
    floor = min_alpha / ROOM_BELOW
    return ((alpha - floor) / (1 - floor)).logit().view(channels, heads).T.contiguous()
