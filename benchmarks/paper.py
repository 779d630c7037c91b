"""The ALS paper's Figures 2 and 3, on Tolokers."""

from argparse import Namespace
from functools import partial

import torch
from baselines import IGNN, GatherScatterALS, gather_scatter
from common import Table, duration, single_graph
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import Linear, Module, functional
from torch_geometric.data import Data
from torch_geometric.utils import softmax

from graphgps_ext import ALSConv, ppr
from graphgps_ext.check.measuring import median_seconds, peak_bytes

STEPS = 2, 4, 8, 16, 32, 64
ALPHAS = 0.05, 0.1, 0.2, 0.4
NAIVE, PLAIN, ALL = "gather/scatter", "our kernel, no acceleration", "symmetric + CG, with all"
OFF = {"solver": "power", "eigen_init": False, "ada_term": False}
VARIANTS = {
    PLAIN: OFF,
    "+ AdaTerm": OFF | {"ada_term": True},
    "+ EigenInit": OFF | {"eigen_init": True},
    "+ BiCGSTAB": OFF | {"solver": "bicgstab"},
    "symmetric + CG": OFF | {"symmetric": True, "solver": "cg"},
    "BiCGSTAB, with all": {},
    ALL: {"symmetric": True},
}


def plot(arguments: Namespace, name: str, ticks: tuple, curves: dict, **labels: str) -> None:
    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for (label, values), marker in zip(curves.items(), "osv^D<>PX", strict=False):
        axes.loglog(ticks, values, marker=marker, label=label)
    axes.set(**labels)
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    arguments.plots.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.plots / f"{name}-{arguments.device.type}.png", dpi=110)


def memory(arguments: Namespace) -> Table:
    """Peak megabytes of propagating 16 channels with learned weights, forward and backward."""
    data = single_graph(arguments, "Tolokers")
    labels = torch.rand(data.num_nodes, 1, 16, device=arguments.device)
    scores = torch.randn(data.num_edges, 1, device=arguments.device, requires_grad=True)

    def unrolled(weight: Tensor, steps: int) -> Tensor:
        z = labels
        for _ in range(steps):
            z = gather_scatter(data.edge_index, weight, z).lerp(labels, 0.2)
        return z

    def implicit(weight: Tensor, steps: int) -> Tensor:
        """At the tolerance that this many power steps guarantee."""
        options = OFF | {"tol": 0.8**steps, "backend": arguments.backend}
        return ppr(labels, data.edge_index.clone(), weight, 0.2, **options)

    def step(propagate, steps: int) -> None:
        propagate(softmax(scores, data.edge_index[1]), steps).square().sum().backward()

    step(implicit, 2)  # Compiling takes memory too.
    curves = {
        way.__name__: [peak_bytes(partial(step, way, n), arguments.device) / 1e6 for n in STEPS]
        for way in (unrolled, implicit)
    }
    plot(arguments, "memory", STEPS, curves, xlabel="propagation steps", ylabel="peak memory (MB)")
    yield "Steps", *map(str, STEPS)
    for name, sizes in curves.items():
        yield name, *(f"{size:,.0f}" for size in sizes)


def epoch_seconds(layer: Module, width: int, data: Data, epochs: int) -> float:
    """The median, after one epoch that compiles."""
    head = Linear(width, 2).to(data.x.device)
    optimizer = torch.optim.Adam([*layer.to(data.x.device).parameters(), *head.parameters()], 0.01)
    train = data.train_mask[:, 0]

    def epoch() -> None:
        optimizer.zero_grad()
        out = head(functional.gelu(layer(data.x, data.edge_index)))
        functional.cross_entropy(out[train], data.y[train]).backward()
        optimizer.step()

    return median_seconds(epochs, epoch)[0]


def accelerations(arguments: Namespace) -> Table:
    """A training epoch of one layer with heads of 16 channels. Target: a cut of over 89.5%."""
    data = single_graph(arguments, "Tolokers")
    heads = arguments.heads or (2 if arguments.device.type == "cpu" else 16)
    shape = data.num_features, 16, heads

    def curve(layer: type[ALSConv], epochs: int, **options: object) -> list[float]:
        seconds = []
        for alpha in ALPHAS:
            torch.manual_seed(0)
            conv = layer(*shape, alpha=alpha, add_self_loops=False, **options)
            seconds.append(epoch_seconds(conv, 16 * heads, data, epochs))
        return seconds

    curves = {NAIVE: curve(GatherScatterALS, 1)}
    for name, options in VARIANTS.items():
        curves[name] = curve(ALSConv, 3, backend=arguments.backend, **options)
    ignn = IGNN(data.edge_index, data.num_nodes, data.num_features, 16 * heads)
    curves["IGNN, which has no α"] = [epoch_seconds(ignn, 16 * heads, data, 20)] * len(ALPHAS)
    plot(arguments, "accelerations", ALPHAS, curves, xlabel="α", ylabel="epoch (s)")

    yield f"{heads} heads; α =", *map(str, ALPHAS)
    for name, seconds in curves.items():
        yield name, *map(duration, seconds)
    for baseline in NAIVE, PLAIN:
        pairs = zip(curves[ALL], curves[baseline])
        yield f"**cut against {baseline}**", *(f"{1 - ours / theirs:.1%}" for ours, theirs in pairs)
