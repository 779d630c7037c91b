"""From a filled `cfg` to what runs need: their data, settings and models."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import BatchNorm1d, Module
from torch_geometric import seed_everything
from torch_geometric.graphgym import create_model
from torch_geometric.graphgym.config import cfg

from graphgps_ext.conventions import LOWER_IS_BETTER
from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import check_choice
from graphgps_ext.pipeline.configure import Run
from graphgps_ext.pipeline.labels import METRICS, current_task
from graphgps_ext.pipeline.loading import (
    Masks,
    Prepared,
    Source,
    load_source,
    prepared,
    split_masks,
)
from graphgps_ext.pipeline.parts import check_part_count, is_cut
from graphgps_ext.pipeline.settings import Settings, current_settings


class Loaded(NamedTuple):
    data: Prepared
    splits: list[Masks]  # of each run
    schema: Schema


def load(runs: Sequence[Run]) -> Loaded:
    source = load_source()
    if is_cut(source.graphs, "train"):
        check_part_count(source.graphs[0])
    splits = [split_masks(source, run.seed, run.split_index) for run in runs]
    settle_metric(source, splits)
    build_model()  # Precomputing can take minutes, so its mistakes should show first.
    return Loaded(prepared(source.graphs), splits, source.schema)


def settle_metric(source: Source, splits: Sequence[Masks]) -> None:
    kind = current_task().kind
    known = METRICS[kind]
    if cfg.metric_best == "auto":
        classes = source.labels.has_zero, source.labels.has_one
        parts = (masks[split] for masks in splits for split in ("val", "test"))
        auc_is_defined = all((part & members).any() for part in parts for members in classes)
        cfg.metric_best = "accuracy" if known[0] == "auc" and not auc_is_defined else known[0]
    check_choice(f"metric_best of a {kind} task", cfg.metric_best, (*known, "loss"))
    if cfg.metric_best in LOWER_IS_BETTER:
        cfg.metric_agg = "argmin"


def start(run: Run) -> tuple[Module, Settings]:
    """A user's own components may read the seed from `cfg`."""
    cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
    return build_model(), current_settings()


def build_model() -> Module:
    seed_everything(cfg.seed)
    model = create_model(to_device=False).model
    for module in model.modules():
        if isinstance(module, BatchNorm1d):
            module.register_forward_pre_hook(use_running_statistics_for_one_row)
            module.register_forward_hook(resume_training)
    return model


def use_running_statistics_for_one_row(norm: Any, inputs: tuple[Tensor, ...]) -> None:
    """A last batch may have a single node, edge or graph, which has no variance."""
    norm.was_training = norm.training
    norm.training &= inputs[0].numel() > norm.num_features


def resume_training(norm: Any, *_: Any) -> None:
    norm.training = norm.was_training
