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
from torch_geometric.graphgym.models.gnn import FeatureEncoder
from torch_geometric.graphgym.models.layer import BatchNorm1dEdge, new_layer_config

from graphgps_ext.conventions import LOWER_IS_BETTER
from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import InputError, check_choice, listing
from graphgps_ext.pipeline.account import account
from graphgps_ext.pipeline.configure import Run
from graphgps_ext.pipeline.features import feature_widths
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.labels import METRICS, current_task
from graphgps_ext.pipeline.loading import Masks, Prepared, Source, prepared
from graphgps_ext.pipeline.networks.message_passing import takes_edge_weights
from graphgps_ext.pipeline.parts import check_part_count, is_cut
from graphgps_ext.pipeline.preprocessing import encoded, fitted_schema, label_scales, with_structure
from graphgps_ext.pipeline.settings import Settings, current_settings
from graphgps_ext.pipeline.splitting import apply_split
from graphgps_ext.transforms import structural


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
        return prepared(with_structure(self.graphs, self.schema))

    @property
    def widths(self) -> tuple[int, int]:
        nodes, edges = feature_widths(self.graphs[0])
        return len(structural.NAMES) if self.schema.adds_structure else nodes, edges


class Outline(NamedTuple):
    settings: Settings
    inputs: Inputs
    masks: Masks
    notes: list[str]
    pretrained: Pretrained | None


class Split(NamedTuple):
    rows: Masks
    notes: Sequence[str] = ()


class Loaded:
    """The data of some runs. Making it checks all of their splits."""

    def __init__(
        self,
        source: Source,
        runs: Sequence[Run],
        find_pretrained: Callable[[Run], Pretrained | None],
        choose_split: Callable[[Source, Run], Split],
    ) -> None:
        self.source, self.find_pretrained = source, find_pretrained
        self.inputs: Inputs | None = None
        if is_cut(self.source.graphs, "train"):
            check_part_count(self.source.graphs[0])
        self.splits = {run: choose_split(self.source, run) for run in runs}
        settle_metric(self.source, [split.rows for split in self.splits.values()])

    def outline(self, run: Run) -> Outline:
        """Learn a run's preprocessing, and fill `cfg.share`. It builds no model."""
        # A user's own components may read the seed from `cfg`.
        cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
        rows, notes = self.splits[run]
        graphs, masks = apply_split(self.source, rows, run.split_rule())
        schema, scales = fitted_schema(graphs, masks["train"]), label_scales(graphs, masks["train"])
        if (pretrained := self.find_pretrained(run)) is not None:
            schema = inherited(schema, pretrained.schema)
            if not cfg.pretrained.reset_prediction_head:
                scales = pretrained.label_scales
        if self.inputs is None or self.inputs.raw is not graphs or self.inputs.schema != schema:
            self.inputs = Inputs(graphs, schema)
        share = cfg.share
        share.dim_in, share.dim_edge = self.inputs.widths
        share.label_mean, share.label_spread = scales
        share.weighted = bool(schema.weight) and takes_edge_weights()
        notes = [*account(self.source, rows, schema), *notes]
        return Outline(current_settings(), self.inputs, masks, notes, pretrained)

    def start(self, run: Run) -> Start:
        _, inputs, masks, notes, pretrained = self.outline(run)
        model = build_model()  # Precomputing can take minutes, so its mistakes should show first.
        if pretrained is not None:
            pretrained.load_into(model)
        notes = [*notes, *cfg.share.notes]
        return Start(model, current_settings(), inputs.prepared, masks, inputs.schema, notes)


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
        cfg.metric_best = known[0]
        for masks in splits if kind == "binary" else ():
            check_both_classes(source, masks)
    check_choice(f"metric_best of a {kind} task", cfg.metric_best, (*known, "loss"))
    if cfg.metric_best in LOWER_IS_BETTER:
        cfg.metric_agg = "argmin"


def check_both_classes(source: Source, masks: Masks) -> None:
    if source.labels is None:
        return
    names = getattr(source.graphs, "schema", Schema()).classes or ["0", "1"]
    for name, members in zip(names, (source.labels.has_zero, source.labels.has_one)):
        if lacking := [split for split, mask in masks.items() if not (mask & members).any()]:
            raise InputError(
                f"The {lacking[0]} part has no label of the class '{name}', so there is no AUC, "
                "and accuracy would mislead. Choose another split: dataset.split_mode random, or "
                "--split random in `compare`, shares each class out evenly. Or set metric_best."
            )


def build_model() -> Module:
    seed_everything(cfg.seed)
    model = create_model(to_device=False).model
    for module in model.modules():
        if isinstance(module, FeatureEncoder):
            mend_edge_norm(module)
    for module in model.modules():
        if isinstance(module, BatchNorm1d):
            module.register_forward_pre_hook(use_running_statistics_for_one_row)
            module.register_forward_hook(resume_training)
    if cfg.share.label_spread:
        for name in "label_mean", "label_spread":
            model.register_buffer(name, torch.tensor(cfg.share[name]), persistent=False)
        model.register_forward_hook(in_label_units)
    return model


def mend_edge_norm(encoder: Any) -> None:
    """Give the norm of `dataset.edge_encoder_bn` the edges, where the nodes do not fit it.

    GraphGym and the hosts apply it to the node features. Where they can, so do we, to equal them.
    """
    if hasattr(encoder, "edge_encoder_bn") and encoder.dim_in != cfg.gnn.dim_inner:
        options = new_layer_config(cfg.gnn.dim_inner, -1, -1, False, False, cfg)
        encoder.edge_encoder_bn = BatchNorm1dEdge(options)


def in_label_units(model: Any, _: Any, result: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return result[0] * model.label_spread + model.label_mean, result[1]


def use_running_statistics_for_one_row(norm: Any, inputs: tuple[Tensor, ...]) -> None:
    """A last batch may have a single node, edge or graph, which has no variance."""
    norm.was_training = norm.training
    norm.training &= inputs[0].numel() > norm.num_features


def resume_training(norm: Any, *_: Any) -> None:
    norm.training = norm.was_training
