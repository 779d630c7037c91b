"""Finding and reading the graphs that the keys under `dataset` name."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from torch_geometric.graphgym import register

from graphgps_ext.common.config import Config
from graphgps_ext.datasets import lrgb
from graphgps_ext.datasets.catalogue import identify, load_benchmark
from graphgps_ext.datasets.user_files import Columns, UserGraphs, as_graphs, parse
from graphgps_ext.datasets.user_files.meaning.molecules import with_codes
from graphgps_ext.datasets.user_files.meaning.objects import from_objects
from graphgps_ext.datasets.user_files.parsing.parsed import Parsed
from graphgps_ext.errors import InputError, check_choice, pointing_to_a_host
from graphgps_ext.graphgym.precomputation import skip_precomputation
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.lending import call_with


def read_graphs(config: Config, parsed: Parsed | None = None) -> tuple[Any, dict[str, Any]]:
    """Return the graphs, and the settings that their loader has changed.

    The loaders that others have registered are asked before our own. `parsed` is the content of
    the config's files, if the caller has it.
    """
    data = config.dataset
    where = data.format, data.name, data.dir

    def ask_loaders() -> Any:
        with skip_precomputation():
            answers = (loader(*where) for loader in register.loader_dict.values())
            graphs = next((answer for answer in answers if answer is not None), None)
        if graphs is not None or data.format.lower() == "files":
            return graphs
        with pointing_to_a_host():
            _, name = identify(*where[:2])
            if name == lrgb.SUPERPIXEL_VARIANT and data.slic_compactness != lrgb.COMPACTNESS:
                raise InputError(
                    f"LRGB's superpixels have dataset.slic_compactness {lrgb.COMPACTNESS}."
                )
        return load_benchmark(*where, joins_parts=data.version > 1)

    graphs, after = call_with(config, ask_loaders)
    if graphs is None:
        graphs = as_graphs(parsed or parse_files(config), table_columns(config))
    elif data.preprocess and not isinstance(graphs, UserGraphs):
        graphs = from_objects(graphs, data.name)
        has_codes = data.format.lower() == "ogb" and not graphs[0].x.is_floating_point()
        graphs = with_codes(graphs) if has_codes else graphs
    return graphs, {key: value for key, value in after.items() if config.get(key) != value}


def parse_files(config: Config, columns: Columns | None = None) -> Parsed:
    data = config.dataset
    path, nodes = (Path(data.dir, Path(name).expanduser()) for name in (data.name, data.node_table))
    return parse(path, columns or table_columns(config), nodes if data.node_table else None)


def table_columns(config: Config) -> Columns:
    def names(given: Any) -> list[str]:
        return [str(name).strip().lower() for name in (given if type(given) is list else [given])]

    given: dict[str, Any] = dict(config.dataset.columns)
    label = names(given.pop("label") or "label")
    for role in given.keys() - {"bounds", "node_kinds"}:
        is_list = role in ("ignore", "categorical", "keep")
        given[role] = names(given[role] or []) if is_list else names(given[role])[0]
    check_choice("dataset.columns.bounds", given["bounds"] or "drop", ("value", "drop"))
    check_choice("dataset.columns.node_kinds", given["node_kinds"] or 1, (1, 2))
    return Columns(
        **given,
        label=label,
        has_labels=config.dataset.task != "link_pred",
        reads_split=config.dataset.split_mode == "standard",
        labels_per_graph=label_level(config) == "graph",
        labels_are_classes=config.dataset.task_type == "classification",
        states_task=config.share.states_task,
        screens=config.dataset.version > 1,
        names_classes=bool(config.dataset.preprocess),
    )
