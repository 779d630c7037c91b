"""Generated batches, and the layers to try on them."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from graphgps_ext.kernels import deferred
from graphgps_ext.nn import ALSConv, ALSPlusConv, HoGAConv

LRGB_SHAPE, SMALL_SHAPE = (5, 19), (1, 3)  # heads and channels
LRGB_LAYER = "ALS"
Call = Callable[[Module, Data], Tensor]


def mesh(side: int) -> Tensor:
    """Make a mesh of triangles, whose nodes have the degrees of superpixels."""
    nodes = torch.arange(side * side).view(side, side)
    pairs = (nodes[:, 1:], nodes[:, :-1]), (nodes[1:], nodes[:-1]), (nodes[1:, 1:], nodes[:-1, :-1])
    return torch.cat([torch.stack(pair).flatten(1) for pair in pairs], dim=1)


def star(leaves: int) -> Tensor:
    return torch.stack([torch.zeros(leaves, dtype=torch.long), torch.arange(1, leaves + 1)])


def path(nodes: int) -> Tensor:
    return torch.stack([torch.arange(nodes - 1), torch.arange(1, nodes)])


def rounded(tensor: Tensor, step: float) -> Tensor:
    """Round to multiples of `step`, so that no rounding error picks the side of a ReLU's kink."""
    return (tensor / step).round() * step


def batch_of(edge_lists: Sequence[Tensor], shape: tuple[int, int]) -> Batch:
    """Make a batch with random features, in which random pairs stand in for a k-hop sample."""
    torch.manual_seed(0)
    graphs, width = [], shape[0] * shape[1]
    for one_way in edge_lists:
        edge_index = torch.cat([one_way, one_way.flip(0)], dim=1)
        nodes, edges = int(edge_index.max()) + 1, edge_index.size(1)
        x, edge_attr = (rounded(torch.randn(count, width), 1 / 8) for count in (nodes, edges))
        graph = Data(x, edge_index, edge_attr, khop_edge_index=torch.randint(nodes, (2, edges)))
        graph.khop_hop = torch.randint(2, 4, (edges,), dtype=torch.uint8)
        graph.khop_sample = torch.zeros_like(graph.khop_hop)
        graphs.append(graph)
    return Batch.from_data_list(graphs)


def lrgb_batch() -> Batch:
    """Make a batch as large as 50 graphs of COCO-SP."""
    return batch_of([mesh(22)] * 50, LRGB_SHAPE)


def large_batch() -> Batch:
    """Make a batch of a large graph, a hub and a small graph."""
    return batch_of([mesh(80), star(3000), path(2)], LRGB_SHAPE)


def batch_of_each_kind() -> dict[str, Batch]:
    """Make a batch for each value of `Facts.kind`."""
    large = batch_of([mesh(120)], LRGB_SHAPE)
    return {"small graphs": lrgb_batch(), "large graphs": large, "hubs": large_batch()}


def awkward_batch() -> Batch:
    return batch_of([mesh(9), star(70), path(40), path(2)], LRGB_SHAPE)


def layers(backend: str, shape: tuple[int, int] = LRGB_SHAPE) -> dict[str, Module]:
    """Make our layers, with the same parameters for every back end."""
    torch.manual_seed(0)
    (heads, channels), width = shape, shape[0] * shape[1]
    sizes = width, channels, heads
    built: dict[str, Module] = {
        LRGB_LAYER: ALSConv(
            *sizes, alpha=None, short_hops=2, edge_dim=width, add_self_loops=False, backend=backend
        ),
        "ALS, symmetric": ALSConv(
            *sizes, alpha=0.02, attention="dot", symmetric=True, backend=backend
        ),
        "HoGA": HoGAConv(width, width, edge_dim=width, backend=backend),
        "ALS+": ALSPlusConv(
            width, width, 2, edge_dim=width, norm="none", ffn=False, backend=backend
        ),
    }
    for parameter in built["ALS+"].parameters():  # Many start at zero, which would hide a fault.
        parameter.data += torch.randn_like(parameter) / (4 * width**0.5)
    for layer in built.values():
        for parameter in layer.parameters():
            parameter.data = rounded(parameter.data, 1 / 64)
    return built


def call(layer: Module, data: Data) -> Tensor:
    more = {"batch": data.batch} if isinstance(layer, (ALSConv, ALSPlusConv)) else {}
    if isinstance(layer, HoGAConv):
        more = {name: data[name] for name in ("khop_edge_index", "khop_hop", "khop_sample")}
    edge_attr = data.edge_attr if layer.edge_dim else None
    # The copy of the edges makes each call build its structure, as for a new batch.
    return layer(data.x, data.edge_index.clone(), edge_attr=edge_attr, **more)


def training_step(
    layer: Module, data: Data, device: torch.device, dtype: torch.dtype, forward: Call = call
) -> Callable[[], list[Tensor]]:
    """Return a function that returns the output, and then all gradients."""
    layer, data = copy.deepcopy(layer).to(device, dtype), data.clone().to(device)
    data.x, data.edge_attr = (x.to(dtype).requires_grad_() for x in (data.x, data.edge_attr))
    inputs = data.x, *([data.edge_attr] if layer.edge_dim else []), *layer.parameters()
    grad = torch.randn(data.x.shape, generator=torch.Generator().manual_seed(1)).to(data.x)

    def step() -> list[Tensor]:
        out = forward(layer, data)
        return [out, *torch.autograd.grad(out, inputs, grad.to(out.dtype))]

    return step


def errors(found: list[Tensor], expected: list[Tensor]) -> tuple[float, float]:
    """Return the relative errors of the output, and of the worst gradient.

    NaN counts as infinite.
    """
    deferred.flush()
    found, expected = ([x.detach().cpu().double() for x in side] for side in (found, expected))
    sizes = torch.stack([x.norm() for x in expected])
    gaps = torch.stack([(a - b).norm() for a, b in zip(found, expected)])
    # A gradient that nearly cancels is measured against a share of the largest.
    ratios = (gaps / sizes.clamp(min=0.01 * sizes[1:].max())).nan_to_num(torch.inf, torch.inf)
    return float(ratios[0]), float(ratios[1:].max())
