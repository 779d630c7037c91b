"""The direct solvers on Sydney's roads, and on generated planar networks."""

import multiprocessing
import time
from argparse import Namespace
from functools import partial

import numpy as np
import torch
from common import Table, duration
from scipy.spatial import Delaunay
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.nn import GATv2Conv
from torch_geometric.utils import softmax, to_undirected

from graphgps_ext import ALSPlusConv, SolveLog, ppr
from graphgps_ext.check.measuring import median_seconds, process_bytes
from graphgps_ext.datasets.cache import FOLDER
from graphgps_ext.datasets.real_networks import load_roads

WIDTH, HEADS, CHANNELS, SMALL_ALPHA = 95, 5, 19, 1e-4


def sydney(arguments: Namespace) -> Data:
    return load_roads("Sydney", arguments.data, [arguments.data / FOLDER])[0].to(arguments.device)


def layer_step(layer: Module, edge_index: Tensor, x: Tensor, edge_attr: Tensor) -> None:
    out = layer(x, edge_index.clone(), edge_attr)  # With a copy, it builds the structure anew.
    torch.autograd.grad(out, (x, edge_attr, *layer.parameters()), torch.ones_like(out))


def solve_step(edge_index: Tensor, weight: Tensor, v: Tensor, alpha: float, **options) -> float:
    """Return the bound on the error that the residuals prove."""
    z = ppr(v, edge_index.clone(), weight, alpha, log=(log := SolveLog()), **options)
    torch.autograd.grad(z, (v, weight), v.detach())
    return float(max(log.forward.residual.max(), log.backward.residual.max())) / alpha


def random_problem(edge_index: Tensor, nodes: int, heads: int, channels: int) -> list[Tensor]:
    scores = torch.randn(edge_index.size(1), heads, device=edge_index.device)
    weight, v = softmax(scores, edge_index[1]), scores.new_empty(nodes, heads, channels).normal_()
    return [edge_index, weight.requires_grad_(), v.requires_grad_()]


def roads(arguments: Namespace) -> Table:
    """Forward and backward on Sydney's roads, with the structure. Targets: a ratio of 3."""
    graph, own = sydney(arguments), {"backend": arguments.backend}
    features = (
        torch.randn(count, WIDTH, device=arguments.device, requires_grad=True)
        for count in (graph.num_nodes, graph.num_edges)
    )
    inputs = graph.edge_index, *features
    gat = GATv2Conv(WIDTH, CHANNELS, HEADS, edge_dim=WIDTH, add_self_loops=False)
    plus = ALSPlusConv(WIDTH, WIDTH, edge_dim=WIDTH, **own)
    problem = random_problem(graph.edge_index, graph.num_nodes, HEADS, CHANNELS)
    solve = partial(solve_step, *problem, **own)
    comparisons = (
        {
            "`GATv2Conv`": partial(layer_step, gat.to(arguments.device), *inputs),
            "`ALSPlusConv`": partial(layer_step, plus.to(arguments.device), *inputs),
        },
        {
            "power iteration at α = 0.1": partial(solve, 0.1, solver="power"),
            f"`direct` at α = {SMALL_ALPHA}": partial(solve, SMALL_ALPHA, solver="direct"),
        },
    )
    yield "Work", "Time (ratio)", "Error at most"
    for steps in comparisons:
        seconds = median_seconds(arguments.rounds, *steps.values())
        for (name, step), taken in zip(steps.items(), seconds):
            error = "" if (bound := step()) is None else f"{bound:.0e}"
            yield name, f"{duration(taken)} ({taken / seconds[0]:.2f})", error


def planar_network(nodes: int, share: float) -> Tensor:
    """A share of the edges that triangulate random points, whose numbering has no locality."""
    triangles = Delaunay(np.random.default_rng(0).random((nodes, 2))).simplices
    sides = np.stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()])
    one_way = torch.from_numpy(sides[:, sides[0] < sides[1]]).long()
    return to_undirected(one_way[:, torch.rand(one_way.size(1)) < share])


def solve_once(nodes: int, share: float, arguments: Namespace) -> tuple[str, ...]:
    torch.manual_seed(0)
    for size in 1000, nodes:  # The first compiles.
        problem = random_problem(planar_network(size, share).to(arguments.device), size, 1, 8)
        start = time.perf_counter()
        bound = solve_step(*problem, SMALL_ALPHA, solver="direct", backend=arguments.backend)
        seconds = time.perf_counter() - start
    memory = f"{process_bytes('VmHWM') / 1e9:.1f} GB"
    return f"{nodes:,}", f"{len(problem[1]):,}", duration(seconds), memory, f"{bound:.0e}"


def planar(arguments: Namespace) -> Table:
    """`direct` with 8 channels, forward and backward, with the structure.

    Targets at a million nodes: a minute, and 4 GB for the whole process.
    """
    yield "Network", "Nodes", "Edges", "Time", "Peak memory", "Error at most"
    for name, share in ("like roads", 0.6), ("triangles", 1):
        for nodes in 100_000, 1_000_000:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                yield name, *pool.apply(solve_once, (nodes, share, arguments))
