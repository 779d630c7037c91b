"""The ALS+ layer, which joins ALS's solve and HoGA's exact distances."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, LayerNorm, Parameter, functional, init
from torch_geometric.nn import Linear

from graphgps_ext.errors import check_at_least, check_between, check_choice, check_dropout
from graphgps_ext.kernels import BACKENDS, SparseGraph
from graphgps_ext.kernels.formulas import summed
from graphgps_ext.kernels.functional import working_dtype
from graphgps_ext.nn.alsplus_v1 import ALSPlusConvV1
from graphgps_ext.nn.attention import edge_features
from graphgps_ext.nn.bound import bound
from graphgps_ext.nn.dropout import dropout
from graphgps_ext.nn.flow import Flow
from graphgps_ext.nn.gated_linear import gated_linear
from graphgps_ext.nn.messages import summed_messages
from graphgps_ext.nn.preparation import shared_graphs
from graphgps_ext.nn.pyg_layer import (
    Features,
    Inputs,
    PyGLayer,
    check_later,
    read_inputs,
    score_offsets,
    with_attention,
)
from graphgps_ext.nn.shells import MOST_HOPS, shell_kinds, shell_means
from graphgps_ext.nn.sparse_input import project, wide_product
from graphgps_ext.pagerank import SolveLog
from graphgps_ext.pagerank.settings import DEFAULT_MAX_ITER, SolverSettings

OUTPUT_NORMS = {"input": None, "layer": LayerNorm, "batch": BatchNorm1d, "none": None}
GATE_LIMIT = 3  # A looser bound keeps the gate's products nearly exact.
MESSAGE_START = 0.1  # Larger sums of messages would drown the faint signal from far away.
SHALLOW = 3  # Flows amplify, so in more blocks than this the features would grow exponentially.
FAR_LIMIT = 3  # The deeper a stack is, the nearer to this its limit b starts.
LIMIT_RATE = 5  # Some tasks need that limit many times as high, so it learns this much faster.
OVERFLOW = (
    "The features of ALS+ have left the range of float16, as sums at a hub or over a large graph "
    "can. Use bfloat16 or float32, or autocast with float32 inputs."
)


class ALSPlusConv(PyGLayer):
    """A whole residual block, in which each node hears from its neighbours and the whole graph.

        H = bound(X),    where bound(X) = X / sqrt(1 + the mean square of its row)
        S = the means of X W_s over each kind of shell
        Z = flow(X W_v + S W_f)                             solved to convergence, see `Flow`
        U = ([Z, S] ⊙ (1 + 3 bound(X / 3) W_g)) W_o
        Y = X + b bound(U / b) + m ⊙ Σ_j ReLU(H_j W_m + e_ij)
        out = Y + (GELU(bound(Y) W_1) ⊙ bound(Y) W_2) W_3

    Stack these blocks as they are: they need no norm, activation or residual between them. A shell
    is the nodes at one distance, whatever the direction of the edges, that one shortest path leads
    to, or those that several do.

    Args:
        in_channels: Input width, or -1 to take it from the first call. Unless it equals
            `out_channels`, a linear map comes first.
        out_channels: Output width.
        heads: Number of flows, which share half of the output's width.
        edge_dim: Width of the edge features, or -1 to take it from the first call. If it equals
            `out_channels`, they count as embedded.
        max_hops: The distance of the farthest shell, from 0 for none to 16.
        min_alpha: The least probability that a flow restarts at a node. It limits the range to
            about 1 / min_alpha steps.
        gate: Whether to have the gate W_g.
        root: Whether to have the residual, which is the X in Y.
        ffn: Whether to have the feed-forward part.
        norm: "input" as above; "layer" or "batch" to normalise the output too; or "none".
        dropout: The rate for what each part adds to X and to Y.
        depth: How many of these blocks are stacked. Up to 3, b is infinite. In a deeper stack
            b is learned, and the deeper it is, the smaller b and W_o start.
        solver: How PageRank is solved, as in `ppr`.
        tol: The bound on its relative error, as in `ppr`.
        max_iter: The most sparse products in a solve.
        backend: "cpu", "portable", "triton" or "auto", as in `ppr`.

    Attributes:
        log: The `SolveLog` of the latest call.

    Examples:
        >>> x, edge_index = torch.randn(4, 16), torch.tensor([[0, 1, 2], [1, 2, 3]])
        >>> ALSPlusConv(16, 32)(x, edge_index).shape
        torch.Size([4, 32])
    """

    is_whole_block = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 4,
        *,
        edge_dim: int | None = None,
        max_hops: int = 3,
        min_alpha: float = 1e-6,
        gate: bool = True,
        root: bool = True,
        ffn: bool = True,
        norm: str = "input",
        dropout: float = 0.0,
        depth: int = 6,
        solver: str = "direct",
        tol: float | None = None,
        max_iter: int = DEFAULT_MAX_ITER,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_choice("norm", norm, OUTPUT_NORMS)
        check_choice("back end", backend, BACKENDS)
        check_at_least(1, heads=heads, out_channels=out_channels, depth=depth)
        check_between(0, MOST_HOPS, max_hops=max_hops)
        check_between(1e-8, 0.7, min_alpha=min_alpha)
        check_dropout(dropout=dropout)
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.edge_dim, self.max_hops, self.min_alpha = edge_dim, max_hops, min_alpha
        self.has_root, self.norm_kind, self.dropout = root, norm, dropout
        self.depth, self.backend, self.log = depth, backend, SolveLog()
        settings = SolverSettings(solver=solver, tol=tol, max_iter=max_iter)

        width, channels = out_channels, max(round(out_channels / (2 * heads)), 1)
        far = heads * channels
        near = shell_kinds(max_hops) * math.ceil(width / 8) if max_hops else 0
        self.input = None if in_channels == width else Linear(in_channels, width)
        self.edge_input = None if edge_dim in (None, width) else Linear(edge_dim, width)
        self.shell = Linear(width, near) if near else None
        self.value = Linear(width, far)
        self.flows = Flow(width, heads, channels, edge_dim is not None, min_alpha, settings)
        fed = self.flows.walks * channels
        self.feed = Linear(near, fed, bias=False) if near and fed else None
        self.gate = Linear(width, far + near) if gate else None
        self.output = Linear(far + near, width, bias=False)
        is_limited = depth > SHALLOW and norm != "none"
        self.log_limit = Parameter(torch.empty(1)) if is_limited else None
        self.sender = Linear(width, width)
        self.message_scale = Parameter(torch.empty(width))
        self.ffn_in = Linear(width, 2 * width) if ffn else None
        self.ffn_out: Any = Linear(width, width) if ffn else None
        self.norm = None if (kind := OUTPUT_NORMS[norm]) is None else kind(width)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for part in self.children():
            part.reset_parameters()
        for part in filter(None, (self.feed, self.gate, self.ffn_out)):
            for parameter in part.parameters():
                init.zeros_(parameter)
        init.zeros_(self.output.weight[:, self.value.out_channels :])
        self.output.weight.data *= min(SHALLOW / self.depth, 1)
        if self.log_limit is not None:
            limit = FAR_LIMIT / (1 - SHALLOW / self.depth)
            init.constant_(self.log_limit, math.log(limit) / LIMIT_RATE)
        init.constant_(self.message_scale, MESSAGE_START)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "alpha_shift" in state["_parameters"]:  # Release 0.1 pickled it under this name.
            self.__class__ = ALSPlusConvV1
        PyGLayer.__setstate__(self, state)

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
            edge_weight: [E], not negative. It scales the messages and the conductances, and an
                edge of weight 0 is absent.
            return_attention_weights: Whether to return each edge's share of the flow into its
                target. A node's loop has the share of its leak.

        Returns:
            [N, out_channels]. If asked for, that and a pair of [2, E'] and [E', heads].
        """
        given = read_inputs(x, edge_index, edge_attr, edge_weight, batch)
        where = given.edge_index, given.x.size(0), batch
        plain, looped = shared_graphs(*where, self.max_hops, self.backend)
        given = self.embedded(given, plain)
        # Sums stay in float32 or better. Only the inputs of linear maps are narrower.
        narrow, wide = given.x.dtype, working_dtype(given.x)
        normed = self.bound(given.x.to(wide)).to(narrow)

        # The messages come first, so their gradient for each edge exists only after the solve's.
        factors = self.edge_factors(given, plain)
        messages = summed_messages(plain, project(self.sender, normed), given.edge_attr, factors)
        field, shares = self.field(given, normed, plain, looped)
        out = torch.addcmul(self.far_update(field, given.x), messages, self.message_scale.to(wide))
        out = dropout(out, self.dropout, self.training)
        out = out + given.x if self.has_root else out
        out = out if given.sources is None else out[given.sources :]
        out = self.finished(out + self.feed_forward(out, narrow) if self.ffn_in else out, narrow)
        if return_attention_weights:
            return with_attention(out, given, [looped], [shares.to(wide)])
        return out

    def embedded(self, given: Inputs, graph: SparseGraph) -> Inputs:
        """Bring the node and edge features to the output's width."""
        dtype = given.x.dtype
        x = given.x.to_dense() if self.input is None else project(self.input, given.x)
        edge_attr = edge_features(given.edge_attr, given.edge_index, self.edge_dim, graph)
        if edge_attr is not None:
            edge_attr = edge_attr.to(dtype)
            edge_attr = project(self.edge_input, edge_attr) if self.edge_input else edge_attr
        return given._replace(x=x.to(dtype), edge_attr=edge_attr)

    def bound(self, x: Tensor, limit: float = 1) -> Tensor:
        """Keep the root mean square of each row below `limit`. Smaller rows keep their sizes."""
        return x if self.norm_kind == "none" else bound(x, limit)

    def field(
        self, given: Inputs, normed: Tensor, plain: SparseGraph, looped: SparseGraph
    ) -> tuple[Tensor, Tensor]:
        """Return [Z, S], which is linear in X at given conductances, and the flow's shares."""
        dtype = working_dtype(given.x)
        values, shells = wide_product(self.value, given.x), []
        if self.shell is not None:
            sent = wide_product(self.shell, given.x)
            shells = [shell_means(plain, sent, self.max_hops, given.edge_weight)]
        if self.feed is not None:  # Only the walks get them: a current must be conserved.
            fed = wide_product(self.feed, shells[0])
            values = values + functional.pad(fed, (values.size(1) - fed.size(1), 0))
        scores = self.flows.log_conductances(looped, given.x, normed, given.edge_attr)
        counts, proper = torch.ones_like(scores[:, :1]), scores.size(0)
        if (offsets := score_offsets(given, looped, dtype)) is not None:
            scores, counts = scores + offsets[:proper], offsets[:proper].exp()
        degree = summed(counts, looped.target[:proper], looped.num_nodes)
        shares, scale = self.flows.shares(looped, scores, normed, degree)
        self.show_attention(given, looped, shares.to(dtype))
        mask = self.explainers_mask(looped)
        z = self.flows(looped, values, shares if mask is None else shares * mask, scale, self.log)
        return torch.cat([z, *shells], dim=1), shares

    def far_update(self, field: Tensor, x: Tensor) -> Tensor:
        """Return U, bounded by b. Otherwise an unusual graph can make a deep stack run away."""
        weight = self.output.weight.to(field.dtype)
        if self.log_limit is None:
            return gated_linear(self.gates(field, x), field, weight)
        limit = (LIMIT_RATE * self.log_limit.to(field.dtype)).exp()
        return limit * self.bound(gated_linear(self.gates(field, x), field, weight / limit))

    def gates(self, field: Tensor, x: Tensor) -> Tensor:
        if self.gate is None:
            return torch.ones_like(field)
        gate = project(self.gate, self.bound(x.to(field.dtype), GATE_LIMIT).to(x.dtype))
        return 1 + gate.to(field.dtype)

    def feed_forward(self, x: Tensor, narrow: torch.dtype) -> Tensor:
        gates, values = project(self.ffn_in, self.bound(x).to(narrow)).chunk(2, dim=1)
        out = gated_linear(gates, values, self.ffn_out.weight, self.ffn_out.bias, gelu=True)
        return dropout(out, self.dropout, self.training)

    def finished(self, out: Tensor, narrow: torch.dtype) -> Tensor:
        """Apply the output's norm, and return to the input's type."""
        if isinstance(self.norm, LayerNorm):  # Its parameters may be narrower than `out`.
            out = functional.layer_norm(out, out.shape[1:]) * self.norm.weight + self.norm.bias
        elif self.norm is not None:
            out = self.norm(fitted(out, self.norm.weight.dtype))
        return fitted(out, narrow)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, heads={self.heads}, "
            f"edge_dim={self.edge_dim}, max_hops={self.max_hops}, min_alpha={self.min_alpha}, "
            f"norm={self.norm_kind!r})"
        )


def fitted(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Convert `x`, and refuse values that would overflow."""
    if dtype == torch.float16:
        check_later(~(x.abs() > torch.finfo(dtype).max), OVERFLOW)
    return x.to(dtype)
