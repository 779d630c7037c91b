"""A model's outputs as the rows of a CSV file. `docs/data.md` describes the columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from pandas.api.types import is_numeric_dtype

from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.machine.files import drafting, writing
from graphgps_ext.pipeline import Task
from graphgps_ext.results.safe_csv import as_text
from graphgps_ext.runner.prediction.outputs import Outputs


def prediction_rows(outputs: Outputs, naming: UserGraphs, task: Task) -> pd.DataFrame:
    """Tabulate a batch's outputs. `naming` has the names of the graphs, nodes and labels."""
    batch, numbers = outputs.batch, outputs.numbers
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
            columns[name] = [naming.node_ids[graph][node] for graph, node in pairs]
    if naming.smiles is not None:
        columns["smiles"] = named(graphs, naming.smiles)
    values = pd.DataFrame(value_columns(outputs, naming.schema, task.type))
    if naming.unreadable:
        if "prediction" in values:  # A gap would turn whole numbers into fractions.
            values["prediction"] = values["prediction"].astype(object)
        values.loc[pd.Series(graphs).isin(naming.unreadable)] = None
    return pd.concat([pd.DataFrame(columns), values], axis=1)


def value_columns(outputs: Outputs, schema: Schema, kind: str) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    prefix, names = "prediction" if kind == "regression" else "probability", schema.labels
    if kind == "embedding":
        prefix, names = kind, None
    elif kind == "classification":
        names = schema.classes
        columns["prediction"] = named(outputs.values.argmax(1).tolist(), names)
    for start, table in (prefix, outputs.values), ("std", outputs.spread):
        if table is not None:
            pairs = zip(names or range(table.size(1)), table.T.numpy())
            columns |= {f"{start}_{name}": values for name, values in pairs}
    return columns


def named(numbers: list[int], names: Sequence[str] | None) -> list[Any]:
    return numbers if names is None else [names[number] for number in numbers]


def write_table(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """Write a CSV file, which appears only when it is whole, and return its number of rows."""
    count = 0
    with (
        writing(path, "Choose another --out."),
        drafting(path) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        for index, part in enumerate(parts):
            for name in {"graph", "node", "source", "target", "smiles", "prediction"} & {*part}:
                if not is_numeric_dtype(part[name]):
                    part[name] = [as_text(c) if isinstance(c, str) else c for c in part[name]]
            part.to_csv(file, header=index == 0, index=False, float_format="%.7g")
            count += len(part)
    return count
