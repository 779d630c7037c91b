"""Holding a run to the data and the split that it was trained on."""

from __future__ import annotations

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_ext.config_files import flatten
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.configure import current_config
from graphgps_ext.pipeline.loading import Masks, Source, describe
from graphgps_ext.pipeline.migration import VERSION_1_DEFAULTS
from graphgps_ext.pipeline.splitting import SplitRule, apply_split, part_sizes, split_rows
from graphgps_ext.results.checkpoints import Checkpoints
from graphgps_ext.results.data_records import DataRecord, read_data_record
from graphgps_ext.results.folders import RunFolder

LEAST_AGREEMENT = 0.8  # of the labels of shared rows, from which two sets have the same task


def new_record(source: Source, rows: Masks) -> DataRecord:
    parts = {split: mask.numpy() for split, mask in rows.items()}
    return DataRecord(source.fingerprint, source.unit, parts, source.row_digests)


def stored_rule(run: RunFolder) -> SplitRule:
    return SplitRule.of(VERSION_1_DEFAULTS | run.config)


def stored_record(run: RunFolder, source: Source) -> DataRecord | None:
    """Return what `run` was trained on. None means other data than `source`, of unknown rows."""
    return read_data_record(run) or recovered_record(run, source)


def recovered_record(run: RunFolder, source: Source) -> DataRecord | None:
    """Make the record of a run of release 0.1: `source` is its data if the sizes agree."""
    rule = SplitRule.of(config := VERSION_1_DEFAULTS | run.config)
    if (config["dataset.task"] == "link_pred") != (source.unit == "link"):
        return None
    try:
        rows = split_rows(source, rule)
    except InputError:
        if names_other_data(run):
            return None
        raise
    graphs, masks = apply_split(source, rows, rule)
    if len(graphs) == 1 and config["dataset.to_undirected"]:
        graphs = [Data(edge_index=to_undirected(graphs[0].edge_index), x=graphs[0].x)]
    about = Checkpoints(run).about()
    is_same = about is None or about["data"] == f"{describe(graphs)} ({part_sizes(masks)})"
    return new_record(source, rows) if is_same else None


def own_rows(record: DataRecord | None, source: Source) -> Masks | None:
    """Return the recorded parts, if they are parts of `source`."""
    if record is None or (record.fingerprint, record.unit) != (source.fingerprint, source.unit):
        return None
    return {split: torch.from_numpy(mask) for split, mask in record.parts.items()}


def names_other_data(run: RunFolder) -> bool:
    before, now = run.config, current_config().dataset
    return (before["dataset.format"], before["dataset.name"]) != (now.format, now.name)


def data_change(source: Source, run: RunFolder) -> str:
    """Say how `source`, or the split that it comes with, differs from what `run` was trained on."""
    if (rows := own_rows(stored_record(run, source), source)) is None:
        return f"the data in {current_config().dataset.name} has changed since"
    rule = stored_rule(run)
    if not rule.is_drawn:
        now = split_rows(source, rule)
        if not all(torch.equal(mask, now[split]) for split, mask in rows.items()):
            return f"the split in {rule.file or 'the data'} has changed since"
    return ""


def own_split(run: RunFolder, source: Source, part: str) -> Masks:
    """Return the split that `run` was trained on, or that of other data that the user names."""
    record = stored_record(run, source)
    if rows := own_rows(record, source):
        return rows
    if part != "all" and (not names_other_data(run) or (record and is_edited(record, source))):
        raise InputError(
            f"The data in {current_config().dataset.name} has changed since {run.title} was "
            f"trained on it, so its {part} part would be other rows. Restore the data, predict "
            "all of it with --split all, or train a new run."
        )
    return split_rows(source, SplitRule.of(dict(flatten(current_config()))))


def shares_labels(record: DataRecord, source: Source) -> bool:
    """Tell whether shared rows have the same labels, in each class and so not by luck."""
    is_shared, agrees = (
        np.isin(source.row_digests[:, k], record.row_digests[:, k]) for k in (0, 1)
    )
    if record.unit != source.unit or not is_shared.any():
        return False
    if source.labels is None:  # Unrelated graphs share a few links between equal ids.
        return is_mostly_shared(record, source)
    is_shared &= source.labels.labelled.numpy()
    by_class = pd.Series(agrees[is_shared]).groupby(source.labels.classes.numpy()[is_shared])
    return bool(by_class.mean().mean() > LEAST_AGREEMENT)


def is_mostly_shared(record: DataRecord, source: Source) -> bool:
    now, before = source.row_digests[:, 1], record.row_digests[:, 1]
    return max(np.isin(now, before).mean(), np.isin(before, now).mean()) > 0.5


def is_edited(record: DataRecord, source: Source) -> bool:
    return shares_labels(record, source) and is_mostly_shared(record, source)


def trained_rows(record: DataRecord, source: Source) -> Tensor:
    """Return a mask of the rows of `source` that a run was trained on, with the same labels."""
    if rows := own_rows(record, source):
        return rows["train"]
    is_trained = np.isin(source.row_digests[:, 1], record.row_digests[record.parts["train"], 1])
    return torch.from_numpy(is_trained & shares_labels(record, source))
