"""The long-range part of ALS+: PageRank in which each node learns when to restart."""

from __future__ import annotations

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.nn.functional import pad
from torch_geometric.nn import Linear

from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.formulas import at
from graphgps_ext.kernels.functional import edge_scores, normalise, working_dtype
from graphgps_ext.kernels.interface import ScoreTerms
from graphgps_ext.kernels.portable.matrix import widest_float
from graphgps_ext.nn.sparse_input import project, wide_product
from graphgps_ext.pagerank import SolveLog
from graphgps_ext.pagerank.settings import DEFAULT_TOLERANCE, SolverSettings
from graphgps_ext.pagerank.solving import solve_pagerank

SMALLEST_LEAK = 0.003  # at the start, when every edge conducts 1
LEAK_RATE = 3  # Leaks must spread over many orders of magnitude, so they learn this much faster.
MANY_EDGES = 12  # Walks grow longer with the degree, so past this one a step counts for less.
LARGEST_ALPHA = 0.9  # that the solver is told of


class Flow(Module):
    """Spreads values over the whole graph, through learned conductances c and leaks g.

    For each head, with T_i = g_i + Σ_j c_ij over the edges j → i, it solves

        Z_i = (1 - min_alpha) Σ_j (c_ij / T_i) Z_j + s_i V_i

    The first half of the heads carry currents: s_i ∝ 1 / T_i, so Z is the potential in a network of
    resistors. The others follow walks: s_i is fixed, so Z is the sum of V along a random walk.
    Their conductances have a drift, with which they can lead the walk to a goal.
    """

    leak_start: Tensor

    def __init__(
        self,
        width: int,
        heads: int,
        channels: int,
        has_edge_features: bool,
        min_alpha: float,
        settings: SolverSettings,
    ) -> None:
        super().__init__()
        self.min_alpha, self.settings = min_alpha, settings
        self.walks, self.currents = heads // 2, heads - heads // 2
        self.ends = Linear(width, heads * channels)
        self.vector = Parameter(torch.empty(heads, channels))
        self.edge = Linear(width, heads, bias=False) if has_edge_features else None
        self.drift = Linear(width, self.walks, bias=False) if self.walks else None
        self.leak = Linear(width, heads)
        start = torch.linspace(math.log(SMALLEST_LEAK), 0, heads)
        self.register_buffer("leak_start", torch.cat([start[::2], start[1::2]]))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            torch.nn.init.zeros_(parameter)
        self.ends.reset_parameters()

    def log_conductances(
        self, graph: SparseGraph, x: Tensor, normed: Tensor, edge_attr: Tensor | None
    ) -> Tensor:
        """Return log c as [E, heads], for a graph whose loops have been replaced."""
        dtype, proper = working_dtype(x), graph.num_edges - graph.num_nodes
        ends = project(self.ends, normed).to(dtype).unflatten(1, self.vector.shape)
        scores = edge_scores(graph, ScoreTerms(ends, ends, None, self.vector.to(dtype)))[:proper]
        if self.edge is not None and edge_attr is not None:
            own = project(self.edge, edge_attr)
            scores = scores + (own if graph.kept is None else own.index_select(0, graph.kept))
        if self.drift is None:
            return scores
        height = pad(wide_product(self.drift, x), (self.currents, 0))
        source, target = graph.source[:proper], graph.target[:proper]
        return scores + (at(height, source) - at(height, target))

    def shares(
        self, graph: SparseGraph, log_conductance: Tensor, normed: Tensor, degree: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return c / T for each edge followed by g / T for each node's loop, and then s.

        They are in float64, since a leak may be far below float32's rounding of the sum.
        """
        wide = widest_float(normed)
        start = self.leak_start.to(wide)
        log_leak = start + LEAK_RATE * project(self.leak, normed).to(wide)
        shares = normalise(graph, torch.cat([log_conductance.to(wide), log_leak]))[0]
        inverse_total = (shares[log_conductance.size(0) :] * (-log_leak).exp())[:, : self.currents]
        step = MANY_EDGES / 2 / degree.to(wide).clamp(min=MANY_EDGES)
        scale = torch.cat([inverse_total, step.expand(-1, self.walks)], dim=1)
        return shares, (start / 2).exp() * scale  # Far-reaching heads add up more.

    def forward(
        self, graph: SparseGraph, values: Tensor, shares: Tensor, scale: Tensor, log: SolveLog
    ) -> Tensor:
        """Solve for Z, with the shape and type of `values`: [N, heads × channels]."""
        moves = (1 - self.min_alpha) * shares[: graph.num_edges - graph.num_nodes]
        restarts = self.min_alpha + (1 - self.min_alpha) * shares[moves.size(0) :].detach()
        # This is `ppr` at any α up to the least restart. The largest one is solved soonest.
        alpha = pad(restarts, (0, 0, 0, 1), value=LARGEST_ALPHA).amin(0)
        weight = pad(moves / (1 - alpha), (0, 0, 0, graph.num_nodes))
        v = values.unflatten(1, self.vector.shape) * (scale / alpha)[:, :, None]
        settings = replace(self.settings, tol=self.settings.tol or DEFAULT_TOLERANCE[values.dtype])
        alphas = alpha[:, None].expand(self.vector.shape)
        z = solve_pagerank(graph, v, weight, alphas, None, settings, log)
        return z.flatten(1).to(values.dtype)
