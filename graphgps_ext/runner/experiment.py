"""All the runs of one config."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from torch.nn import Module
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.graphgym import create_model
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import blaming, check_choice
from graphgps_ext.graphgym.config_file import find_config
from graphgps_ext.graphgym.data import Masks, Source, load_source, prepared, split_masks
from graphgps_ext.graphgym.labels import task_kind
from graphgps_ext.runner.configure import (
    Run,
    check_and_complete,
    configure,
    plan_runs,
    select_device,
)
from graphgps_ext.runner.fit import describe, fit
from graphgps_ext.runner.metrics import LOWER_IS_BETTER, METRICS
from graphgps_ext.runner.results import ExperimentFolder
from graphgps_ext.runner.tracking import check_tracking


class Score(NamedTuple):
    """The test score at the best validation epoch, over the finished runs."""

    mean: float
    std: float


def train(
    config: str, overrides: Sequence[str] = (), repeat: int = 1, overwrite: bool = False
) -> Score:
    path = find_config(config)
    configure(path, overrides)
    # Whatever can be wrong with the settings shows before any earlier result is touched.
    with blaming(path):
        check_and_complete()
        select_device()
        check_tracking()
        runs = plan_runs(repeat)
        source, graphs, splits = load(runs)

    name = f"{path.stem}-{cfg.name_tag}" if cfg.name_tag else path.stem
    folder = ExperimentFolder(Path(cfg.out_dir).expanduser() / name)
    folder.claim([run.name for run in runs], cfg, overwrite)
    for run, masks in zip(runs, splits, strict=True):
        cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
        fit(build_model(run.seed), graphs, masks, source.schema, run, folder.run(run.name))

    best, count = folder.aggregate(cfg.round)
    score = Score(best["test"][cfg.metric_best], best["test"][f"{cfg.metric_best}_std"])
    print(
        f"{name}: test {cfg.metric_best} {score.mean:.4f} ± {score.std:.4f} "
        f"over {count} run{'s' * (count > 1)}"
    )
    return score


def prepare(config: str, overrides: Sequence[str] = ()) -> None:
    """Check a config, and download and compute all that its runs will read. It needs no GPU."""
    path = find_config(config)
    configure(path, overrides)
    with blaming(path):
        check_and_complete()
        _, graphs, _ = load(plan_runs(1))
    count = sum(parameter.numel() for parameter in build_model(cfg.seed).parameters())
    print(f"{path.stem} is ready: {describe(graphs)}, {count:,} parameters")


def load(runs: Sequence[Run]) -> tuple[Source, Sequence[Data], list[Masks]]:
    source = load_source()
    splits = [split_masks(source, run.seed, run.split_index) for run in runs]
    settle_metric(source, splits)
    build_model(cfg.seed)  # Precomputing can take minutes, so its mistakes should show first.
    return source, prepared(source.graphs), splits


def settle_metric(source: Source, splits: Sequence[Masks]) -> None:
    known = METRICS[task_kind()]
    if cfg.metric_best == "auto":
        classes = source.labels.has_zero, source.labels.has_one
        parts = (masks[split] for masks in splits for split in ("val", "test"))
        auc_is_defined = all((part & members).any() for part in parts for members in classes)
        cfg.metric_best = "accuracy" if known[0] == "auc" and not auc_is_defined else known[0]
    check_choice(f"metric_best of a {task_kind()} task", cfg.metric_best, (*known, "loss"))
    if cfg.metric_best in LOWER_IS_BETTER:
        cfg.metric_agg = "argmin"


def build_model(seed: int) -> Module:
    seed_everything(seed)
    return create_model(to_device=False).model
