"""Finding and reading the graphs that `cfg.dataset` names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgps_ext.datasets import lrgb
from graphgps_ext.datasets.catalogue import identify, load_benchmark
from graphgps_ext.datasets.user_files import Columns, UserGraphs, as_graphs, parse
from graphgps_ext.datasets.user_files.meaning.molecules import with_codes
from graphgps_ext.datasets.user_files.meaning.objects import from_objects
from graphgps_ext.datasets.user_files.parsing.parsed import Parsed
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.graphgym.precomputation import standing_aside
from graphgps_ext.pipeline.host_hints import pointing_to_a_host
from graphgps_ext.pipeline.labels import label_level

T = TypeVar("T")
_memory: ContextVar[dict[str, Any] | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(memory: dict[str, Any]) -> Iterator[None]:
    """For configs that differ only in their networks: they share one reading of the data."""
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


def remembered(name: str, compute: Callable[[], T]) -> T:
    if (memory := _memory.get()) is None:
        return compute()
    if name not in memory:
        memory[name] = compute()
    return memory[name]


def find_graphs() -> Any:
    """Ask the loaders that others have registered, and then our own."""
    where = cfg.dataset.format, cfg.dataset.name, cfg.dataset.dir
    with standing_aside():
        answers = (loader(*where) for loader in register.loader_dict.values())
        graphs = next((answer for answer in answers if answer is not None), None)
    if graphs is None and cfg.dataset.format.lower() == "files":
        graphs = as_graphs(parsed_files(), table_columns())
        (_memory.get() or {}).pop("parsed", None)  # The graphs are remembered in its place.
        return graphs
    if graphs is None:
        with pointing_to_a_host():
            _, name = identify(*where[:2])
            if name == lrgb.SUPERPIXEL_VARIANT and cfg.dataset.slic_compactness != lrgb.COMPACTNESS:
                raise InputError(
                    f"LRGB's superpixels have dataset.slic_compactness {lrgb.COMPACTNESS}."
                )
        graphs = load_benchmark(*where, joins_parts=cfg.dataset.version > 1)
    if isinstance(graphs, UserGraphs) or not cfg.dataset.preprocess:
        return graphs
    graphs = from_objects(graphs, cfg.dataset.name)
    has_codes = cfg.dataset.format.lower() == "ogb" and not graphs[0].x.is_floating_point()
    return with_codes(graphs) if has_codes else graphs


def parsed_files() -> Parsed:
    return remembered("parsed", lambda: parse(data_path(), table_columns(), node_table()))


def data_path() -> Path:
    return Path(cfg.dataset.dir, Path(cfg.dataset.name).expanduser())


def node_table() -> Path | None:
    name = cfg.dataset.node_table
    return Path(cfg.dataset.dir, Path(name).expanduser()) if name else None


def table_columns() -> Columns:
    def names(given: Any) -> list[str]:
        return [str(name).strip().lower() for name in (given if type(given) is list else [given])]

    given: dict[str, Any] = dict(cfg.dataset.columns)
    label = names(given.pop("label") or "label")
    for role in given.keys() - {"bounds", "node_kinds"}:
        is_list = role in ("ignore", "categorical", "keep")
        given[role] = names(given[role] or []) if is_list else names(given[role])[0]
    check_choice("dataset.columns.bounds", given["bounds"] or "drop", ("value", "drop"))
    check_choice("dataset.columns.node_kinds", given["node_kinds"] or 1, (1, 2))
    return Columns(
        **given,
        label=label,
        has_labels=cfg.dataset.task != "link_pred",
        reads_split=cfg.dataset.split_mode == "standard",
        labels_per_graph=label_level() == "graph",
        labels_are_classes=cfg.dataset.task_type == "classification",
        states_task=cfg.share.states_task,
        screens=cfg.dataset.version > 1,
        names_classes=bool(cfg.dataset.preprocess),
    )
