"""How much a trained model's output at a node depends on the nodes at each distance."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_scipy_sparse_matrix

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.runner.training.diagnostics import LayerMonitor

FLOOR = 1e-6  # Smaller shares would show the solver's error.


class Reach(NamedTuple):
    shares: np.ndarray  # Of a node's influence, by distance.
    alphas: list[np.ndarray]  # Of each layer that learns them.
    epoch: int | None = None  # of a host's checkpoint, which need not be its best

    @property
    def mean_distance(self) -> float:
        return float(np.average(np.arange(len(self.shares)), weights=self.shares))


def mean_influence(
    model: Module, config: Config, graphs: Any, mask: Tensor, nodes: int, split: str | None = None
) -> Reach:
    """Average the influence on some random nodes.

    `mask` is over the nodes of a single graph, or else over the graphs. A host's heads need to be
    told a `split`.
    """
    test, random = mask.nonzero()[:, 0], np.random.default_rng(0)
    chosen = random.choice(test.numpy(), nodes, replace=nodes > len(test)).tolist()
    targets = [(graphs[0], chosen)]
    if len(graphs) > 1:
        targets = [(graphs[n], [int(random.integers(graphs[n].num_nodes))]) for n in chosen]
    profiles = [row for one in targets for row in influence_by_hop(model, config, *one, split)]
    if not profiles:
        raise InputError("The model's output does not depend on the node features.")
    shares = np.zeros(max(map(len, profiles)))
    for profile in profiles:
        shares[: len(profile)] += profile / len(profiles)
    learned = LayerMonitor(model).by_module("ranges")
    return Reach(shares, [x.cpu().numpy() for name, own in learned if name == "alpha" for x in own])


def influence_by_hop(
    model: Module, config: Config, graph: Data, targets: Sequence[int], split: str | None = None
) -> Iterator[np.ndarray]:
    """Yield for each target the share of the influence on it that comes from each distance.

    A node's influence is the 1-norm of the gradient of the norm of the target's output.
    """
    links = to_scipy_sparse_matrix(graph.edge_index.cpu(), num_nodes=graph.num_nodes).tocsr()
    batch = Batch.from_data_list([copy.copy(graph)])
    if split is not None:
        batch.split = split
    features, outputs = traced(model, config, batch)
    for target in targets:
        (gradient,) = torch.autograd.grad(outputs[target].norm(), features, retain_graph=True)
        influence = gradient.cpu().double().abs().sum(1).numpy()
        distance = shortest_path(links, directed=False, unweighted=True, indices=target)
        connected = np.isfinite(distance)
        if (total := influence[connected].sum()) > 0:
            yield np.bincount(distance[connected].astype(int), influence[connected]) / total


def traced(model: Any, config: Config, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the node features and the node outputs, joined by autograd.

    Categories have no gradient, so features are taken after the node encoder, if there is one. A
    head for graphs or links has no output for a node, so there its input counts.
    """
    seen, batch = {}, batch.to(config.accelerator)

    def watch(batch: Batch) -> None:
        seen["features"] = batch.x = batch.x.detach().requires_grad_()

    def keep_input(_: Module, given: tuple[Any, ...]) -> None:
        seen["hidden"] = getattr(given[0], "x", given[0])

    with ExitStack() as hooks:
        if (encoder := getattr(model, "encoder", None)) and config.dataset.node_encoder:
            hooks.enter_context(encoder.register_forward_hook(lambda *call: watch(call[-1])))
        elif batch.x.is_floating_point():
            watch(batch)
        if isinstance(model, Module):
            head = getattr(model, "post_mp", None) or list(model.children())[-1]
            hooks.enter_context(head.register_forward_pre_hook(keep_input))
        out = model(batch)[0]
    if "features" not in seen:
        raise InputError("This network is not understood: it has integer features and no encoder.")
    has_all_nodes = label_level(config) == "node" and len(out) == len(seen["features"])
    return seen["features"], out if has_all_nodes else seen["hidden"]
