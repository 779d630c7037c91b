"""Training with the current config, for a validation score alone."""

from collections.abc import Generator, Sequence
from contextlib import closing
from statistics import fmean

from graphgps_ext.pipeline.configure import Run
from graphgps_ext.pipeline.settings import current_settings
from graphgps_ext.results.digits import rounded
from graphgps_ext.runner.starting import load
from graphgps_ext.runner.training.batches import batches_of
from graphgps_ext.runner.training.loop import Loop
from graphgps_ext.runner.training.processes import Processes

STAGES = 10  # Of a run. Trials are compared after each, whatever their number of epochs.


def scores_by_stage(runs: Sequence[Run]) -> Generator[float]:
    """The mean of the best validation scores of the runs so far."""
    processes = Processes(current_settings().hardware)
    loaded = load(runs)
    processes.launch(loaded.start(runs[0]).model)
    finished: list[float] = []
    for run in runs:
        model, settings, prepared, masks, *_ = loaded.start(run)
        without_test = {split: masks[split] for split in ("train", "val")}
        with closing(batches_of(prepared, without_test, settings)) as data:
            loop = Loop(model, settings, data, processes)
            for stage in range(1, STAGES + 1):
                score = train_until(loop, stage * settings.schedule.max_epoch / STAGES)
                yield rounded(fmean([*finished, score]), settings.digits + 2)
        finished.append(score)


def train_until(loop: Loop, epoch: float) -> float:
    while loop.epoch < epoch and not loop.history.is_complete:
        for _ in loop.train():
            pass
        loop.end_epoch(loop.evaluate())
    return loop.history.best["val"][loop.settings.schedule.metric_best]
