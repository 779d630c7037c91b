"""Holding a run to the data and the split that it was trained on."""

from __future__ import annotations

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline import Dataset, SplitRule
from graphgps_ext.pipeline.loading import Masks, describe
from graphgps_ext.pipeline.splitting import apply_split, part_sizes, split_rows
from graphgps_ext.results.checkpoints import Checkpoints
from graphgps_ext.results.data_records import DataRecord, read_data_record
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.stored_runs import stored_config

LEAST_AGREEMENT = 0.8  # of the labels of shared rows, from which two sets have the same task


def new_record(dataset: Dataset, rows: Masks) -> DataRecord:
    parts = {split: mask.numpy() for split, mask in rows.items()}
    return DataRecord(dataset.fingerprint, dataset.unit, parts, dataset.row_digests)


def stored_record(run: RunFolder, dataset: Dataset) -> DataRecord | None:
    """Return what `run` was trained on. None means other data than `dataset`, of unknown rows."""
    return read_data_record(run) or recovered_record(run, dataset)


def recovered_record(run: RunFolder, dataset: Dataset) -> DataRecord | None:
    """Make the record of a run of release 0.1: `dataset` is its data if the sizes agree."""
    rule = SplitRule.of(config := stored_config(run))
    if (config["dataset.task"] == "link_pred") != (dataset.unit == "link"):
        return None
    try:
        rows = split_rows(dataset, rule)
    except InputError:
        if names_other_data(run, dataset):
            return None
        raise
    graphs, masks = apply_split(dataset, rows, rule)
    if len(graphs) == 1 and config["dataset.to_undirected"]:
        graphs = [Data(edge_index=to_undirected(graphs[0].edge_index), x=graphs[0].x)]
    about = Checkpoints(run).about()
    is_same = about is None or about["data"] == f"{describe(graphs)} ({part_sizes(masks)})"
    return new_record(dataset, rows) if is_same else None


def own_rows(record: DataRecord | None, dataset: Dataset) -> Masks | None:
    """Return the recorded parts, if they are parts of `dataset`."""
    if record is None or (record.fingerprint, record.unit) != (dataset.fingerprint, dataset.unit):
        return None
    return {split: torch.from_numpy(mask) for split, mask in record.parts.items()}


def names_other_data(run: RunFolder, dataset: Dataset) -> bool:
    before = run.written_config.dataset
    return (before.format, before.name) != (dataset.format, dataset.name)


def data_change(dataset: Dataset, run: RunFolder) -> str:
    """Say how `dataset`, or the split that comes with it, differs from that of `run`."""
    if (rows := own_rows(stored_record(run, dataset), dataset)) is None:
        return f"the data in {dataset.name} has changed since"
    rule = SplitRule.of(stored_config(run))
    if not rule.is_drawn:
        now = split_rows(dataset, rule)
        if not all(torch.equal(mask, now[split]) for split, mask in rows.items()):
            return f"the split in {rule.file or 'the data'} has changed since"
    return ""


def own_split(run: RunFolder, config: Config, dataset: Dataset, part: str) -> Masks:
    """Return the split that `run` was trained on, or that of other data that the user names."""
    record = stored_record(run, dataset)
    if rows := own_rows(record, dataset):
        return rows
    if part != "all" and (
        not names_other_data(run, dataset) or (record and is_edited(record, dataset))
    ):
        raise InputError(
            f"The data in {config.dataset.name} has changed since {run.title} was "
            f"trained on it, so its {part} part would be other rows. Restore the data, predict "
            "all of it with --split all, or train a new run."
        )
    return split_rows(dataset, SplitRule.of(config))


def shares_labels(record: DataRecord, dataset: Dataset) -> bool:
    """Tell whether shared rows have the same labels, in each class and so not by luck."""
    is_shared, agrees = (
        np.isin(dataset.row_digests[:, k], record.row_digests[:, k]) for k in (0, 1)
    )
    if record.unit != dataset.unit or not is_shared.any():
        return False
    if dataset.labels is None:  # Unrelated graphs share a few links between equal ids.
        return is_mostly_shared(record, dataset)
    is_shared &= dataset.labels.labelled.numpy()
    by_class = pd.Series(agrees[is_shared]).groupby(dataset.labels.classes.numpy()[is_shared])
    return bool(by_class.mean().mean() > LEAST_AGREEMENT)


def is_mostly_shared(record: DataRecord, dataset: Dataset) -> bool:
    now, before = dataset.row_digests[:, 1], record.row_digests[:, 1]
    return max(np.isin(now, before).mean(), np.isin(before, now).mean()) > 0.5


def is_edited(record: DataRecord, dataset: Dataset) -> bool:
    return shares_labels(record, dataset) and is_mostly_shared(record, dataset)


def trained_rows(record: DataRecord, dataset: Dataset) -> Tensor:
    """Return a mask of the rows of `dataset` that a run was trained on, with the same labels."""
    if rows := own_rows(record, dataset):
        return rows["train"]
    is_trained = np.isin(dataset.row_digests[:, 1], record.row_digests[record.parts["train"], 1])
    return torch.from_numpy(is_trained & shares_labels(record, dataset))
