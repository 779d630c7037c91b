"""Working out the task from the labels. Where that is a guess, the user is asked for a flag."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_ext.comparison.request import SPLIT_MODES, TASKS, Request
from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.catalogue import ENTRIES
from graphgps_ext.datasets.pyg_classes import find_class
from graphgps_ext.datasets.splits import part_name
from graphgps_ext.datasets.user_files import Columns, open_user_files
from graphgps_ext.datasets.user_files.columns import is_text
from graphgps_ext.datasets.user_files.molecules import MoleculeTable
from graphgps_ext.datasets.user_files.sheet import Sheet, given
from graphgps_ext.datasets.user_files.tables import Tables
from graphgps_ext.errors import InputError, listing, suggestion
from graphgps_ext.pipeline.configure import configure_with
from graphgps_ext.pipeline.sources import data_path, find_graphs, node_table, table_columns

CLASS_NAMES = ("label", "class")
LABEL_NAMES = (*CLASS_NAMES, "y", "target")
FEW_CLASSES = 20
NO_LABELS = (
    "For an edge list, give a table of labels in --nodes, or predict its links with --task link. "
    "For molecules, call their column smiles, or give --set dataset.columns.smiles NAME."
)
HEADS: dict[str, dict[str, Any]] = {
    "graph": {"gnn.head": "mlp_graph", "gnn.layers_post_mp": 2},
    "node": {"gnn.head": "inductive_node", "gnn.layers_post_mp": 1},
    "link": {"gnn.layers_post_mp": 1},
}


class Labels(NamedTuple):
    level: str
    task: str
    names: list[str]


def data_settings(request: Request, cache: str = "") -> dict[str, Any]:
    """The keys that say where the data is, what is predicted, and how it is split."""
    settings = locate(request) | {"dataset.preprocess": True, "dataset.cache_dir": cache}
    named = {"dataset.columns.label": request.labels} if request.labels else {}
    configure_with({"dataset.task": "graph"} | settings | named | request.settings)  # Loaders ask.
    if settings["dataset.format"] == "files":
        opened: Any = open_user_files(data_path(), table_columns(), node_table())
    else:
        opened = find_graphs()
    is_text_table = isinstance(opened, (Tables, MoleculeTable))
    if request.task == "link":
        settings |= {"dataset.task": "link_pred", "dataset.split": [0.8, 0.1, 0.1]} | HEADS["link"]
    else:
        labels = table_labels(opened, request) if is_text_table else graph_labels(opened, request)
        settings |= {
            "dataset.task": labels.level,
            "dataset.task_type": TASKS[labels.task],
            "dataset.split_mode": SPLIT_MODES[request.split or usual_split(opened)],
            "model.loss_fun": "l1" if labels.task == "regression" else "cross_entropy",
        }
        if labels.names:
            settings["dataset.columns.label"] = labels.names
        # GraphGym's task says how a set is split, and its head what has labels.
        if labels.level == "graph" or (settings["dataset.format"] != "files" and len(opened) > 1):
            settings |= {"dataset.task": "graph", "dataset.transductive": False}
        settings |= HEADS[labels.level]
        if labels.task == "multilabel" and isinstance(opened, MoleculeTable):
            settings["metric_best"] = "auc"  # as in MoleculeNet
    if is_text_table and not opened.states_direction:
        settings["dataset.to_undirected"] = not request.directed
    return settings


def locate(request: Request) -> dict[str, Any]:
    path = Path(request.data).expanduser()
    if path.exists():
        path = path.resolve()
        place = {
            "dataset.format": "files",
            "dataset.dir": str(path.parent),
            "dataset.name": path.name,
        }
        if request.nodes is not None:
            place["dataset.node_table"] = os.path.relpath(
                Path(request.nodes).expanduser().resolve(), path.parent
            )
        return place
    named = {name.lower(): (kind, name) for kind, name in ENTRIES}
    kind, _, name = request.data.partition("/")
    if request.data.lower() in named:
        kind, name = named[request.data.lower()]
    elif find_class(kind := f"PyG-{kind.removeprefix('PyG-')}") is None:
        hint = suggestion(request.data, [*map(str, Path().iterdir()), *(n for _, n in ENTRIES)])
        raise InputError(
            f"{path.resolve()} does not exist, and is no name of a data set, such as Cora, "
            f"ogbg-molhiv or TUDataset/MUTAG. {hint if hint.startswith('Did') else ''}".rstrip()
        )
    folder = str(Path("datasets").resolve())
    return {"dataset.format": kind, "dataset.name": name or "none", "dataset.dir": folder}


def usual_split(opened: Any) -> str:
    if isinstance(opened, (Tables, MoleculeTable)):
        name = opened.columns.split
        columns = [sheet[name] for sheet in opened.label_sheets.values() if name in sheet]
        has_own, is_whole = bool(columns), all({*map(part_name, c)} >= {*SPLITS} for c in columns)
    elif (parts := getattr(opened, "split_idxs", None)) is not None:
        has_own, is_whole = True, all(map(len, parts))
    else:
        has_own, is_whole = "test_mask" in opened[0], all(f"{s}_mask" in opened[0] for s in SPLITS)
    if has_own and not is_whole:
        raise InputError(
            "The data's own split lacks one of train, val and test. Complete it, or give --split "
            "random or --split scaffold."
        )
    has_smiles = isinstance(opened, MoleculeTable) or getattr(opened, "smiles", None)
    return "standard" if has_own else "scaffold" if has_smiles else "random"


def table_labels(opened: Tables | MoleculeTable, request: Request) -> Labels:
    sheets = opened.label_sheets
    if request.level is not None:
        if request.level not in sheets:
            raise InputError(f"{request.data} has no table of {request.level}s. Drop --level.")
        sheets = {request.level: sheets[request.level]}
    offered = {level: candidates(sheet, opened.columns, level) for level, sheet in sheets.items()}
    names = [name.strip().lower() for name in request.labels]
    if not names and "dataset.columns.label" in request.settings:
        names = opened.columns.label
    names = list(dict.fromkeys(names)) or usual_labels(opened, offered, request.data)
    levels = [level for level in sheets if {*names} <= {*offered[level]}]
    if len(levels) > 1:
        raise InputError(f"Both nodes and graphs have '{names[0]}'. Give --level node or graph.")
    if not levels:
        known = [name for columns in offered.values() for name in columns]
        if not (absent := [name for name in names if name not in known]):
            raise InputError("--label must name columns of one table.")
        hint = suggestion(absent[0], known) if known else NO_LABELS
        raise InputError(f"{request.data} has no column '{absent[0]}' for --label. {hint}")
    return Labels(levels[0], request.task or column_task(sheets[levels[0]], names), names)


def candidates(sheet: Sheet, columns: Columns, level: str) -> list[str]:
    roles = {columns.id, columns.graph, columns.split, columns.smiles, *columns.ignore}
    names = [name for name in sheet.cells if name not in roles]
    return [name for name in names if level != "node" or name != columns.node_name]


def usual_labels(opened: Any, offered: dict[str, list[str]], data: str) -> list[str]:
    every = list(dict.fromkeys(name for names in offered.values() for name in names))
    if len(named := [name for name in every if name in LABEL_NAMES]) == 1:
        return named
    if isinstance(opened, MoleculeTable):
        sheet = opened.sheet
        numeric = [name for name in every if len(given(sheet[name])) and not is_text(sheet[name])]
        are_flags = all(given(sheet.words(name)).isin(("0", "1")).all() for name in numeric)
        if numeric and (len(numeric) == 1 or are_flags):
            return numeric
    if len(every) == 1:
        return every
    if not every:
        raise InputError(f"{data} has no labels. {NO_LABELS}")
    raise InputError(f"Name what to predict with --label. {data} has: {listing(every, 30)}.")


def column_task(sheet: Sheet, names: list[str]) -> str:
    title = f"'{names[0]}'"
    if len(names) == 1 and is_text(sheet[names[0]]):
        values = given(sheet[names[0]]).str.lower()
        if values.nunique() > max(len(values) / 2, 2):
            raise InputError(f"Most values of {title} occur once. Name other classes with --label.")
        check_varies(values.nunique(), title)
        return "classification"
    numbers = sheet.numbers(names, "Several labels must all be numbers." * (len(names) > 1), True)
    return numeric_task(numbers, title, FEW_CLASSES * (names[0] in CLASS_NAMES), any_two=True)


def graph_labels(graphs: Sequence[Data], request: Request) -> Labels:
    if request.labels:
        raise InputError(f"{request.data} has its labels in y, and no columns. Drop --label.")
    if graphs[0].y is None:
        raise InputError(f"{request.data} has no labels y. For one graph, try --task link.")
    fits_nodes = all(len(graph.y) == graph.num_nodes for graph in graphs)
    level = request.level or ("node" if fits_nodes else "graph")
    rows = [graph.y.reshape(len(graph.y) if level == "node" else 1, -1) for graph in graphs]
    if len({part.size(1) for part in rows}) > 1:
        raise InputError(f"The labels y of {request.data} fit neither its nodes nor its graphs.")
    labels = torch.cat(rows)
    numbers, is_coded = labels.double().numpy(), not labels.is_floating_point()
    if request.task != "regression" and set(np.unique(numbers)) == {-1, 1}:
        raise InputError("Classes in y are numbered from 0, and -1 is a missing one. Use 0 and 1.")
    if numbers.shape[1] == 1 and (is_coded or request.task == "classification"):
        numbers[numbers == -1] = np.nan
    return Labels(level, request.task or numeric_task(numbers, "y", 1000 * is_coded), [])


def numeric_task(numbers: np.ndarray, title: str, most_classes: int, any_two: bool = False) -> str:
    """Whole numbers are classes up to `most_classes`, which their name or type vouches for."""
    values, is_single = np.unique(numbers[~np.isnan(numbers)]), numbers.shape[1] == 1
    check_varies(len(values), title)
    if set(values) == {0, 1}:
        return "classification" if is_single else "multilabel"
    if (values % 1).any():
        return "regression"
    if is_single and len(values) <= max(most_classes, 2 * any_two) and (any_two or values[0] >= 0):
        return "classification"
    if len(values) > FEW_CLASSES and not (is_single and most_classes):
        return "regression"
    raise InputError(
        f"The label {title} has {len(values):,} whole numbers from {values[0]:g} to "
        f"{values[-1]:g}, which may be classes or amounts. Give --task classification or "
        "--task regression."
    )


def check_varies(count: int, title: str) -> None:
    if count < 2:
        raise InputError(f"The label {title} has {count} different values, so nothing to learn.")
