"""Predictions from a finished run or comparison."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from graphgps_ext.datasets.user_files import UserGraphs
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.pipeline import Task, lent, torch_threads
from graphgps_ext.pipeline.networks.heads import Embedder
from graphgps_ext.pipeline.restoring import Selection, TrainedModel, Wanted, select
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.runner.own_data import own_split
from graphgps_ext.runner.prediction.final_model import FinalModel, final_model
from graphgps_ext.runner.prediction.forest import Forest
from graphgps_ext.runner.prediction.outputs import (
    Outputs,
    ensemble_outputs,
    forest_outputs,
    network_outputs,
    restore_members,
)
from graphgps_ext.runner.prediction.table import prediction_rows, write_table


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
    model = final_model(run)
    model = FinalModel(model.runs[:1]) if embeddings else model  # Each run has a space of its own.
    best_checkpoint(model.runs[0])  # It explains a folder that is no run.
    name = what if isinstance(what, str) else what.resolve().stem
    out = out or run / "predictions" / f"{name}{f'-{embeddings}-embeddings' * bool(embeddings)}.csv"
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
    if model.runs[0].path != run:
        print(f"Using {model}.")
    count = write_table(predictions(model, what, overrides, embeddings, nodes), out)
    print(f"Wrote {count:,} {'embeddings' if embeddings else 'predictions'} to {out}")
    return out


def predictions(
    final: FinalModel,
    what: Wanted,
    overrides: Sequence[str] = (),
    embeddings: str | None = None,
    nodes: Path | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the table of predictions or embeddings, a batch at a time."""
    members = restore_members(final.runs, overrides)
    best, trained = members[0]
    _, config, schema = trained
    with torch_threads(config):
        selection = select(trained, what, partial(own_split, best), nodes)
        if getattr(named := selection.graphs, "unreadable", None):
            print(named.notes[0], file=sys.stderr)
        task, rows = Task.of(config), selection.rows
        if embeddings is not None:
            rows = rows if embeddings == task.level else slice(None)  # The mask is of other things.
            task = Task(embeddings, "embedding", "embedding")
            outputs = embedding_outputs(trained, selection, task)
        elif final.forest is not None:
            forest = Forest.regrown(final.forest, config.num_threads)
            outputs = forest_outputs(forest, selection, task.level)
        else:
            outputs = ensemble_outputs(members, selection, encoded_for=best)
        naming = replace(named if isinstance(named, UserGraphs) else UserGraphs([]), schema=schema)
        for output in outputs:
            yield prediction_rows(output, naming, task)[rows]


def embedding_outputs(trained: TrainedModel, selection: Selection, task: Task) -> Iterator[Outputs]:
    (model, config, _), inputs = trained, selection.data
    check_choice("kind of embeddings", task.level, ("node", "graph"))
    if task.level == "graph" and inputs.parts is not None and inputs.parts.evaluates_parts:
        raise InputError("The embedding of a whole graph needs val.sampler full_batch.")
    with lent(config):
        model = Embedder(model, task.level)
    return network_outputs(model, config, inputs, selection.numbers, config.train.batch_size, task)
