"""Training with the settings in `cfg`, for a validation score alone."""

from collections.abc import Generator, Sequence
from contextlib import closing
from statistics import fmean

from torch_geometric.graphgym.config import cfg

from graphgps_ext.runner.backend_choice import own_choice
from graphgps_ext.runner.configure import Run
from graphgps_ext.runner.experiment import build_model, load
from graphgps_ext.runner.loaders import batches_of
from graphgps_ext.runner.loop import Loop
from graphgps_ext.runner.team import Team

STAGES = 10  # Of a run. Trials are compared after each, whatever their number of epochs.


def scores_by_stage(runs: Sequence[Run]) -> Generator[float]:
    """The mean of the best validation scores of the runs so far."""
    team = Team()
    _, graphs, splits = load(runs)
    own_choice(build_model(cfg.seed), team.fabric.device)
    team.launch()
    finished: list[float] = []
    for run, masks in zip(runs, splits, strict=True):
        cfg.seed, cfg.dataset.split_index = run.seed, run.split_index
        without_test = {split: masks[split] for split in ("train", "val")}
        with closing(batches_of(graphs, without_test, rank=0, size=1)) as data:
            loop = Loop(build_model(run.seed), data, team)
            for stage in range(1, STAGES + 1):
                score = train_until(loop, stage * cfg.optim.max_epoch / STAGES)
                yield round(fmean([*finished, score]), cfg.round + 2)
        finished.append(score)


def train_until(loop: Loop, epoch: float) -> float:
    while loop.epoch < epoch and not loop.history.is_complete:
        for _ in loop.train():
            pass
        loop.end_epoch(loop.evaluate())
    return loop.history.best["val"][cfg.metric_best]
