"""From a finished run's checkpoint back to its model, and to data for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Union

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import pairs
from graphgps_ext.datasets.user_files import Schema, UserGraphs, as_graphs, parse
from graphgps_ext.datasets.user_files.given import GivenData
from graphgps_ext.datasets.user_files.meaning.edges import with_pairs
from graphgps_ext.datasets.user_files.parsing import open_table
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.machine.cores import default_threads
from graphgps_ext.pipeline.building import build, load_weights
from graphgps_ext.pipeline.extra_columns import as_columns
from graphgps_ext.pipeline.features import check_features, feature_widths
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.lending import default_settings
from graphgps_ext.pipeline.loading import Dataset, Masks, load
from graphgps_ext.pipeline.migration import checkpoint_config
from graphgps_ext.pipeline.model_inputs import ModelInputs, model_inputs, with_direction
from graphgps_ext.pipeline.preprocessing import encoded, with_structure
from graphgps_ext.pipeline.resolving import completed, with_device
from graphgps_ext.pipeline.sources import table_columns
from graphgps_ext.pipeline.splitting import SplitRule, apply_split

# A part of the run's own data, "all" of it, or new graphs.
Wanted = Union[str, Path, GivenData, UserGraphs]


class TrainedModel(NamedTuple):
    model: Module
    config: Config
    schema: Schema


class Selection(NamedTuple):
    graphs: Any  # as they were read, with the user's names
    data: ModelInputs
    chosen: Tensor | None  # a mask of the nodes or pairs of a single graph, or else of the graphs

    @property
    def numbers(self) -> Tensor:
        """The numbers of the graphs that a model must be called on."""
        every = torch.arange(len(self.data.graphs))
        return every if self.chosen is None or len(every) == 1 else every[self.chosen]

    @property
    def rows(self) -> Any:
        """An index that takes the chosen rows from the outputs for those graphs."""
        is_whole = self.chosen is None or len(self.data.graphs) > 1
        return slice(None) if is_whole else np.asarray(self.chosen)


def restore(checkpoint: dict[str, Any], overrides: Sequence[str] = ()) -> TrainedModel:
    """Rebuild a checkpoint's model on the CPU, in evaluation mode."""
    about = checkpoint["graphgps_ext"]
    config = Config(default_settings()).merged(checkpoint_config(about), "the checkpoint")
    # This may be another machine.
    config |= {"accelerator": "auto", "num_threads": default_threads(config.num_threads)}
    if not Path(config.dataset.cache_dir).expanduser().is_dir():
        config |= {"dataset.cache_dir": ""}
    config = with_device(completed(config.merged(pairs(overrides), "the command line")))
    model = build(config)
    try:
        load_weights(model, checkpoint["state_dict"])
    except RuntimeError:
        raise InputError("The checkpoint does not fit the model that the overrides give.") from None
    return TrainedModel(model.eval(), config, Schema(**about["schema"]))


def select(
    trained: TrainedModel,
    what: Wanted,
    find_split: Callable[[Config, Dataset, str], Masks],
    nodes: Path | None = None,
) -> Selection:
    """Load what is to be predicted, and encode it as the model's training data was.

    Args:
        trained, what: The model, and what it is to predict.
        find_split: Returns the run's split of its own data, of which the named part is wanted.
        nodes: The table that goes with an edge list.
    """
    (_, config, schema), chosen = trained, None
    if isinstance(what, str):
        graphs, name = (dataset := load(config, schema)).graphs, config.dataset.name
        if what != "all" or dataset.labels is None:
            rows = find_split(config, dataset, what)
            graphs, masks = apply_split(dataset, rows, SplitRule.of(config))
            chosen = masks.get(what)
    else:
        graphs = new_graphs(config, schema, what, nodes)
        name = what if isinstance(what, Path) else "The graphs"
    with blaming(name):
        return Selection(graphs, encode(config, schema, graphs), chosen)


def encode(config: Config, schema: Schema, graphs: Any, is_cached: bool = True) -> ModelInputs:
    """Turn graphs into a trained model's inputs."""
    config = with_direction(config, graphs)
    inputs = with_structure(config, encoded(graphs, schema), schema)
    check_inputs(config, inputs)
    return model_inputs(config, inputs, is_cached)


def new_graphs(
    config: Config, schema: Schema, what: Path | GivenData | UserGraphs, nodes: Path | None
) -> UserGraphs:
    columns = table_columns(config)
    if isinstance(what, UserGraphs):
        return as_columns(config, what, schema)
    if isinstance(what, GivenData):
        path, parse_it, open_it = what.path, what.parse, what.open_table
    else:
        path, parse_it, open_it = what, partial(parse, what), partial(open_table, what)
    if config.dataset.task == "link_pred" and path.suffix.lower() not in (".pt", ".pth"):
        return with_pairs(load(config, schema).graphs, open_it(), columns)
    parsed = parse_it(columns, nodes, schema.has_molecules)
    return as_columns(config, as_graphs(parsed, columns, schema), schema)


def check_inputs(config: Config, graphs: Any) -> None:
    found, trained = feature_widths(graphs[0]), (config.share.dim_in, config.share.dim_edge)
    if found[0] != trained[0] or (config.dataset.edge_encoder and found[1] != trained[1]):
        raise InputError(
            f"The model was trained on {trained[0]} node and {trained[1]} edge features, but "
            f"these graphs have {found[0]} and {found[1]}."
        )
    if label_level(config) == "link" and "edge_label_index" not in graphs[0]:
        raise InputError("The graphs need an edge_label_index: the pairs to predict.")
    check_features(config, UserGraphs(graphs) if isinstance(graphs, list) else graphs)
