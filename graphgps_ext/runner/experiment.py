"""All the runs of one config."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from torch.nn import Module
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.graphgym import create_model
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError, blaming, check_choice
from graphgps_ext.graphgym.config_file import find_config
from graphgps_ext.graphgym.data import Masks, Source, load_source, prepared, split_masks
from graphgps_ext.graphgym.labels import task_kind
from graphgps_ext.graphgym.parts import check_part_count, is_cut
from graphgps_ext.runner import slurm
from graphgps_ext.runner.backend_choice import own_choice
from graphgps_ext.runner.claims import Claim, whole
from graphgps_ext.runner.configure import (
    Run,
    check_and_complete,
    configure,
    default_config,
    plan_runs,
    select_device,
)
from graphgps_ext.runner.fit import describe, fit
from graphgps_ext.runner.metrics import LOWER_IS_BETTER, METRICS
from graphgps_ext.runner.results import ExperimentFolder, RunFolder, Score
from graphgps_ext.runner.team import Team
from graphgps_ext.runner.tracking import check_tracking
from graphgps_ext.signals import WARNING, StopRequest, handling


def train(
    config: str,
    overrides: Sequence[str] = (),
    repeat: int = 1,
    overwrite: bool = False,
    max_requeues: int = 0,
) -> Score:
    stop = StopRequest()
    # SLURM's warning may come while data loads. The run then stops after its first step.
    with handling(stop, WARNING):
        path = find_config(config)
        configure(path, overrides)
        # Whatever can be wrong with the settings shows before any earlier result is touched.
        with blaming(path):
            check_and_complete()
            select_device()
            check_tracking()
            team, runs = Team(), plan_runs(repeat)
            claim = claim_runs(path, runs, overwrite)
            source, graphs, splits = load(runs)
            if source.is_single and not is_cut(graphs, "train") and team.size > 1:
                raise InputError(
                    f"A single graph is one batch, which {team.size} processes cannot share. "
                    "Give each of them a seed of its own, or set train.sampler cluster."
                )

        backend = own_choice(build_model(cfg.seed), team.fabric.device)
        team.launch()
        backends = team.gather(backend)
        with ExitStack() as stack:
            if cfg.train.auto_resume and cfg.train.enable_ckpt:
                stack.enter_context(slurm.requeuing(max_requeues))
            team.by_leader(lambda: stack.enter_context(claim.held()))
            for run, masks in zip(runs, splits, strict=True):
                folder = claim.folder.run(run.name)
                if not team.by_leader(partial(is_done, folder)):
                    cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
                    model = build_model(run.seed)
                    fit(model, graphs, masks, source.schema, folder, team, backends, stop)
            return team.by_leader(lambda: summarise(claim.folder, cfg.round))


def claim_runs(config: Path, runs: Sequence[Run], overwrite: bool = False) -> Claim:
    """With the config as it stands before any data is loaded."""
    folder = ExperimentFolder.of(config, cfg.out_dir, cfg.name_tag)
    configs = {run.name: run.config() for run in runs}
    return Claim(folder, configs, default_config(), cfg.train.auto_resume, overwrite)


def is_done(run: RunFolder) -> bool:
    if run.finished:
        print(f"{run.title}: finished earlier")
    return run.finished


def summarise(folder: ExperimentFolder, digits: int) -> Score:
    with whole(folder):
        score = folder.aggregate(digits)
    print(f"{folder.path.name}: {score}")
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
    if is_cut(source.graphs, "train"):
        check_part_count(source.graphs[0])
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
