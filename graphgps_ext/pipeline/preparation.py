"""From a data set and a split to the data of one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from graphgps_ext.common.config import Config
from graphgps_ext.common.conventions import LOWER_IS_BETTER
from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import InputError, check_choice, listing
from graphgps_ext.pipeline.account import account
from graphgps_ext.pipeline.building import with_fitted_width
from graphgps_ext.pipeline.features import feature_widths
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.labels import METRICS
from graphgps_ext.pipeline.lending import lent
from graphgps_ext.pipeline.loading import Dataset, Masks
from graphgps_ext.pipeline.model_inputs import ModelInputs, model_inputs, with_direction
from graphgps_ext.pipeline.networks.message_passing import takes_edge_weights
from graphgps_ext.pipeline.parts import check_part_count, is_cut
from graphgps_ext.pipeline.preprocessing import encoded, fitted_schema, label_scales, with_structure
from graphgps_ext.pipeline.splitting import SplitRule, apply_split
from graphgps_ext.transforms import structural


class Split(NamedTuple):
    rows: Masks
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class RunData:
    """A data set as one run sees it: split, and encoded by what its training rows show."""

    config: Config  # with all that the data decides, such as the widths and the metric
    graphs: Any  # as they were read, but without the links that are held out
    masks: Masks  # over what the model predicts
    schema: Schema
    notes: list[str]
    pretrained: Pretrained | None
    inputs: Callable[[], ModelInputs]  # Its first call can take minutes.


def prepare_run(
    config: Config,
    dataset: Dataset,
    split: Split,
    pretrained: Pretrained | None = None,
    earlier: RunData | None = None,
) -> RunData:
    """Learn a run's preprocessing. An `earlier` run of the same experiment may share its inputs."""
    config = with_metric(with_direction(config | dataset.settings, dataset.graphs), dataset)
    if is_cut(config, dataset.graphs, "train"):
        check_part_count(config, dataset.graphs[0])
    graphs, masks = apply_split(dataset, split.rows, SplitRule.of(config))
    schema = fitted_schema(config, graphs, masks["train"])
    mean, spread = label_scales(config, graphs, masks["train"])
    if pretrained is not None:
        schema = inherited(schema, pretrained.schema)
        if not config.pretrained.reset_prediction_head:
            mean, spread = pretrained.label_scales
    with lent(config):
        is_weighted = bool(schema.weight) and takes_edge_weights()
    config |= {
        "share.label_mean": mean,
        "share.label_spread": spread,
        "share.weighted": is_weighted,
    }

    if earlier is not None and earlier.graphs is graphs and earlier.schema == schema:
        inputs = earlier.inputs
        nodes = earlier.config.share.dim_in
        edges = earlier.config.share.dim_edge
    else:
        columns = encoded(graphs, schema)
        nodes, edges = feature_widths(columns[0])
        nodes = len(structural.NAMES) if schema.adds_structure else nodes
        inputs = cache(lambda: model_inputs(config, with_structure(config, columns, schema)))
    config = with_fitted_width(
        config | {"share.dim_in": nodes, "share.dim_edge": edges}, pretrained
    )
    notes = [*account(config, dataset, split.rows, schema), *split.notes]
    return RunData(config, graphs, masks, schema, notes, pretrained, inputs)


def inherited(own: Schema, earlier: Schema) -> Schema:
    """Return the schema that encodes the columns as a pretrained network had them."""
    for attribute in "x", "edge_attr":
        names, wanted = own.names(attribute), earlier.names(attribute)
        if names and wanted and (different := sorted({*names} ^ {*wanted})):
            raise InputError(f"Only one of the pretrained run and this has: {listing(different)}.")
    if not earlier.encodings and any(e["kinds"] or e["flagged"] for e in own.encodings.values()):
        raise InputError("The pretrained run had no categories or empty cells, but this data has.")
    kept = "encodings", "adds_structure", "weight"
    return replace(own, **{name: getattr(earlier, name) for name in kept})


def with_metric(config: Config, dataset: Dataset) -> Config:
    """Settle the score that chooses the best epoch."""
    kind = dataset.task.kind
    metric = METRICS[kind][0] if config.metric_best == "auto" else config.metric_best
    check_choice(f"metric_best of a {kind} task", metric, (*METRICS[kind], "loss"))
    aggregation = "argmin" if metric in LOWER_IS_BETTER else config.metric_agg
    return config | {"metric_best": metric, "metric_agg": aggregation}


def check_both_classes(config: Config, dataset: Dataset, masks: Masks) -> None:
    """Refuse a split on which the default score of a task with two classes is undefined."""
    if dataset.labels is None or (config.metric_best, dataset.task.kind) != ("auto", "binary"):
        return
    names = getattr(dataset.graphs, "schema", Schema()).classes or ["0", "1"]
    for name, members in zip(names, (dataset.labels.has_zero, dataset.labels.has_one)):
        if lacking := [split for split, mask in masks.items() if not (mask & members).any()]:
            raise InputError(
                f"The {lacking[0]} part has no label of the class '{name}', so there is no AUC, "
                "and accuracy would mislead. Choose another split: dataset.split_mode random, or "
                "--split random in `compare`, shares each class out evenly. Or set metric_best."
            )
