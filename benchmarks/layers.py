"""The layer of the ALS paper's LRGB runs, beside layers of one hop."""

import multiprocessing
from argparse import Namespace
from collections.abc import Callable
from ctypes import CDLL
from functools import partial

import torch
from baselines import GatherScatterALS
from common import Table, coco_batch, duration
from torch import Tensor
from torch.nn import Module, ReLU
from torch_geometric.nn import GATv2Conv

from graphgps_ext import ALSConv, ALSPlusConv
from graphgps_ext.check.measuring import median_seconds, peak_bytes
from graphgps_ext.nn.gated_gcn import GatedGCN

SHAPE = 95, 19, 5
M_MMAP_THRESHOLD = -3


def training_steps(arguments: Namespace) -> dict[str, Callable[[], Tensor]]:
    batch, device = coco_batch(arguments), arguments.device
    x = torch.randn(batch.num_nodes, 95, device=device, requires_grad=True)
    edge_attr = torch.randn(batch.num_edges, 95, device=device, requires_grad=True)
    grad, plain = torch.randn_like(x), {"edge_dim": 95, "add_self_loops": False}
    als = ALSConv(*SHAPE, alpha=None, short_hops=2, backend=arguments.backend, **plain).to(device)
    plus = ALSPlusConv(95, 95, edge_dim=95, backend=arguments.backend).to(device)
    naive = GatherScatterALS(*SHAPE, alpha=None, short_hops=2, **plain).to(device)
    naive.load_state_dict(als.state_dict())

    def step(layer: Module, *more: Tensor, rebuild: bool = True) -> Tensor:
        edge_index = batch.edge_index.clone() if rebuild else batch.edge_index
        out = layer(x, edge_index, edge_attr, *more)
        out = out[0] if isinstance(out, tuple) else out
        inputs = x, edge_attr, *layer.parameters()
        return torch.autograd.grad(out, inputs, grad, allow_unused=True)[0]

    torch.testing.assert_close(step(als, batch.batch), step(naive), atol=1e-2, rtol=1e-2)
    return {
        "`GATv2Conv`": partial(step, GATv2Conv(*SHAPE, **plain).to(device)),
        "`ALSConv`": partial(step, als, batch.batch),
        "`ALSConv`, structure from an earlier layer": partial(
            step, als, batch.batch, rebuild=False
        ),
        "`ALSPlusConv`": partial(step, plus, batch.batch),
        "`ALSPlusConv`, structure from an earlier layer": partial(
            step, plus, batch.batch, rebuild=False
        ),
        "GatedGCN": partial(step, GatedGCN(95, ReLU(), 0).to(device)),
        "ALS by gather/scatter": partial(step, naive),
    }


def peaks_in_use(arguments: Namespace) -> list[int]:
    """For a new process, whose allocator then keeps no freed tensor for later."""
    CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**17)
    steps = training_steps(arguments).values()
    return [peak_bytes(step, arguments.device) for step in steps]


def compare(arguments: Namespace) -> Table:
    """Forward and backward on 50 COCO graphs.

    Targets on a CPU: for ALS, 0.85 and 0.5 of GATv2Conv; for ALS+, 0.8 of its time.
    """
    steps = training_steps(arguments)
    *quick, slow = steps.values()
    seconds = median_seconds(arguments.rounds, *quick) + median_seconds(1, slow)
    peaks = {"Peak memory": [peak_bytes(step, arguments.device) for step in steps.values()]}
    if arguments.device.type == "cpu":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peaks["Peak in use"] = pool.apply(peaks_in_use, (arguments,))
    yield "Layer", "Time (ratio)", *peaks
    for row, name in enumerate(steps):
        memory = (f"{own[row] / 1e6:.0f} MB ({own[row] / own[0]:.2f})" for own in peaks.values())
        yield name, f"{duration(seconds[row])} ({seconds[row] / seconds[0]:.2f})", *memory
