"""Generated graphs of the size of ogbn-arxiv and ogbn-products."""

import multiprocessing
from argparse import Namespace
from collections.abc import Callable

import torch
from common import Table, duration
from torch import Tensor

from graphgps_ext import ALSConv, ppr
from graphgps_ext.check.measuring import process_bytes, seconds_of

ARXIV, PRODUCTS = (169_344, 2_315_600), (2_449_029, 123_718_280)  # Nodes and directed edges.
CHUNK = 2**22


def skewed_graph(nodes: int, edges: int) -> Tensor:
    """Undirected, with degrees that follow a power law and a numbering that has no locality."""
    edge_index, names, half = (
        torch.empty(2, edges, dtype=torch.long),
        torch.randperm(nodes),
        edges // 2,
    )
    for part in edge_index[:, :half].split(CHUNK, dim=1):
        part[:] = names[(torch.rand(part.shape, dtype=torch.float64) ** 1.8 * nodes).long()]
    edge_index[0, half:], edge_index[1, half:] = edge_index[1, :half], edge_index[0, :half]
    return edge_index


def layer_step(edge_index: Tensor, nodes: int, backend: str) -> Callable[[], None]:
    conv = ALSConv(128, 32, heads=7, short_hops=2, backend=backend).to(edge_index.device)
    x, optimizer = (
        torch.randn(nodes, 128, device=edge_index.device),
        torch.optim.Adam(conv.parameters()),
    )
    target = torch.randn(nodes, 7 * 32, device=edge_index.device)

    def step() -> None:
        torch.nn.functional.mse_loss(conv(x, edge_index), target).backward()
        optimizer.step()

    return step


def ppr_step(edge_index: Tensor, nodes: int, backend: str) -> Callable[[], None]:
    weight = (1 / edge_index[1].bincount(minlength=nodes))[edge_index[1]].requires_grad_()
    v = torch.randn(nodes, 32, device=edge_index.device, requires_grad=True)
    grad = torch.randn_like(v)
    return lambda: ppr(v, edge_index, weight, 0.1, backend=backend).backward(grad)


def run_once(
    make: Callable, nodes: int, edges: int, arguments: Namespace
) -> tuple[float, int, int]:
    """Seconds, the peak memory of the whole process or of a GPU's tensors, and the top degree."""
    torch.manual_seed(0)
    make(skewed_graph(2000, 64_000).to(arguments.device), 2000, arguments.backend)()  # Compiles.
    edge_index = skewed_graph(nodes, edges).to(arguments.device)
    seconds = seconds_of(make(edge_index, nodes, arguments.backend))
    peak = torch.cuda.max_memory_allocated() if edge_index.is_cuda else process_bytes("VmHWM")
    return seconds, peak, int(edge_index[1].bincount().max())


def measure(arguments: Namespace) -> Table:
    """One step with the building of the structure, in a new process. Targets: 4 and 16 GiB."""
    yield "Step", "Nodes", "Edges", "Top degree", "Time", "For 1M edges", "Peak memory"
    cases = [("`ALSConv`", layer_step, *ARXIV, part) for part in (4, 1)]
    cases += [("`ppr`", ppr_step, *PRODUCTS, part) for part in (16, 4, 1)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, make, all_nodes, all_edges, part in cases:
            nodes, edges = all_nodes // part, all_edges // part // 2 * 2
            seconds, peak, degree = pool.apply(run_once, (make, nodes, edges, arguments))
            sizes = (f"{count:,}" for count in (nodes, edges, degree))
            times = duration(seconds), duration(seconds / edges * 1e6)
            yield name, *sizes, *times, f"{peak / 2**30:.2f} GiB"
