"""Predictions from a finished run."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.user_files import UserGraphs
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.pipeline import Task, lent, torch_threads
from graphgps_ext.pipeline.model_inputs import ModelInputs
from graphgps_ext.pipeline.networks.heads import Embedder
from graphgps_ext.pipeline.restoring import TrainedModel, Wanted, restore, select
from graphgps_ext.results.checkpoints import State, best_checkpoint
from graphgps_ext.results.comparisons import chosen_run
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.own_data import own_split
from graphgps_ext.runner.prediction.table import prediction_rows, write_table
from graphgps_ext.runner.training.backend_choice import own_choice
from graphgps_ext.runner.training.batches import Loader


def predict(
    run: Path,
    what: str | Path = "test",
    out: Path | None = None,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
    *,
    embeddings: str | None = None,
    nodes: Path | None = None,
) -> Path:
    """Write a finished run's predictions to a CSV file, and return its path.

    `what` is a split of the run's own data, "all" of it, or the path of new graphs. `run` may be a
    comparison, and `embeddings` is "node" or "graph".
    """
    run = chosen_run(run)
    checkpoint = best_checkpoint(folder := RunFolder(run))
    name = what if isinstance(what, str) else what.resolve().stem
    out = out or run / "predictions" / f"{name}{f'-{embeddings}-embeddings' * bool(embeddings)}.csv"
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
    count = write_table(predictions(folder, checkpoint, what, overrides, embeddings, nodes), out)
    print(f"Wrote {count:,} {'embeddings' if embeddings else 'predictions'} to {out}")
    return out


def predictions(
    run: RunFolder,
    checkpoint: State,
    what: Wanted,
    overrides: Sequence[str] = (),
    embeddings: str | None = None,
    nodes: Path | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the table of predictions or embeddings, a batch at a time."""
    model, config, schema = trained = restore_on_device(checkpoint, overrides)
    with torch_threads(config):
        named, inputs, chosen = select(trained, what, partial(own_split, run), nodes)
        if getattr(named, "unreadable", None):
            print(named.notes[0], file=sys.stderr)
        task, is_single = Task.of(config), len(inputs.graphs) == 1
        if embeddings is not None:
            check_choice("kind of embeddings", embeddings, ("node", "graph"))
            if embeddings == "graph" and inputs.parts is not None and inputs.parts.evaluates_parts:
                raise InputError("The embedding of a whole graph needs val.sampler full_batch.")
            if is_single and embeddings != task.level:  # The mask is of other things.
                chosen = None
            with lent(config):
                model = Embedder(model, embeddings)
                task = Task(embeddings, "embedding", "embedding")
        naming = replace(named if isinstance(named, UserGraphs) else UserGraphs([]), schema=schema)
        numbers = torch.arange(len(inputs.graphs))
        numbers = numbers if chosen is None or is_single else numbers[chosen]
        for output in outputs(model, config, inputs, numbers):
            rows = prediction_rows(*output, naming, task)
            yield rows[chosen.numpy()] if is_single and chosen is not None else rows


def restore_on_device(checkpoint: State, overrides: Sequence[str]) -> TrainedModel:
    model, config, _ = trained = restore(checkpoint, overrides)
    own_choice(model, torch.device(config.accelerator, 0))
    model.to(config.accelerator)
    return trained


@torch.no_grad()
def outputs(
    model: Module, config: Config, inputs: ModelInputs, numbers: Tensor
) -> Iterator[tuple[Tensor, Batch, Tensor]]:
    """Yield the output for each batch of these graphs, with the batch and the graphs' numbers."""
    (graphs, parts), device, size = inputs, config.accelerator, config.train.batch_size
    if parts is not None and parts.evaluates_parts:  # in the batches that training evaluated
        every = torch.arange(len(parts.partition))
        with lent(config, config.seed):
            outs = [
                model(parts.join(some.tolist()).to(device))[0].cpu() for some in every.split(size)
            ]
        out = torch.cat(outs)[parts.partition.nodes_of(every.tolist()).argsort()]
        yield out, Batch.from_data_list([Data(num_nodes=len(out))]), numbers
        return
    with closing(Loader(graphs, config)) as loader:
        batches = loader.fetch(numbers.split(size))
        for some in numbers.split(size):
            with lent(config, config.seed):
                out, _ = model((batch := next(batches)).to(device))
            yield out.cpu(), batch.cpu(), some
