"""From a filled `cfg` to what runs need: their data, settings and models."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Module
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.graphgym import create_model
from torch_geometric.graphgym.config import cfg

from graphgps_ext.conventions import LOWER_IS_BETTER
from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import InputError, check_choice, listing
from graphgps_ext.pipeline.configure import Run
from graphgps_ext.pipeline.data_notes import data_notes
from graphgps_ext.pipeline.features import feature_widths
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.labels import METRICS, current_task
from graphgps_ext.pipeline.loading import Masks, Prepared, Source, divided, load_source, prepared
from graphgps_ext.pipeline.networks.message_passing import takes_edge_weights
from graphgps_ext.pipeline.parts import check_part_count, is_cut
from graphgps_ext.pipeline.preprocessing import encoded, fitted_schema, label_scales
from graphgps_ext.pipeline.settings import Settings, current_settings


class Start(NamedTuple):
    model: Module
    settings: Settings
    data: Prepared
    masks: Masks
    schema: Schema
    notes: list[str]


class Inputs:
    """Encoded graphs. Runs whose splits give the same ones share them."""

    def __init__(self, graphs: Any, schema: Schema) -> None:
        self.raw, self.schema = graphs, schema
        self.graphs: Sequence[Data] = encoded(graphs, schema)

    @cached_property
    def prepared(self) -> Prepared:
        return prepared(self.graphs)


class Loaded:
    """The data of some runs. Making it checks all of their splits."""

    def __init__(
        self, runs: Sequence[Run], find_pretrained: Callable[[Run], Pretrained | None]
    ) -> None:
        self.find_pretrained = find_pretrained
        self.inputs: Inputs | None = None
        self.source = load_source(getattr(find_pretrained(runs[0]), "schema", None))
        if is_cut(self.source.graphs, "train"):
            check_part_count(self.source.graphs[0])
        settle_metric(self.source, [divided(self.source, *run[1:])[1] for run in runs])

    def start(self, run: Run) -> Start:
        """Fills `cfg.share`. A user's own components may read the seed from `cfg`."""
        cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
        graphs, masks = divided(self.source, run.seed, run.split_index)
        schema, scales = fitted_schema(graphs, masks["train"]), label_scales(graphs, masks["train"])
        if (pretrained := self.find_pretrained(run)) is not None:
            schema = inherited(schema, pretrained.schema)
            if not cfg.pretrained.reset_prediction_head:
                scales = pretrained.label_scales
        if self.inputs is None or self.inputs.raw is not graphs or self.inputs.schema != schema:
            self.inputs = Inputs(graphs, schema)
        share = cfg.share
        share.dim_in, share.dim_edge = feature_widths(self.inputs.graphs[0])
        share.label_mean, share.label_spread = scales
        share.weighted = bool(schema.weight) and takes_edge_weights()
        model = build_model()  # Precomputing can take minutes, so its mistakes should show first.
        notes = data_notes(graphs, schema)
        if pretrained is not None:
            pretrained.load_into(model)
            notes += pretrained.leak_notes()
        return Start(model, current_settings(), self.inputs.prepared, masks, schema, notes)


def inherited(own: Schema, earlier: Schema) -> Schema:
    """A pretrained network needs its columns encoded as they were."""
    for attribute in "x", "edge_attr":
        names, wanted = own.names(attribute), earlier.names(attribute)
        if names and wanted and (different := sorted({*names} ^ {*wanted})):
            raise InputError(f"Only one of the pretrained run and this has: {listing(different)}.")
    if not earlier.encodings and any(e["kinds"] or e["flagged"] for e in own.encodings.values()):
        raise InputError("The pretrained run had no categories or empty cells, but this data has.")
    kept = "encodings", "adds_structure", "weight"
    return replace(own, **{name: getattr(earlier, name) for name in kept})


def settle_metric(source: Source, splits: Sequence[Masks]) -> None:
    kind = current_task().kind
    known = METRICS[kind]
    if cfg.metric_best == "auto":
        classes = () if source.labels is None else (source.labels.has_zero, source.labels.has_one)
        parts = (masks[split] for masks in splits for split in ("val", "test"))
        auc_is_defined = all((part & members).any() for part in parts for members in classes)
        cfg.metric_best = "accuracy" if known[0] == "auc" and not auc_is_defined else known[0]
    check_choice(f"metric_best of a {kind} task", cfg.metric_best, (*known, "loss"))
    if cfg.metric_best in LOWER_IS_BETTER:
        cfg.metric_agg = "argmin"


def build_model() -> Module:
    seed_everything(cfg.seed)
    model = create_model(to_device=False).model
    for module in model.modules():
        if isinstance(module, BatchNorm1d):
            module.register_forward_pre_hook(use_running_statistics_for_one_row)
            module.register_forward_hook(resume_training)
    if cfg.share.label_spread:
        for name in "label_mean", "label_spread":
            model.register_buffer(name, torch.tensor(cfg.share[name]), persistent=False)
        model.register_forward_hook(in_label_units)
    return model


def in_label_units(model: Any, _: Any, result: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return result[0] * model.label_spread + model.label_mean, result[1]


def use_running_statistics_for_one_row(norm: Any, inputs: tuple[Tensor, ...]) -> None:
    """A last batch may have a single node, edge or graph, which has no variance."""
    norm.was_training = norm.training
    norm.training &= inputs[0].numel() > norm.num_features


def resume_training(norm: Any, *_: Any) -> None:
    norm.training = norm.was_training
