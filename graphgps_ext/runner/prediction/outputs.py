"""What a network, several networks or a forest make of some graphs, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline import Task, lent
from graphgps_ext.pipeline.model_inputs import ModelInputs
from graphgps_ext.pipeline.restoring import Selection, TrainedModel, encode, restore
from graphgps_ext.results.checkpoints import State, best_checkpoint
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.prediction.forest import (
    Forest,
    LinkFeatures,
    fingerprints,
    neighbourhood_features,
)
from graphgps_ext.runner.training.backend_choice import own_choice
from graphgps_ext.runner.training.batches import Loader

GRAPHS_FOR_A_FOREST, ROWS_FOR_A_FOREST = 1024, 4096  # at a time


class Outputs(NamedTuple):
    values: Tensor  # [rows, outputs]: probabilities, amounts or embeddings
    spread: Tensor | None  # their standard deviation over several networks or trees
    batch: Batch
    numbers: Tensor  # of its graphs


class EnsembleMember(NamedTuple):
    run: RunFolder
    trained: TrainedModel


def restore_members(
    runs: Sequence[RunFolder], overrides: Sequence[str] = ()
) -> list[EnsembleMember]:
    return [EnsembleMember(run, restore_on_device(best_checkpoint(run), overrides)) for run in runs]


def restore_on_device(checkpoint: State, overrides: Sequence[str] = ()) -> TrainedModel:
    model, config, _ = trained = restore(checkpoint, overrides)
    own_choice(model, torch.device(config.accelerator, 0))
    model.to(config.accelerator)
    return trained


def network_outputs(
    model: Module, config: Config, inputs: ModelInputs, numbers: Tensor, size: int, task: Task
) -> Iterator[Outputs]:
    """Yield a network's outputs for the graphs of these numbers, in batches of `size`."""
    for out, batch, some in raw_outputs(model, config, inputs, numbers, size):
        out = out if out.dim() > 1 else out[:, None]
        if task.type == "classification":
            out = (out if out.size(1) > 1 else torch.cat([0 * out, out], dim=1)).softmax(1)
        elif task.type == "classification_multilabel":
            out = out.sigmoid()
        yield Outputs(out, None, batch, some)


@torch.no_grad()
def raw_outputs(
    model: Module, config: Config, inputs: ModelInputs, numbers: Tensor, size: int
) -> Iterator[tuple[Tensor, Batch, Tensor]]:
    (graphs, parts), device = inputs, config.accelerator
    if parts is not None and parts.evaluates_parts:  # in the batches that training evaluated
        every = torch.arange(len(parts.partition))
        with lent(config, config.seed):
            groups = every.split(config.train.batch_size)
            outs = [model(parts.join(some.tolist()).to(device))[0].cpu() for some in groups]
        out = torch.cat(outs)[parts.partition.nodes_of(every.tolist()).argsort()]
        yield out, Batch.from_data_list([Data(num_nodes=len(out))]), numbers
        return
    with closing(Loader(graphs, config)) as loader:
        batches = loader.fetch(numbers.split(size))
        for some in numbers.split(size):
            with lent(config, config.seed):
                out, _ = model((batch := next(batches)).to(device))
            yield out.cpu(), batch.cpu(), some


def ensemble_outputs(
    members: Sequence[EnsembleMember], selection: Selection, encoded_for: RunFolder
) -> Iterator[Outputs]:
    """Yield the mean and the spread of the members' outputs. A single member has no spread.

    The graphs are encoded again for each experiment other than that of the run `encoded_for`.
    """
    inputs, streams = {encoded_for.path.parent: selection.data}, []
    leading = members[0].trained.config
    numbers, size, task = selection.numbers, leading.train.batch_size, Task.of(leading)
    for run, (model, config, schema) in members:
        if (experiment := run.path.parent) not in inputs:
            inputs[experiment] = encode(config, schema, selection.graphs)
        streams.append(network_outputs(model, config, inputs[experiment], numbers, size, task))
    for first, *others in zip(*streams):
        values = torch.stack([first.values, *(other.values for other in others)])
        yield first._replace(values=values.mean(0), spread=values.std(0) if others else None)


def forest_features(
    selection: Selection, level: str, of_fingerprints: bool
) -> Iterator[tuple[Tensor | LinkFeatures, Batch, Tensor]]:
    """Yield the rows that a forest reads, each time with their batch and its graphs' numbers."""
    smiles = getattr(selection.graphs, "smiles", None) or []
    if of_fingerprints and not smiles:
        raise InputError("The forest reads SMILES, which these graphs lack. Name a run instead.")
    for some in selection.numbers.split(GRAPHS_FOR_A_FOREST):
        batch = Batch.from_data_list([selection.data.graphs[number] for number in some.tolist()])
        if of_fingerprints:
            yield fingerprints([smiles[number] for number in some.tolist()]), batch, some
        else:
            yield neighbourhood_features(batch, level), batch, some


def forest_outputs(forest: Forest, selection: Selection, level: str) -> Iterator[Outputs]:
    """Yield a forest's outputs. In a single graph, the rows that are not selected stay 0."""
    for features, *rest in forest_features(selection, level, forest.table.has_fingerprints):
        values, spread = torch.zeros(2, len(features), len(forest.mean))
        for rows in torch.arange(len(features))[selection.rows].split(ROWS_FOR_A_FOREST):
            values[rows], spread[rows] = forest.predict(features[rows])
        yield Outputs(values, spread, *rest)
