"""The keys that describe the data of a request: where it is, its task, and its split."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from graphgps_ext.comparison.label_choice import choose_labels
from graphgps_ext.comparison.request import SPLIT_MODES, TASKS, Request
from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.catalogue import ENTRIES
from graphgps_ext.datasets.pyg_classes import find_class
from graphgps_ext.datasets.real_networks import real_benchmark
from graphgps_ext.datasets.splits import part_name
from graphgps_ext.datasets.user_files import as_graphs
from graphgps_ext.datasets.user_files.meaning.edges import with_stated_directions
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules, Objects, Tables
from graphgps_ext.errors import InputError, suggestion
from graphgps_ext.pipeline.configure import configure_with
from graphgps_ext.pipeline.sources import find_graphs, parsed_files, table_columns

HEADS: dict[str, dict[str, Any]] = {
    "graph": {"gnn.head": "mlp_graph", "gnn.layers_post_mp": 2},
    "node": {"gnn.head": "inductive_node", "gnn.layers_post_mp": 1},
    "link": {"gnn.layers_post_mp": 1},
}


def data_settings(
    request: Request, cache: str = "", kept: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The keys that say where the data is, what is predicted, and how it is split."""
    settings: dict[str, Any] = locate(request) | {
        "dataset.preprocess": True,
        "dataset.cache_dir": cache,
    }
    settings |= request.column_settings | (kept or {})
    named = {"dataset.columns.label": request.labels} if request.labels else {}
    real = real_benchmark(settings["dataset.format"])
    usual_task = real.task if real else "graph"
    task = {"dataset.task": "link_pred" if request.task == "link" else usual_task}  # Loaders ask.
    configure_with(task | settings | named | request.settings)
    opened: Any = parsed_files() if settings["dataset.format"] == "files" else find_graphs()
    if isinstance(opened, Objects):
        opened = as_graphs(opened, table_columns())
    if request.task == "link":
        settings |= {"dataset.task": "link_pred", "dataset.split": [0.8, 0.1, 0.1]} | HEADS["link"]
    else:
        labels = choose_labels(opened, request, table_columns())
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
        if labels.task == "multilabel" and isinstance(opened, Molecules):
            settings["metric_best"] = "auc"  # as in MoleculeNet
        settings |= real.settings if real else {}
    if (
        isinstance(opened, Tables)
        and not with_stated_directions(opened, table_columns()).states_direction
    ):
        settings["dataset.to_undirected"] = not request.directed
    return settings


def locate(request: Request) -> dict[str, Any]:
    path = Path(request.data).expanduser()
    if path.exists():
        path = path.resolve()
        place = {
            "dataset.format": "Roads" if path.suffix.lower() == ".tntp" else "files",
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
    elif (
        not real_benchmark(kind) and find_class(kind := f"PyG-{kind.removeprefix('PyG-')}") is None
    ):
        hint = suggestion(request.data, [*map(str, Path().iterdir()), *(n for _, n in ENTRIES)])
        raise InputError(
            f"{path.resolve()} does not exist, and is no name of a data set, such as Cora, "
            f"ogbg-molhiv, TUDataset/MUTAG or PowerFlow/case300. "
            f"{hint if hint.startswith('Did') else ''}".rstrip()
        )
    folder = str(Path("datasets").resolve())
    return {"dataset.format": kind, "dataset.name": name or "none", "dataset.dir": folder}


def usual_split(opened: Any) -> str:
    if isinstance(opened, (Tables, Molecules)):
        name = table_columns().split
        columns = [sheet[name] for sheet in opened.label_sheets.values() if name in sheet]
        has_own, is_whole = (
            bool(columns),
            all({*map(part_name, c.values)} >= {*SPLITS} for c in columns),
        )
    elif (parts := getattr(opened, "split_idxs", None)) is not None:
        has_own, is_whole = True, all(map(len, parts))
    else:
        has_own, is_whole = "test_mask" in opened[0], all(f"{s}_mask" in opened[0] for s in SPLITS)
    if has_own and not is_whole:
        raise InputError(
            "The data's own split lacks one of train, val and test. Complete it, or give --split "
            "random or --split scaffold."
        )
    has_smiles = isinstance(opened, Molecules) or getattr(opened, "smiles", None)
    return "standard" if has_own else "scaffold" if has_smiles else "random"
