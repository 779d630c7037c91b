"""From a finished run's checkpoint back to its model and its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import Module
from torch_geometric.graphgym.config import cfg

from graphgps_ext.config_files import assign, flatten, merge_overrides
from graphgps_ext.cores import default_threads
from graphgps_ext.datasets.user_files import Schema, UserGraphs, load_user_files
from graphgps_ext.datasets.user_files.meaning.edges import with_pairs
from graphgps_ext.datasets.user_files.parsing import open_table
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.pipeline.configure import check_and_complete, reset_config, select_device
from graphgps_ext.pipeline.extra_columns import as_columns
from graphgps_ext.pipeline.features import check_features, feature_widths
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.loading import (
    Masks,
    Prepared,
    Source,
    load_source,
    prepared,
    settle_direction,
)
from graphgps_ext.pipeline.migration import checkpoint_config
from graphgps_ext.pipeline.preparation import build_model
from graphgps_ext.pipeline.preprocessing import encoded, with_structure
from graphgps_ext.pipeline.settings import Settings, current_settings
from graphgps_ext.pipeline.sources import table_columns
from graphgps_ext.pipeline.splitting import SplitRule, apply_split


class Selection(NamedTuple):
    graphs: Any  # as they were read, with the user's names
    data: Prepared
    chosen: Tensor | None  # a mask of the nodes or pairs of a single graph, or else of the graphs


def restore(checkpoint: dict[str, Any], overrides: Sequence[str]) -> tuple[Module, Settings]:
    """The model is on the CPU, in evaluation mode."""
    reset_config()
    for key, value in checkpoint_config(checkpoint["graphgps_ext"]).items():
        assign(cfg, key, value, "the checkpoint")
    cfg.accelerator = "auto"  # This may be another machine.
    cfg.num_threads = default_threads(cfg.num_threads)
    merge_overrides(cfg, overrides)
    check_and_complete()
    select_device()
    model = build_model()
    try:
        load_weights(model, checkpoint["state_dict"])
    except RuntimeError:
        raise InputError("The checkpoint does not fit the model that the overrides give.") from None
    return model.eval(), current_settings()


def load_weights(model: Module, weights: dict[str, Tensor]) -> None:
    model.load_state_dict({key.removeprefix("model."): value for key, value in weights.items()})


def tolerance_overrides(tol: float) -> list[str]:
    """Of every layer that has a tolerance."""
    reset_config()
    groups = (name for kind in LAYERS.values() for name in kind.options)
    return [
        word for name in groups if "tol" in cfg.gnn[name] for word in (f"gnn.{name}.tol", str(tol))
    ]


def select(
    what: str | Path | UserGraphs,
    schema: Schema,
    find_split: Callable[[Source, str], Masks],
    nodes: Path | None = None,
) -> Selection:
    """Load what is to be predicted.

    Args:
        what: A part of the run's own data, "all" of it, new graphs or their path.
        schema: The run's.
        find_split: Returns the run's split of the data, of which the named part is wanted.
        nodes: The table that goes with an edge list.
    """
    chosen, name = None, what if isinstance(what, Path) else cfg.dataset.name
    if isinstance(what, str):
        graphs = (source := load_source(schema)).graphs
        if what != "all" or source.labels is None:
            rule = SplitRule.of(dict(flatten(cfg)))
            graphs, masks = apply_split(source, find_split(source, what), rule)
            chosen = masks.get(what)
    elif isinstance(what, UserGraphs):
        graphs, name = as_columns(what, schema), "The graphs"
    elif cfg.dataset.task == "link_pred" and what.suffix.lower() not in (".pt", ".pth"):
        graphs = with_pairs(load_source(schema).graphs, open_table(what), table_columns())
    else:
        graphs = as_columns(load_user_files(what, table_columns(), schema, nodes), schema)
    settle_direction(graphs)
    with blaming(name):
        inputs = with_structure(encoded(graphs, schema), schema)
        check_inputs(inputs)
        return Selection(graphs, prepared(inputs), chosen)


def check_inputs(graphs: Any) -> None:
    found, trained = feature_widths(graphs[0]), (cfg.share.dim_in, cfg.share.dim_edge)
    if found[0] != trained[0] or (cfg.dataset.edge_encoder and found[1] != trained[1]):
        raise InputError(
            f"The model was trained on {trained[0]} node and {trained[1]} edge features, but "
            f"these graphs have {found[0]} and {found[1]}."
        )
    if label_level() == "link" and "edge_label_index" not in graphs[0]:
        raise InputError("The graphs need an edge_label_index: the pairs to predict.")
    check_features(UserGraphs(graphs) if isinstance(graphs, list) else graphs)
