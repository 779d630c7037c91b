"""Estimate a GPU's time for the LRGB layer by counting. It needs no GPU, and measures none."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

# Lets that back end take CPU tensors. Triton reads it when torch first imports it.
os.environ["TRITON_INTERPRET"] = "1"

import torch
from common import Table, coco_graphs, duration, print_table
from counting import Count, count_work
from torch.nn import Module
from torch_geometric.data import Batch
from torch_geometric.datasets import LRGBDataset
from torch_geometric.nn import GATv2Conv
from torch_geometric.utils import softmax

from graphgps_ext import ALSConv, ALSPlusConv, HoGAConv, KHopSample, SolveLog
from graphgps_ext.check.measuring import median_seconds
from graphgps_ext.kernels import shared_graph
from graphgps_ext.nn.preparation import offer, prepare
from graphgps_ext.pagerank.settings import SolverSettings
from graphgps_ext.pagerank.solving import solve_pagerank

WIDTH, HEADS = 95, 5
SAMPLE = "khop_edge_index", "khop_hop", "khop_sample"


def als(backend: str, alpha: float | None) -> Module:
    options = {"alpha": alpha, "short_hops": 2, "add_self_loops": False, "backend": backend}
    return ALSConv(WIDTH, WIDTH // HEADS, HEADS, edge_dim=WIDTH, **options)


def layers(backends: list[str]) -> dict[str, Callable[[], Module]]:
    gat = partial(GATv2Conv, WIDTH, WIDTH // HEADS, HEADS, edge_dim=WIDTH, add_self_loops=False)
    builders = {"`GATv2Conv`": gat}
    for backend in backends:
        builders |= {
            f"ALS, {backend}": partial(als, backend, None),
            f"ALS at α = 0.01, {backend}": partial(als, backend, 0.01),
            f"ALS+, {backend}": partial(ALSPlusConv, WIDTH, WIDTH, edge_dim=WIDTH, backend=backend),
            f"HoGA, {backend}": partial(HoGAConv, WIDTH, WIDTH, edge_dim=WIDTH, backend=backend),
        }
    return builders


def count_step(build: Callable[[], Module], batch: Batch, seed: int) -> Count:
    torch.manual_seed(seed)
    layer = build()
    x = torch.randn(batch.num_nodes, WIDTH, requires_grad=True)
    edge_attr = torch.randn(batch.num_edges, WIDTH, requires_grad=True)
    grad, fresh = torch.randn_like(x), [batch.clone() for _ in range(2)]
    if isinstance(layer, ALSPlusConv):  # As a loader does. Sending it to the device is counted.
        prepared = prepare(batch.edge_index, batch.num_nodes, batch.batch, layer.max_hops)
        for graphs in fresh:
            offer(graphs.edge_index, prepared)

    def step() -> None:
        graphs = fresh.pop()  # So that its structure is built, and counted.
        more = {"batch": graphs.batch} if isinstance(layer, (ALSConv, ALSPlusConv)) else {}
        more |= {name: graphs[name] for name in SAMPLE} if isinstance(layer, HoGAConv) else {}
        out = layer(x, graphs.edge_index, edge_attr=edge_attr, **more)
        torch.autograd.grad(out, (x, edge_attr, *layer.parameters()), grad)

    return count_work(step)


def costs(batch: Batch, arguments: argparse.Namespace) -> Table:
    """The median seed's, and the range. A seed matters only to the plain path's learned α."""
    yield "Layer", "Operations", "Waits", "GFLOP", "Estimate (ratio)", "Range", "Peak (ratio)"
    base = None
    for name, build in layers(arguments.backends).items():
        seeds = arguments.seeds if name == "ALS, portable" else 1
        counts = [count_step(build, batch, seed) for seed in range(seeds)]
        counts.sort(key=lambda count: count.seconds)
        count = counts[len(counts) // 2]
        base = base or count
        yield (
            *(name, f"{count.operations:,}", str(count.waits), f"{count.flops / 1e9:.1f}"),
            f"{count.seconds * 1e3:.2f} ms ({count.seconds / base.seconds:.1f})",
            f"{counts[0].seconds * 1e3:.2f} to {counts[-1].seconds * 1e3:.2f}",
            f"{count.peak_bytes / 1e6:.0f} MB ({count.peak_bytes / base.peak_bytes:.2f})",
        )
        if arguments.verbose:
            print(dict(count.names.most_common()))


def solver_costs(batch: Batch) -> Table:
    """The solve alone, forward and backward, for 2 heads of 4 channels and a structure at hand."""
    choices = [("portable", name) for name in ("auto", "power", "bicgstab", "direct")]
    yield "α", *(f"{backend}, `{solver}`" for backend, solver in choices), "triton, `auto`"
    weight = softmax(torch.randn(batch.num_edges, 2), batch.edge_index[1]).requires_grad_()
    v = torch.randn(batch.num_nodes, 2, 4, requires_grad=True)

    def solve(alpha: float, backend: str, solver: str) -> None:
        graph = shared_graph(batch.edge_index, len(v), batch.batch, backend=backend)
        alphas, settings = torch.full((2, 1), alpha).expand(2, 4), SolverSettings(solver=solver)
        z = solve_pagerank(graph, v, weight, alphas, None, settings, SolveLog())
        torch.autograd.grad(z, (v, weight), v.detach())

    for alpha in 0.5, 0.05, 0.005:
        steps = (partial(solve, alpha, *choice) for choice in [*choices, ("triton", "auto")])
        yield str(alpha), *(f"{count_work(step).seconds * 1e3:.1f} ms" for step in steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("datasets"), help="as dataset.dir")
    parser.add_argument("--coco", type=Path, help="the folder with COCO-SP, if it is another")
    parser.add_argument("--backends", nargs="+", default=["portable", "triton"])
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--verbose", action="store_true", help="list the operations")
    arguments = parser.parse_args()
    peptides = LRGBDataset(str(arguments.data / "LRGBDataset"), "Peptides-func")
    for title, graphs in ("COCO", coco_graphs(arguments)[:50]), ("Peptides", peptides[:200]):
        print(f"\n## {len(graphs)} {title} graphs\n")
        batch = Batch.from_data_list(list(map(KHopSample(), graphs)))
        print_table(costs(batch, arguments))
        (seconds,) = median_seconds(
            5, partial(prepare, batch.edge_index, len(batch.x), batch.batch, 3)
        )
        print(f"\nThe host prepares this batch for ALS+ in {duration(seconds)}, as measured.")
    print("\n## The solvers on those peptides\n")
    print_table(solver_costs(batch))
