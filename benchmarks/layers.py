"""The layer of the ALS paper's LRGB runs, beside layers of one hop."""

from argparse import Namespace
from functools import partial

import torch
from baselines import GatherScatterALS
from common import Table, coco_batch, duration, median_seconds, peak_bytes
from torch import Tensor
from torch.nn import Module, ReLU
from torch_geometric.nn import GATv2Conv

from graphgps_ext import ALSConv
from graphgps_ext.nn.gated_gcn import GatedGCN

SHAPE = 95, 19, 5


def compare(arguments: Namespace) -> Table:
    """Forward and backward on 50 COCO graphs. Targets on a CPU: 0.85 and 0.5 of GATv2Conv."""
    batch, device = coco_batch(arguments), arguments.device
    x = torch.randn(batch.num_nodes, 95, device=device, requires_grad=True)
    edge_attr = torch.randn(batch.num_edges, 95, device=device, requires_grad=True)
    grad, plain = torch.randn_like(x), {"edge_dim": 95, "add_self_loops": False}
    als = ALSConv(*SHAPE, alpha=None, short_hops=2, backend=arguments.backend, **plain).to(device)
    naive = GatherScatterALS(*SHAPE, alpha=None, short_hops=2, **plain).to(device)
    naive.load_state_dict(als.state_dict())

    def step(layer: Module, *more: Tensor, rebuild: bool = True) -> Tensor:
        edge_index = batch.edge_index.clone() if rebuild else batch.edge_index
        out = layer(x, edge_index, edge_attr, *more)
        out = out[0] if isinstance(out, tuple) else out
        inputs = x, edge_attr, *layer.parameters()
        return torch.autograd.grad(out, inputs, grad, allow_unused=True)[0]

    torch.testing.assert_close(step(als, batch.batch), step(naive), atol=1e-2, rtol=1e-2)
    steps = {
        "`GATv2Conv`": partial(step, GATv2Conv(*SHAPE, **plain).to(device)),
        "`ALSConv`": partial(step, als, batch.batch),
        "`ALSConv`, structure from an earlier layer": partial(
            step, als, batch.batch, rebuild=False
        ),
        "GatedGCN": partial(step, GatedGCN(95, ReLU(), 0).to(device)),
    }
    seconds = median_seconds(arguments.rounds, *steps.values())
    steps["ALS by gather/scatter"] = partial(step, naive)
    seconds += median_seconds(1, partial(step, naive))
    sizes = [peak_bytes(work, device) for work in steps.values()]
    yield "Layer", "Time", "Ratio", "Peak memory", "Ratio"
    for name, time, size in zip(steps, seconds, sizes, strict=True):
        memory = f"{size / 1e6:.0f} MB", f"{size / sizes[0]:.2f}"
        yield name, duration(time), f"{time / seconds[0]:.2f}", *memory
