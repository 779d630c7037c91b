"""Predictions from a finished run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.parts import Parts
from graphgps_ext.pipeline.restoring import Selection, restore, select
from graphgps_ext.pipeline.settings import Settings
from graphgps_ext.results.checkpoints import State, best_checkpoint
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.prediction.table import Naming, prediction_rows, write_table
from graphgps_ext.runner.training.backend_choice import own_choice
from graphgps_ext.runner.training.batches import Loader


def predict(
    run: Path,
    what: str | Path = "test",
    out: Path | None = None,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> Path:
    """`what` is a split of the run's own data, "all" of it, or the path of new graphs."""
    checkpoint = best_checkpoint(RunFolder(run))
    out = (
        out or run / "predictions" / f"{what if isinstance(what, str) else what.resolve().stem}.csv"
    )
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
    model, settings = restore_on_device(checkpoint, overrides)
    schema = Schema(**checkpoint["graphgps_ext"]["schema"])
    count = write_table(tables(model, settings, select(what, schema), schema), out)
    print(f"Wrote {count:,} predictions to {out}")
    return out


def restore_on_device(checkpoint: State, overrides: Sequence[str]) -> tuple[Module, Settings]:
    model, settings = restore(checkpoint, overrides)
    own_choice(model, torch.device(settings.hardware.accelerator, 0))
    return model.to(settings.hardware.accelerator), settings


@torch.no_grad()
def tables(
    model: Module, settings: Settings, selection: Selection, schema: Schema
) -> Iterator[pd.DataFrame]:
    named, (graphs, parts), chosen = selection
    naming = Naming(getattr(named, "graph_ids", None), getattr(named, "node_ids", None), schema)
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
