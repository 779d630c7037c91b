"""Time a HoGA-GAT training step on Cora against the same model made of PyG's GATConv."""

from argparse import Namespace

import torch
from common import Table, duration, single_graph
from torch import Tensor
from torch.nn import Module, ModuleList, functional
from torch_geometric.data import Data
from torch_geometric.nn import GATConv

from graphgps_ext import HoGAGAT, KHopSample
from graphgps_ext.check.measuring import median_seconds

HEADS, WIDTH, HOPS, DROPOUT = 8, 64, 3, 0.6


class GATConvLayer(Module):
    """A GATConv for each hop and sample, with the heads that use that sample."""

    def __init__(self, dim_in: int, dim_out: int, heads: int, data: Data) -> None:
        super().__init__()
        samples = min(heads, int(data.khop_sample.max()) + 1)
        self.parts = [(1, data.edge_index, heads)]
        for hop in range(2, HOPS + 1):
            for sample in range(samples):
                own = (data.khop_hop == hop) & (data.khop_sample == sample)
                self.parts.append((hop, data.khop_edge_index[:, own], heads // samples))
        self.convs = ModuleList(
            GATConv(dim_in, dim_out, share, concat=False, dropout=DROPOUT, bias=False)
            for _, _, share in self.parts
        )

    def forward(self, x: Tensor) -> Tensor:
        pairs = zip(self.convs, self.parts)
        return sum(conv(x, edges) * (heads / hop) for conv, (hop, edges, heads) in pairs)


def step_seconds(arguments: Namespace, samples: int) -> list[float]:
    cora = single_graph(arguments, "Cora")
    data, classes = KHopSample(HOPS, samples)(cora), int(cora.y.max()) + 1
    structure = data.edge_index, data.khop_edge_index, data.khop_hop, data.khop_sample
    ours = HoGAGAT(
        data.num_features, classes, hidden_channels=WIDTH, heads=HEADS, backend=arguments.backend
    )
    theirs = torch.nn.Sequential(
        GATConvLayer(data.num_features, WIDTH, HEADS, data),
        torch.nn.ELU(),
        GATConvLayer(WIDTH, classes, 1, data),
    )

    def training_step(model: Module, *inputs: Tensor):
        optimizer = torch.optim.Adam(model.to(data.x.device).parameters(), weight_decay=5e-4)

        def step() -> None:
            optimizer.zero_grad()
            logits = model(data.x, *inputs)[data.train_mask]
            functional.cross_entropy(logits, data.y[data.train_mask]).backward()
            optimizer.step()

        return step

    return median_seconds(arguments.rounds, training_step(ours, *structure), training_step(theirs))


def compare(arguments: Namespace) -> Table:
    """A training step of HoGA-GAT on Cora, 8 heads × 64 and 3 hops. Target on a CPU: 2×."""
    yield "Samples", "Ours", "`GATConv`", "Ratio"
    for samples in HEADS, 1:
        ours, theirs = step_seconds(arguments, samples)
        yield str(samples), duration(ours), duration(theirs), f"{theirs / ours:.1f}×"
