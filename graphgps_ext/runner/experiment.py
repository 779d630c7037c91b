"""All the runs of one config."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from torch.nn import Module
from torch_geometric import seed_everything
from torch_geometric.graphgym import create_model
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.config_file import find_config
from graphgps_ext.graphgym.node_data import load_graph, split_masks
from graphgps_ext.runner.configure import check_and_complete, configure, plan_runs
from graphgps_ext.runner.fit import fit
from graphgps_ext.runner.results import ExperimentFolder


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
        runs = plan_runs(repeat)
        graph = load_graph()
        splits = [split_masks(graph, run.seed, run.split_index) for run in runs]
        settle_metric()
        build_model(cfg.seed)

    name = f"{path.stem}-{cfg.name_tag}" if cfg.name_tag else path.stem
    folder = ExperimentFolder(Path(cfg.out_dir).expanduser() / name)
    folder.claim([run.name for run in runs], cfg, overwrite)
    for run, masks in zip(runs, splits, strict=True):
        cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
        graph.update({f"{split}_mask": mask for split, mask in masks.items()})
        fit(build_model(run.seed), graph, run, folder.run(run.name))

    best, count = folder.aggregate(cfg.round)
    score = Score(best["test"][cfg.metric_best], best["test"][f"{cfg.metric_best}_std"])
    print(
        f"{name}: test {cfg.metric_best} {score.mean:.4f} ± {score.std:.4f} "
        f"over {count} run{'s' * (count > 1)}"
    )
    return score


def settle_metric() -> None:
    binary = cfg.share.dim_out == 2
    if cfg.metric_best == "auto":
        cfg.metric_best = "auc" if binary else "accuracy"
    if cfg.metric_best == "auc" and not binary:
        raise InputError(f"metric_best auc needs 2 classes, but this set has {cfg.share.dim_out}.")


def build_model(seed: int) -> Module:
    seed_everything(seed)
    return create_model(to_device=False).model
