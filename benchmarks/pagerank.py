"""`ppr` by itself."""

import itertools
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from baselines import csr_matrices, gather_scatter
from common import Table, coco_batch, duration, single_graph
from scale import ARXIV, skewed_graph
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import APPNP
from torch_geometric.utils import softmax

from graphgps_ext import SolveLog, ppr
from graphgps_ext.check.measuring import median_seconds

ALPHA = 0.05
POWER_STEPS = 135  # (1 - ALPHA) ** 135 < 1e-3


class Problem:
    """Random values, gradients and attention on a real graph."""

    def __init__(self, data: Data, heads: int, channels: int, backend: str) -> None:
        self.edge_index, self.batch, self.backend = data.edge_index, data.batch, backend
        device, self.log = data.edge_index.device, SolveLog()
        scores = torch.randn(data.num_edges, heads, device=device)
        self.weight = softmax(scores, data.edge_index[1], num_nodes=data.num_nodes)
        self.v, self.grad = torch.randn(2, data.num_nodes, heads, channels, device=device)

    def ours(self, rebuild: bool = True, alpha: float = ALPHA, **options) -> tuple[Tensor, Tensor]:
        """A new edge tensor makes the call build the sparse structure again."""
        v, weight = self.v.detach().requires_grad_(), self.weight.detach().requires_grad_()
        edges = self.edge_index.clone() if rebuild else self.edge_index
        options |= {"batch": self.batch, "backend": self.backend, "log": self.log}
        z = ppr(v, edges, weight, alpha, **options)
        return z, torch.autograd.grad(z, (v, weight), self.grad)[0]

    def by_csr(self) -> Callable[[], list[Tensor]]:
        """Its matrices are built in advance, and it leaves out the weights' gradient."""
        (source, target), nodes = self.edge_index, len(self.v)
        forward = csr_matrices(target, source, self.weight, nodes)
        backward = csr_matrices(source, target, self.weight, nodes)
        return lambda: [csr_power(forward, self.v), csr_power(backward, self.grad)]

    def by_gather_scatter(self) -> None:
        for edges, v in (self.edge_index, self.v), (self.edge_index.flip(0), self.grad):
            z = v
            for _ in range(POWER_STEPS):
                z = gather_scatter(edges, self.weight, z).lerp_(v, ALPHA)


def csr_power(matrices: list[Tensor], v: Tensor) -> Tensor:
    heads = []
    for matrix, values in zip(matrices, v.transpose(0, 1).contiguous()):
        z = values
        for _ in range(POWER_STEPS):
            z = torch.addmm(values, matrix, z, beta=ALPHA, alpha=1 - ALPHA)
        heads.append(z)
    return torch.stack(heads, dim=1)


def appnp_at_equal_error(problem: Problem) -> tuple[int, Callable[[], object]]:
    """With the fewest steps that are as near a float64 solve as ours. It has a single head."""
    edge_index, weight, v = problem.edge_index, problem.weight, problem.v
    exact = ppr(v.double(), edge_index, weight.double(), ALPHA, batch=problem.batch)
    z, error = v, (problem.ours()[0] - exact).norm()
    for steps in itertools.count(1):
        z = gather_scatter(edge_index, weight, z).lerp_(v, ALPHA)
        if (z - exact).norm() <= error or steps == 10 * POWER_STEPS:
            break
    layer, x = APPNP(steps, ALPHA, normalize=False), v[:, 0].clone().requires_grad_()
    return steps, lambda: layer(x, edge_index, weight[:, 0]).backward(problem.grad[:, 0])


def against_power_iteration(arguments: Namespace) -> Table:
    """Forward and backward at α = 0.05. Target on a CPU: 4× the speed of CSR."""
    yield "Graph, heads × channels", "`ppr`", "Baseline", "Its time", "Ratio"
    few = min(arguments.rounds, 1 if arguments.device.type == "cpu" else 3)
    graphs = {"50 COCO graphs": (coco_batch(arguments), 5, 19)}
    graphs["Tolokers"] = single_graph(arguments, "Tolokers"), 2, 16
    for name, (data, heads, channels) in graphs.items():
        problem = Problem(data, heads, channels, arguments.backend)
        flat, csr = Problem(data, 1, heads * channels, arguments.backend), problem.by_csr()
        torch.testing.assert_close(list(problem.ours()), csr(), atol=2e-2, rtol=1e-2)
        steps, appnp = appnp_at_equal_error(flat)
        for own, label, baseline, rounds in (
            (problem, f"CSR, {POWER_STEPS} steps", csr, arguments.rounds),
            (problem, f"gather/scatter, {POWER_STEPS} steps", problem.by_gather_scatter, few),
            (flat, f"`APPNP` at equal error, {steps} steps", appnp, few),
        ):
            ours, theirs = median_seconds(rounds, own.ours, baseline)
            case = f"{name}, {own.v.size(1)} × {own.v.size(2)}"
            yield case, duration(ours), label, duration(theirs), f"{theirs / ours:.3g}×"


def threads(arguments: Namespace) -> Table:
    """`ppr` forward and backward, on a structure that is already built. Target: 1.6×."""
    yield "Graph, heads × channels", "1 thread", "2 threads", "Ratio", "Two solves side by side"
    tolokers, before = single_graph(arguments, "Tolokers"), torch.get_num_threads()
    cases = [("50 COCO graphs", coco_batch(arguments), 5, 19)]
    cases += [("Tolokers", tolokers, 1, channels) for channels in (32, 16)]
    large = Data(edge_index=skewed_graph(*ARXIV), num_nodes=ARXIV[0])
    cases += [("generated, of ogbn-arxiv's size", large, 1, channels) for channels in (32, 16)]

    def solve(problem: Problem, count: int) -> None:
        torch.set_num_threads(count)
        problem.ours(rebuild=False)

    def side_by_side(problem: Problem) -> None:
        """What the machine's second core gives to work that shares nothing but its input."""
        list(pool.map(solve, [problem] * 2, [1] * 2))

    with ThreadPoolExecutor(2) as pool:
        for name, data, heads, channels in cases:
            problem = Problem(data, heads, channels, arguments.backend)
            ways = *(partial(solve, problem, n) for n in (1, 2)), partial(side_by_side, problem)
            one, two, both = median_seconds(arguments.rounds, *ways)
            ratios = f"{one / two:.2f}×", f"{2 * one / both:.2f}×"
            yield f"{name}, {heads} × {channels}", duration(one), duration(two), *ratios
    torch.set_num_threads(before)


def solvers(arguments: Namespace) -> Table:
    """Each solver, forward and backward with the structure, for 2 heads of 16 channels."""
    graphs = {"COCO": coco_batch(arguments), "Tolokers": single_graph(arguments, "Tolokers")}
    names = "auto", "power", "bicgstab", "direct"
    yield "Graph", "α", *(f"`{name}`" for name in names)
    for (title, graph), alpha in itertools.product(graphs.items(), (0.7, 0.05, 0.003)):
        problem = Problem(graph, 2, 16, arguments.backend)
        steps = (partial(problem.ours, alpha=alpha, solver=name) for name in names)
        yield title, str(alpha), *map(duration, median_seconds(arguments.rounds // 3 or 1, *steps))
