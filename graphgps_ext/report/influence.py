"""How much a trained model's output at a node depends on the nodes at each distance."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from torch_geometric.utils import index_to_mask, to_scipy_sparse_matrix

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.pipeline import lent, torch_threads
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.restoring import select
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.own_data import own_split
from graphgps_ext.runner.prediction.predict import restore_on_device
from graphgps_ext.runner.training.diagnostics import LayerMonitor

FLOOR = 1e-6  # Smaller shares would show the solver's error.


class Reach(NamedTuple):
    shares: np.ndarray  # Of a node's influence, by distance.
    alphas: list[np.ndarray]  # Of each layer that learns them.

    @property
    def mean_distance(self) -> float:
        return float(np.average(np.arange(len(self.shares)), weights=self.shares))


def measure_reach(run: Path, nodes: int, overrides: Sequence[str] = ()) -> Reach:
    """Average the influence on `nodes` random nodes of a finished run's test split."""
    checkpoint = best_checkpoint(folder := RunFolder(run))
    exact = [*tight_tolerances(), "val.sampler", "full_batch"]
    model, config, _ = trained = restore_on_device(checkpoint, [*exact, *overrides])
    with torch_threads(config):
        _, (graphs, _), mask = select(trained, "test", partial(own_split, folder))
        assert mask is not None
        if label_level(config) == "link" and len(graphs) == 1:
            mask = index_to_mask(graphs[0].edge_label_index[0, mask])
        test, random = mask.nonzero().flatten(), np.random.default_rng(0)
        chosen = random.choice(test.numpy(), nodes, replace=nodes > len(test)).tolist()
        with lent(config):
            targets = [(graphs[0], chosen)]
            if len(graphs) > 1:
                targets = [(graphs[n], [int(random.integers(graphs[n].num_nodes))]) for n in chosen]
            profiles = [row for one in targets for row in influence_by_hop(model, config, *one)]
    if not profiles:
        raise InputError(f"The output of {run} does not depend on the node features.")
    shares = np.zeros(max(map(len, profiles)))
    for profile in profiles:
        shares[: len(profile)] += profile / len(profiles)
    learned = LayerMonitor(model).by_module("ranges")
    return Reach(shares, [x.cpu().numpy() for name, own in learned if name == "alpha" for x in own])


def tight_tolerances() -> list[str]:
    """Return overrides for each layer's tolerance. The usual one would hide the faint far end."""
    groups = (group for kind in LAYERS.values() for group in kind.options.items())
    return [
        word
        for name, keys in groups
        if "tol" in keys
        for word in (f"gnn.{name}.tol", str(FLOOR / 10))
    ]


def influence_by_hop(
    model: Module, config: Config, graph: Data, targets: Sequence[int]
) -> Iterator[np.ndarray]:
    """Yield for each target the share of the influence on it that comes from each distance.

    A node's influence is the 1-norm of the gradient of the norm of the target's output.
    """
    links = to_scipy_sparse_matrix(graph.edge_index.cpu(), num_nodes=graph.num_nodes).tocsr()
    features, outputs = traced(model, config, Batch.from_data_list([copy.copy(graph)]))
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

    with ExitStack() as hooks:
        if config.dataset.node_encoder:
            hooks.enter_context(model.encoder.register_forward_hook(lambda *call: watch(call[-1])))
        else:
            watch(batch)
        if label_level(config) != "node":
            hooks.enter_context(
                model.post_mp.register_forward_pre_hook(
                    lambda _, given: seen.update(out=given[0].x)
                )
            )
        out, _ = model(batch)
    return seen["features"], seen.get("out", out)
