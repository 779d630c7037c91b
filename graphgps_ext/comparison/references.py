"""The rows that show what can be had without a graph network: a constant, and a random forest."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from graphgps_ext.comparison.held_out import Predicted, ScoredRows
from graphgps_ext.machine.cores import allowed_threads
from graphgps_ext.pipeline import RunData
from graphgps_ext.runner.prediction.forest import Forest, TrainingTable
from graphgps_ext.runner.prediction.outputs import forest_features, forest_outputs

MOST_ROWS, MOST_CELLS = 50_000, 50_000_000  # of the table from which the forest grows


class Reference(NamedTuple):
    val: float
    test: Predicted
    seconds: float


def references(
    data: RunData, forest: Forest | None, seconds: float
) -> tuple[dict[str, Reference], Forest]:
    """Score both on a run's split. Unless it is given, the forest may grow for `seconds`."""
    clock = time.monotonic()
    train, val, test = (ScoredRows(data, split) for split in ("train", "val", "test"))
    targets = train.labels
    if train.task.type == "classification":
        targets = one_hot(targets, data.config.share.dim_out).float()
    usual = targets.nanmedian(0).values if data.config.metric_best == "mae" else targets.nanmean(0)
    grown = forest or Forest(training_table(train, targets), allowed_threads(), seconds=seconds)

    def by_constant(part: ScoredRows) -> Predicted:
        return Predicted(part, usual.nan_to_num().expand(len(part.labels), -1))

    def by_forest(part: ScoredRows) -> Predicted:
        return part.predicted(forest_outputs(grown, part.selection, part.task.level))

    return {
        "constant": Reference(by_constant(val).score, by_constant(test), 0),
        "forest": Reference(by_forest(val).score, by_forest(test), time.monotonic() - clock),
    }, grown


def training_table(train: ScoredRows, targets: Tensor) -> TrainingTable:
    selection, level = train.selection, train.task.level
    has_smiles = level == "graph" and bool(getattr(selection.graphs, "smiles", None))
    tables: list[Any] = [table for table, *_ in forest_features(selection, level, has_smiles)]
    features = tables[0] if len(tables) == 1 else torch.cat(tables)
    rows = train.take([torch.arange(len(features))])
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))
    kept = order[: min(MOST_ROWS, MOST_CELLS // features[rows[:1]].size(1))]
    has_classes = train.task.type != "regression"
    return TrainingTable(
        features[rows[kept]].numpy(), targets[kept].numpy(), has_classes, has_smiles
    )
