"""Scoring predictions on the validation and test rows of a comparison's split."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_ext.common.config import Config
from graphgps_ext.pipeline import RunData, Task, lent
from graphgps_ext.pipeline.labels import is_known
from graphgps_ext.pipeline.losses import batch_loss
from graphgps_ext.pipeline.restoring import Selection
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.prediction.outputs import Outputs, ensemble_outputs, restore_members
from graphgps_ext.runner.training.metrics import Tally

BLOCKS = 10  # of the jackknife


class ScoredRows:
    """The labelled rows of one part of a run's split.

    Attributes:
        labels: Classes as [rows], or other labels as [rows, outputs].
        owners: For each row a number, which the nodes of one graph in a set share.
    """

    def __init__(self, data: RunData, split: str) -> None:
        self.config, self.task = data.config, Task.of(data.config)
        self.selection = Selection(data.graphs, data.inputs(), data.masks[split])
        graphs = [data.graphs[number] for number in self.selection.numbers.tolist()]
        found = [graph.edge_label if self.task.level == "link" else graph.y for graph in graphs]
        rows = [self.task.rows(y, 1 if self.task.level == "graph" else len(y)) for y in found]
        labels = torch.cat(rows)[self.selection.rows]
        self.known = is_known(labels)
        self.labels = labels[self.known]
        counts = torch.tensor([len(part) for part in rows])
        owners = torch.arange(len(labels)) if len(rows) == 1 else torch.repeat_interleave(counts)
        self.owners = owners[self.known]

    def take(self, rows: Iterable[Tensor]) -> Tensor:
        """Keep this part's rows of what was computed for its graphs."""
        return torch.cat([*rows])[self.selection.rows][self.known]

    def predicted(self, outputs: Iterable[Outputs]) -> Predicted:
        every = list(outputs)
        spreads = [output.spread for output in every if output.spread is not None]
        values = self.take(output.values for output in every)
        return Predicted(self, values, self.take(spreads) if spreads else None)

    def predicted_by(
        self, runs: Sequence[RunFolder], encoded_for: RunFolder | None = None
    ) -> Predicted:
        """Average runs that have this part's split. By default it has the first one's encoding."""
        members = restore_members(runs)
        return self.predicted(ensemble_outputs(members, self.selection, encoded_for or runs[0]))


class Predicted(NamedTuple):
    part: ScoredRows
    values: Tensor
    spread: Tensor | None = None

    @property
    def score(self) -> float:
        return score_of(self.part.config, self.values, self.part.labels)

    def without_block(self, block: int) -> float:
        kept = self.part.owners % BLOCKS != block
        return score_of(self.part.config, self.values[kept], self.part.labels[kept])


def luck_of_rows(first: Predicted, second: Predicted) -> float:
    """Estimate the standard error that the choice of test rows gives a difference of two scores."""
    gains = [first.without_block(block) - second.without_block(block) for block in range(BLOCKS)]
    return math.sqrt((BLOCKS - 1) * np.nanvar(gains))


def score_of(config: Config, values: Tensor, labels: Tensor) -> float:
    """Score probabilities or amounts as a run scores its outputs. An undefined score is NaN."""
    kind, out = Task.of(config).kind, values
    if not len(labels):
        return math.nan
    if kind == "classification_multilabel":
        out = values.logit(1e-7)
    elif kind != "regression":
        out = values.clamp(min=1e-30).log()
        out = out[:, 1] - out[:, 0] if kind == "binary" else out
    if config.metric_best == "loss":
        with lent(config):
            return float(batch_loss(config, out, labels))
    (tally := Tally(kind)).add_outputs(out, labels)
    return tally.scores().get(config.metric_best, math.nan)
