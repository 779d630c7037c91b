"""How much a trained model's output at a node depends on the nodes at each distance."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.utils import to_scipy_sparse_matrix

from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.data import load_source, prepared, split_masks
from graphgps_ext.graphgym.labels import label_level
from graphgps_ext.nn import ALSConv
from graphgps_ext.runner.predict import best_checkpoint, check_inputs, restore_config, restore_model
from graphgps_ext.runner.results import RunFolder

FLOOR = 1e-6  # Smaller shares would show the solver's error.
# The usual tolerance would cut the faint far end off.
SETTINGS = "gnn.als.tol", str(FLOOR / 10), "val.sampler", "full_batch"


class Reach(NamedTuple):
    shares: np.ndarray  # Of a node's influence, by distance.
    alphas: list[np.ndarray]  # Of each layer that learns them.

    @property
    def mean_distance(self) -> float:
        return float(np.average(np.arange(len(self.shares)), weights=self.shares))


def measure_reach(run: Path, nodes: int, overrides: Sequence[str] = ()) -> Reach:
    """The mean over `nodes` random nodes of the test split."""
    checkpoint = best_checkpoint(RunFolder(run))
    restore_config(checkpoint["graphgps_ext"]["config"], [*SETTINGS, *overrides])
    model, widths = restore_model(checkpoint), (cfg.share.dim_in, cfg.share.dim_edge)
    source = load_source()
    with blaming(cfg.dataset.name):
        check_inputs(source.graphs, widths)
    test = split_masks(source, cfg.seed, cfg.dataset.split_index)["test"].nonzero().flatten()
    graphs, random = prepared(source.graphs), np.random.default_rng(0)
    chosen = random.choice(test.numpy(), nodes, replace=nodes > len(test)).tolist()
    if source.is_single:
        profiles = list(influence_by_hop(model, graphs[0], chosen))
    else:
        targets = ((graphs[n], [int(random.integers(graphs[n].num_nodes))]) for n in chosen)
        profiles = [profile for one in targets for profile in influence_by_hop(model, *one)]
    if not profiles:
        raise InputError(f"The output of {run} does not depend on the node features.")
    shares = np.zeros(max(map(len, profiles)))
    for profile in profiles:
        shares[: len(profile)] += profile / len(profiles)
    learning = (m for m in model.modules() if isinstance(m, ALSConv) and m.fixed_alpha is None)
    return Reach(shares, [layer.alpha.detach().cpu().flatten().numpy() for layer in learning])


def influence_by_hop(model: Module, graph: Data, targets: Sequence[int]) -> Iterator[np.ndarray]:
    """A node's influence is the 1-norm of the gradient of the target's output norm."""
    links = to_scipy_sparse_matrix(graph.edge_index.cpu(), num_nodes=graph.num_nodes).tocsr()
    features, outputs = traced(model, Batch.from_data_list([copy.copy(graph)]).to(cfg.accelerator))
    for target in targets:
        (gradient,) = torch.autograd.grad(outputs[target].norm(), features, retain_graph=True)
        influence = gradient.double().abs().sum(1).cpu().numpy()
        distance = shortest_path(links, directed=False, unweighted=True, indices=target)
        connected = np.isfinite(distance)
        if (total := influence[connected].sum()) > 0:
            yield np.bincount(distance[connected].astype(int), influence[connected]) / total


def traced(model: Any, batch: Batch) -> tuple[Tensor, Tensor]:
    """Node features and node outputs, joined by autograd.

    Categories have no gradient, so features are taken after the node encoder, if there is one. A
    head for graphs or links has no output for a node, so there its input counts.
    """
    seen = {}

    def watch(batch: Batch) -> None:
        seen["features"] = batch.x = batch.x.detach().requires_grad_()

    with ExitStack() as hooks:
        if cfg.dataset.node_encoder:
            hooks.enter_context(model.encoder.register_forward_hook(lambda *call: watch(call[-1])))
        else:
            watch(batch)
        if label_level() != "node":
            hooks.enter_context(
                model.post_mp.register_forward_pre_hook(
                    lambda _, given: seen.update(out=given[0].x)
                )
            )
        out, _ = model(batch)
    return seen["features"], seen.get("out", out)
