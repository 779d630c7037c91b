"""What a config predicts, how that is scored, and labels in one shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.user_files import UserGraphs
from graphgps_ext.datasets.user_files.meaning.labels import check_are_classes
from graphgps_ext.errors import InputError, blaming

MOST_CLASSES = 10_000
LEVELS = {"node": "node", "inductive_node": "node", "inductive_edge": "link"}
LEVELS |= {"graph": "graph", "mlp_graph": "graph"}
HITS = (1, 3, 10)
LINK_METRICS = tuple(
    f"{name}{suffix}"
    for suffix in ("", "_filt", "_filt_self")
    for name in ("mrr", *(f"hits@{k}" for k in HITS))
)
# By kind of task. The first of each is what `metric_best: auto` means.
METRICS = {
    "binary": ("auc", "accuracy", "f1"),
    "multiclass": ("accuracy", "f1"),
    "classification_multilabel": ("ap", "auc", "accuracy"),
    "regression": ("mae", "mse", "rmse", "mcrmse"),
    "link": (*LINK_METRICS, "auc", "accuracy", "f1"),
}


def label_level(config: Config) -> str:
    """Say whether each `node`, `graph` or `link` has a label."""
    return LEVELS.get(config.gnn.head, config.dataset.task)


class Task(NamedTuple):
    level: str
    type: str  # dataset.task_type
    kind: str  # the same, with classification told apart as binary, multiclass or link

    @classmethod
    def of(cls, config: Config) -> Task:
        level, kind = label_level(config), config.dataset.task_type
        if kind == "classification":
            is_ranked = level == "link" and config.dataset.task != "link_pred"
            kind = "link" if is_ranked else "binary" if config.share.dim_out == 2 else "multiclass"
        return cls(level, config.dataset.task_type, kind)

    def rows(self, labels: Tensor, count: int) -> Tensor:
        """Return classes as int64 [count], with -1 for gaps, or else float [count, T] with NaN."""
        if self.type == "classification":
            return labels.reshape(count).nan_to_num(-1).long()
        return labels.reshape(count, -1).float()


def is_known(rows: Tensor) -> Tensor:
    return rows >= 0 if rows.dim() == 1 else ~rows.isnan().all(1)


class LabelSurvey(NamedTuple):
    """The masks are over the nodes of a single graph, or else over the graphs."""

    dim_out: int
    labelled: Tensor
    has_zero: Tensor
    has_one: Tensor
    classes: Tensor  # all 0, unless each has one


def survey_labels(config: Config, graphs: Sequence[Data]) -> LabelSurvey:
    """Check every label, and find out how many outputs they need and which rows have one."""
    widths: list[int] = []
    masks, classes = [], []
    for index in range(len(graphs)):
        with blaming(f"Graph {index}"):
            rows = checked_rows(config, graphs[index])
            if rows.dim() == 1:
                widths.append(int(rows.max()) + 1 if len(rows) else 0)
            elif widths and rows.size(1) != widths[0]:
                raise InputError(
                    f"It has {rows.size(1)} labels, but graph 0 has {widths[0]}. For labels of "
                    "nodes, set dataset.task node."
                )
            else:
                widths.append(rows.size(1))
        first = rows if rows.dim() == 1 else rows[:, 0]
        found = torch.stack([is_known(rows), first == 0, first == 1])
        masks.append(found if len(graphs) == 1 else found.any(1, keepdim=True))
        count = masks[-1].size(1)
        classes.append(rows if rows.shape == (count,) else torch.zeros(count, dtype=torch.long))
    if max(widths) > MOST_CLASSES:
        raise InputError(
            f"The labels need {max(widths):,} outputs, and {MOST_CLASSES:,} is the most. "
            "Classes are numbered from 0."
        )
    labelled, has_zero, has_one = torch.cat(masks, dim=1)
    dim_out = max(*widths, 2 if rows.dim() == 1 else 1)
    return LabelSurvey(dim_out, labelled, has_zero, has_one, torch.cat(classes))


def check_class_numbers(config: Config, graphs: UserGraphs) -> None:
    """Refuse labels in tensors that are taken for classes, and seem to be signs or counts."""
    if (
        config.dataset.task_type == "classification"
        and config.dataset.version > 1
        and "y" in graphs[0]
    ):
        values = torch.cat([graph.y.flatten().float() for graph in graphs]).nan_to_num(-2).unique()
        check_no_signs(values[values != -2].numpy())
        if not config.share.states_task and not graphs.schema.classes:
            check_are_classes(values[values >= 0].numpy(), "y")


def check_no_signs(values: np.ndarray) -> None:
    if {*values.tolist()} == {-1, 1}:
        raise InputError("Classes in y are numbered from 0, and -1 is a missing one. Use 0 and 1.")


def checked_rows(config: Config, graph: Data) -> Tensor:
    level, kind, _ = task = Task.of(config)
    for name in ("edge_label_index", "edge_label") if level == "link" else ("y",):
        if name not in graph:
            raise InputError(
                f"It has no {name}, which holds the labels for gnn.head {config.gnn.head}."
            )
    labels = graph.edge_label if level == "link" else graph.y
    count = graph.edge_label_index.size(1) if level == "link" else graph.num_nodes
    count = 1 if level == "graph" else count
    if (level != "graph" and len(labels) != count) or (
        kind == "classification" and labels.numel() != count
    ):
        raise InputError(
            f"Its labels have the shape {list(labels.shape)}, which does not fit {kind} of {count} "
            f"{level}{'s' * (count != 1)}. Check dataset.task, dataset.task_type and gnn.head."
        )
    rows = task.rows(labels, count)
    if kind == "regression":
        wrong, wanted = rows.isinf(), "finite or missing"
    elif kind == "classification_multilabel":
        wrong, wanted = (rows != 0) & (rows != 1) & ~rows.isnan(), "0, 1 or missing"
    else:
        wrong, wanted = labels.nan_to_num(-1).flatten() != rows, "whole numbers"
    if wrong.any():
        example = labels.flatten()[wrong.flatten()][0]
        raise InputError(f"Labels for {kind} must be {wanted}, unlike its {float(example):g}.")
    return rows
