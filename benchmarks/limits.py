"""How near the kernels come to what the machine can do."""

from argparse import Namespace

import torch
from common import Table, coco_batch, single_graph
from pagerank import Problem
from scale import skewed_graph

from graphgps_ext.check.measuring import median_seconds
from graphgps_ext.kernels import shared_graph


def distance(arguments: Namespace) -> Table:
    """The limits are those of a large float32 matrix product and of a large copy."""
    device, rounds = arguments.device, arguments.rounds
    side = 2048 if device.type == "cpu" else 8192
    square, block = torch.randn(side, side, device=device), torch.ones(2, 2**27, device=device)
    dense, copy = median_seconds(rounds, lambda: square @ square, lambda: block[0].copy_(block[1]))
    most_flops, most_bytes = 2 * side**3 / dense, block.nbytes / copy

    yield "Work", "Ours", "Limit", "Share"
    cases = {"50 COCO graphs": (coco_batch(arguments), 5, 19)}
    cases["Tolokers"] = single_graph(arguments, "Tolokers"), 2, 16
    for name, (data, heads, channels) in cases.items():
        problem = Problem(data, heads, channels, arguments.backend)
        (seconds,) = median_seconds(rounds, lambda problem=problem: problem.ours(rebuild=False))
        owners = data.edge_index[0] * 0 if data.batch is None else data.batch[data.edge_index[0]]
        steps = (problem.log.forward.steps + problem.log.backward.steps).sum((1, 2))
        flops = 2 * int((steps * owners.bincount()).sum()) / seconds
        rates = (f"{rate / 1e9:,.0f} GFLOP/s" for rate in (flops, most_flops))
        yield f"`ppr` on {name}, counting its sparse products", *rates, f"{flops / most_flops:.0%}"

    nodes, edges = 2_400_000, 20_000_000
    graph = shared_graph(skewed_graph(nodes, edges).to(device), nodes, backend=arguments.backend)
    x, weight = torch.randn(nodes, 1, 32, device=device), torch.rand(edges, 1, device=device)
    (seconds,) = median_seconds(3, lambda: graph.backend.product(graph, weight, x))
    # Each edge reads a row of x, two indices and a weight.
    moved = (edges * (x[0].nbytes + 12) + x.nbytes) / seconds
    rates = (f"{rate / 1e9:,.0f} GB/s" for rate in (moved, most_bytes))
    yield "one product on 2.4M nodes, 32 channels", *rates, f"{moved / most_bytes:.0%}"
