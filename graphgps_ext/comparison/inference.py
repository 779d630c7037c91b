"""The keys that describe the data of a request: where it is, its task, and its split."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from graphgps_ext.common.config import Config
from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.comparison.label_choice import choose_labels
from graphgps_ext.comparison.request import SPLIT_MODES, TASKS, Request
from graphgps_ext.datasets.catalogue import ENTRIES
from graphgps_ext.datasets.pyg_classes import find_class
from graphgps_ext.datasets.real_networks import real_benchmark
from graphgps_ext.datasets.splits import part_name
from graphgps_ext.datasets.user_files import as_graphs
from graphgps_ext.datasets.user_files.meaning.edges import with_stated_directions
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules, Objects, Parsed, Tables
from graphgps_ext.errors import InputError, suggestion
from graphgps_ext.pipeline.resolving import read_config
from graphgps_ext.pipeline.sources import parse_files, read_graphs, table_columns

HEADS: dict[str, dict[str, Any]] = {
    "graph": {"gnn.head": "mlp_graph", "gnn.layers_post_mp": 2},
    "node": {"gnn.head": "inductive_node", "gnn.layers_post_mp": 1},
    "link": {"gnn.layers_post_mp": 1},
}


def data_settings(
    request: Request, cache: str = "", kept: dict[str, Any] | None = None
) -> tuple[dict[str, Any], Parsed | None]:
    """Work out the keys that say where the data is, what is predicted, and how it is split.

    They are returned with the content of the files, which had to be parsed for that.
    """
    settings: dict[str, Any] = locate(request) | {
        "dataset.preprocess": True,
        "dataset.cache_dir": cache,
    }
    settings |= request.column_settings | (kept or {})
    named = {"dataset.columns.label": request.labels} if request.labels else {}
    real = real_benchmark(settings["dataset.format"])
    usual_task = real.task if real else "graph"
    task = {"dataset.task": "link_pred" if request.task == "link" else usual_task}  # Loaders ask.
    task["dataset.task_type"] = "classification"
    config = read_config(task | settings | named | request.settings)
    columns, parsed = table_columns(config), parse_request(request, config)
    opened: Any = parsed or read_graphs(config)[0]
    if isinstance(opened, Objects):
        opened = as_graphs(opened, columns)
    if request.task == "link":
        settings |= {"dataset.task": "link_pred", "dataset.split": [0.8, 0.1, 0.1]} | HEADS["link"]
    else:
        labels = choose_labels(opened, request, columns)
        settings |= {
            "dataset.task": labels.level,
            "dataset.task_type": TASKS[labels.task],
            "dataset.split_mode": SPLIT_MODES[request.split or usual_split(opened, columns.split)],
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
    if isinstance(opened, Tables) and not with_stated_directions(opened, columns).states_direction:
        settings["dataset.to_undirected"] = not request.directed
    return settings, parsed


def parse_request(request: Request, config: Config) -> Parsed | None:
    """Parse the request's files or objects. Return None if it names a data set."""
    if request.given is not None:
        nodes = Path(request.nodes).expanduser() if request.nodes else None
        return request.given.parse(table_columns(config), nodes)
    return parse_files(config) if config.dataset.format == "files" else None


def locate(request: Request) -> dict[str, Any]:
    """Return the keys that say where the data is."""
    path = Path(request.data).expanduser()
    if request.given or path.exists():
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


def usual_split(opened: Any, name: str) -> str:
    """Choose a kind of split. `name` is that of the column with the data's own."""
    if isinstance(opened, (Tables, Molecules)):
        columns = [sheet[name] for sheet in opened.label_sheets.values() if name in sheet]
        has_own = bool(columns)
        is_whole = all({*map(part_name, c.values)} >= {*SPLITS} for c in columns)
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
