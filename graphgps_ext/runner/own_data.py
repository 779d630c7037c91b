"""Holding a run to the data and the split that it was trained on."""

from __future__ import annotations

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_ext.config_files import flatten
from graphgps_ext.conventions import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.configure import current_config
from graphgps_ext.pipeline.loading import Masks, Source, describe
from graphgps_ext.pipeline.migration import VERSION_1_DEFAULTS
from graphgps_ext.pipeline.preparation import Split
from graphgps_ext.pipeline.splitting import SplitRule, apply_split, part_sizes, split_rows
from graphgps_ext.results.checkpoints import Checkpoints
from graphgps_ext.results.data_records import DataRecord, read_data_record
from graphgps_ext.results.folders import RunFolder

OTHER_DATA = DataRecord("", {split: np.zeros(0, bool) for split in SPLITS}, np.zeros(0, np.int64))


def new_record(source: Source, rows: Masks) -> DataRecord:
    parts = {split: mask.numpy() for split, mask in rows.items()}
    return DataRecord(source.fingerprint, parts, source.row_digests)


def stored_record(run: RunFolder, source: Source) -> DataRecord:
    return read_data_record(run) or recovered_record(run, source)


def recovered_record(run: RunFolder, source: Source) -> DataRecord:
    """Make the record of a run that has none: `source` is its data if the name and sizes agree."""
    if names_other_data(run):
        return OTHER_DATA
    rule = SplitRule.of(config := VERSION_1_DEFAULTS | run.config)
    rows = split_rows(source, rule)
    graphs, masks = apply_split(source, rows, rule)
    if len(graphs) == 1 and config["dataset.to_undirected"]:
        graphs = [Data(edge_index=to_undirected(graphs[0].edge_index), x=graphs[0].x)]
    about = Checkpoints(run).about()
    is_same = about is None or about["data"] == f"{describe(graphs)} ({part_sizes(masks)})"
    return new_record(source, rows) if is_same else OTHER_DATA


def names_other_data(run: RunFolder) -> bool:
    before, now = run.config, current_config().dataset
    return (before["dataset.format"], before["dataset.name"]) != (now.format, now.name)


def rows_of(record: DataRecord) -> Masks:
    return {split: torch.from_numpy(mask) for split, mask in record.parts.items()}


def data_change(source: Source, run: RunFolder) -> str:
    """Say how `source`, or the split that it comes with, differs from what `run` was trained on."""
    record = stored_record(run, source)
    if record.fingerprint != source.fingerprint:
        return f"the data in {current_config().dataset.name} has changed since"
    rule = SplitRule.of(VERSION_1_DEFAULTS | run.config)
    if not rule.is_drawn:
        now = split_rows(source, rule)
        if not all(torch.equal(mask, now[split]) for split, mask in rows_of(record).items()):
            return f"the split in {rule.file or 'the data'} has changed since"
    return ""


def own_split(run: RunFolder, source: Source, part: str) -> Masks:
    """Return the split that `run` was trained on, or that of other data that the user names."""
    record = stored_record(run, source)
    if record.fingerprint == source.fingerprint:
        return rows_of(record)
    if part != "all" and (not names_other_data(run) or is_edited(record, source)):
        raise InputError(
            f"The data in {current_config().dataset.name} has changed since {run.title} was "
            f"trained on it, so its {part} part would be other rows. Restore the data, predict "
            "all of it with --split all, or train a new run."
        )
    return split_rows(source, SplitRule.of(dict(flatten(current_config()))))


def is_edited(record: DataRecord, source: Source) -> bool:
    """Tell whether one of the two is mostly rows of the other, labels included."""
    now, before = source.row_digests, record.row_digests
    return len(before) > 0 and max(np.isin(now, before).mean(), np.isin(before, now).mean()) > 0.5


def fine_tuning_split(pretrained: RunFolder, source: Source, rule: SplitRule) -> Split:
    """Choose a split that holds out nothing on which the pretrained run was trained."""
    record = stored_record(pretrained, source)
    is_same = record.fingerprint == source.fingerprint
    if is_same and rule.is_drawn:
        return Split(rows_of(record), [f"The split is that of the pretrained {pretrained.title}."])
    rows, trained = split_rows(source, rule), record.parts["train"]
    was_seen = trained if is_same else np.isin(source.row_digests, record.row_digests[trained])
    leaked = torch.from_numpy(was_seen) & (rows["val"] | rows["test"])
    if not leaked.any():
        return Split(rows)
    overlap = f"{pretrained.title} was trained on {int(leaked.sum()):,} held-out rows"
    moved = {
        split: mask | leaked if split == "train" else mask & ~leaked for split, mask in rows.items()
    }
    if rule.is_drawn and all(mask.any() for mask in moved.values()):
        return Split(moved, [f"{overlap}, which move into the training part."])
    if is_same or is_edited(record, source):
        raise InputError(
            f"{overlap}, so the scores would be too good. Give both runs the same data and split, "
            "or leave those rows out of validation and test."
        )
    return Split(rows, [f"{overlap}."])  # Unrelated benchmarks may share a few graphs.
