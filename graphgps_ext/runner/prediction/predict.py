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

from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.pipeline.labels import Task
from graphgps_ext.pipeline.networks.heads import Embedder
from graphgps_ext.pipeline.parts import Parts
from graphgps_ext.pipeline.restoring import Selection, restore, select
from graphgps_ext.pipeline.settings import Settings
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
    """`what` is a split of the run's own data, "all" of it, or the path of new graphs.

    `run` may be a comparison, and `embeddings` is "node" or "graph".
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
    what: str | Path | UserGraphs,
    overrides: Sequence[str] = (),
    embeddings: str | None = None,
    nodes: Path | None = None,
) -> Iterator[pd.DataFrame]:
    model, settings = restore_on_device(checkpoint, overrides)
    schema = Schema(**checkpoint["graphgps_ext"]["schema"])
    selection = select(what, schema, partial(own_split, run), nodes)
    if getattr(selection.graphs, "unreadable", None):
        print(selection.graphs.notes[0], file=sys.stderr)
    if embeddings is not None:
        check_choice("kind of embeddings", embeddings, ("node", "graph"))
        graphs, parts = selection.data
        if embeddings == "graph" and parts is not None and parts.evaluates_parts:
            raise InputError("The embedding of a whole graph needs val.sampler full_batch.")
        if len(graphs) == 1 and embeddings != settings.task.level:  # The mask is of other things.
            selection = selection._replace(chosen=None)
        model = Embedder(model, embeddings)
        settings = replace(settings, task=Task(embeddings, "embedding", "embedding"))
    return tables(model, settings, selection, schema)


def restore_on_device(checkpoint: State, overrides: Sequence[str]) -> tuple[Module, Settings]:
    model, settings = restore(checkpoint, overrides)
    own_choice(model, torch.device(settings.hardware.accelerator, 0))
    return model.to(settings.hardware.accelerator), settings


@torch.no_grad()
def tables(
    model: Module, settings: Settings, selection: Selection, schema: Schema
) -> Iterator[pd.DataFrame]:
    named, (graphs, parts), chosen = selection
    naming = replace(named if isinstance(named, UserGraphs) else UserGraphs([]), schema=schema)
    if parts is not None and parts.evaluates_parts:
        out = output_by_parts(model, settings, parts)
        whole = Batch.from_data_list([Data(num_nodes=len(out))])
        rows = prediction_rows(out, whole, torch.tensor([0]), naming, settings.task)
        yield rows if chosen is None else rows[chosen.numpy()]
        return
    takes_all = chosen is None or len(graphs) == 1
    numbers = torch.arange(len(graphs))[slice(None) if takes_all else chosen]
    batches = numbers.split(settings.batch_size)
    with closing(Loader(graphs, settings.hardware)) as loader:
        for batch, graph_numbers in zip(loader.fetch(batches), batches):
            out, _ = model(batch.to(settings.hardware.accelerator))
            rows = prediction_rows(out.cpu(), batch.cpu(), graph_numbers, naming, settings.task)
            yield rows if chosen is None or len(graphs) > 1 else rows[chosen.numpy()]


def output_by_parts(model: Module, settings: Settings, parts: Parts) -> Tensor:
    """From the batches that training evaluated, in the order of the graph's nodes."""
    numbers, device = torch.arange(len(parts.partition)), settings.hardware.accelerator
    batches = (parts.join(batch.tolist()) for batch in numbers.split(settings.batch_size))
    out = torch.cat([model(batch.to(device))[0].cpu() for batch in batches])
    return out[parts.partition.nodes_of(numbers.tolist()).argsort()]
