"""A model's outputs as the rows of a CSV file. `docs/data.md` describes the columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Batch

from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.files import drafting, writing
from graphgps_ext.pipeline.labels import Task
from graphgps_ext.results.safe_csv import as_text


class Naming(NamedTuple):
    """The user's own names. Without them, things are numbered from 0."""

    graph_ids: Sequence[str] | None
    node_ids: Sequence[Sequence[str]] | None
    schema: Schema


def prediction_rows(
    out: Tensor, batch: Batch, numbers: Tensor, naming: Naming, task: Task
) -> pd.DataFrame:
    """`numbers` says which of the set's graphs are in the batch."""
    nodes = {"node": {"node": torch.arange(batch.num_nodes)}, "graph": {}}.get(task.level)
    if nodes is None:
        nodes = dict(zip(("source", "target"), batch.edge_label_index))
    owner = batch.batch[next(iter(nodes.values()))] if nodes else torch.arange(len(numbers))
    graphs = numbers[owner].tolist()

    columns = {"graph": named(graphs, naming.graph_ids)}
    for name, indices in nodes.items():
        columns[name] = (indices - batch.ptr[owner]).tolist()
        if naming.node_ids is not None:
            pairs = zip(graphs, columns[name])
            columns[name] = [as_text(naming.node_ids[graph][node]) for graph, node in pairs]
    return pd.DataFrame(
        columns | outputs(out if out.dim() > 1 else out[:, None], naming.schema, task.type)
    )


def outputs(out: Tensor, schema: Schema, kind: str) -> dict[str, Any]:
    columns = {}
    prefix, names = "prediction" if kind == "regression" else "probability", schema.labels
    if kind == "classification":
        out = (out if out.size(1) > 1 else torch.cat([0 * out, out], dim=1)).softmax(1)
        names = schema.classes
        columns["prediction"] = named(out.argmax(1).tolist(), names)
    elif kind == "classification_multilabel":
        out = out.sigmoid()
    pairs = zip(names or range(out.size(1)), out.T.numpy())
    return columns | {f"{prefix}_{name}": values for name, values in pairs}


def named(numbers: list[int], names: Sequence[str] | None) -> list[Any]:
    return numbers if names is None else [as_text(names[number]) for number in numbers]


def write_table(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """Returns the number of rows. The file appears only when it is whole."""
    count = 0
    with (
        writing(path, "Choose another --out."),
        drafting(path) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        for index, part in enumerate(parts):
            part.to_csv(file, header=index == 0, index=False, float_format="%.7g")
            count += len(part)
    return count
