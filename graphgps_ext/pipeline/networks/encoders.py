"""Encoders of node and edge features. `Atom` and `Bond` are GraphGym's own."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Linear, Module, ModuleList, Parameter
from torch_geometric.data import Data
from torch_geometric.graphgym import register

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.pipeline.networks.positional import ENCODINGS

# The means and standard deviations of the training splits, as toenshoff/LRGB has them. Nodes have
# the mean, deviation, maximum and minimum of three colours, and two coordinates.
# fmt: off
STATISTICS = {
    "VOCNode": (
        [0.45824501, 0.43857411, 0.40561178, 0.067938097, 0.065604292, 0.065742709, 0.65212941,
         0.62894762, 0.60173863, 0.27769071, 0.26425251, 0.23729359, 193.44997, 234.72206],
        [0.25952947, 0.25716761, 0.27130592, 0.054822665, 0.05442927, 0.054474957, 0.26238337,
         0.2660054, 0.2775068, 0.25197381, 0.24986187, 0.26069802, 117.68297, 140.07195],
    ),
    "COCONode": (
        [0.46977347, 0.44679317, 0.40790915, 0.070808627, 0.068686441, 0.068498217, 0.67777938,
         0.65244222, 0.62096798, 0.27554795, 0.25910738, 0.22901227, 242.61935, 289.85367],
        [0.26218116, 0.25831082, 0.27416739, 0.057440419, 0.056832556, 0.057100497, 0.25929087,
         0.26201612, 0.27675411, 0.25456995, 0.2514092, 0.2618233, 151.52475, 176.30779],
    ),
    "VOCEdge": ([0.07640745, 33.73478], [0.0868775, 20.945076]),
    "COCOEdge": ([0.07848548, 43.68736], [0.08902349, 28.473562]),
}
# fmt: on


class LinearEncoder(Module):
    mean: Tensor
    std: Tensor

    def __init__(
        self, attribute: str, mean: Sequence[float], std: Sequence[float], width: int
    ) -> None:
        super().__init__()
        self.attribute, self.linear = attribute, Linear(len(mean), width)
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("std", torch.tensor(std), persistent=False)

    def forward(self, batch: Data) -> Data:
        batch[self.attribute] = self.linear((batch[self.attribute] - self.mean) / self.std)
        return batch


def linear(attribute: str, width: int) -> LinearEncoder:
    features = cfg.share.dim_in if attribute == "x" else cfg.share.dim_edge
    return LinearEncoder(attribute, [0.0] * features, [1.0] * features, width)


class ScaledNode(Module):
    """Standardises each feature first, by statistics of the training batches."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = BatchNorm1d(cfg.share.dim_in, affine=False)
        self.linear = Linear(cfg.share.dim_in, width)

    def forward(self, batch: Data) -> Data:
        batch.x = self.linear(self.norm(batch.x.float()))
        return batch


class DummyEdge(Module):
    """One learned vector for every edge, for layers that need edge features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.vector = Parameter(torch.randn(width))

    def forward(self, batch: Data) -> Data:
        batch.edge_attr = self.vector.expand(batch.edge_index.size(1), -1)
        return batch


class WithEncodings(Module):
    """The features' own encoder gets the width that the positional encodings leave."""

    def __init__(self, base: str, names: Sequence[str], width: int) -> None:
        super().__init__()
        taken = sum(cfg[f"posenc_{name}"].dim_pe for name in names)
        if taken >= width:
            raise InputError(
                f"The encodings' dim_pe take {taken} channels, and gnn.dim_inner is only {width}."
            )
        self.features = register.node_encoder_dict[base](width - taken)
        self.encodings = ModuleList(ENCODINGS[name]() for name in names)

    def forward(self, batch: Data) -> Data:
        encoded = [encoding(batch) for encoding in self.encodings]
        batch.x = torch.cat([self.features(batch).x, *encoded], dim=1)
        return batch


Encoders = dict[str, Callable[[int], Module]]
EDGE_ENCODERS: Encoders = {
    "LinearEdge": partial(linear, "edge_attr"),
    "DummyEdge": DummyEdge,
    **{n: partial(LinearEncoder, "edge_attr", *STATISTICS[n]) for n in ("VOCEdge", "COCOEdge")},
}
NODE_ENCODERS: Encoders = {
    "LinearNode": partial(linear, "x"),
    "ScaledNode": ScaledNode,
    **{name: partial(LinearEncoder, "x", *STATISTICS[name]) for name in ("VOCNode", "COCONode")},
    **{
        "+".join([*base, *names]): partial(WithEncodings, "".join(base) or "LinearNode", names)
        for base in ([], ["LinearNode"], ["ScaledNode"], ["Atom"], ["VOCNode"], ["COCONode"])
        for names in (["LapPE"], ["RWSE"], ["LapPE", "RWSE"])
    },
}
