"""One training run, from its start or its last checkpoint to its end."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import partial

from torch.nn import Module

from graphgps_ext.kernels.backends import fixing_auto
from graphgps_ext.machine.signals import STOPS, Stopped, StopRequest, handling
from graphgps_ext.pipeline import RunData
from graphgps_ext.pipeline.loading import describe
from graphgps_ext.pipeline.splitting import part_sizes
from graphgps_ext.results.folders import FORMAT_VERSION, RunFolder
from graphgps_ext.runner.plans import TrialScore
from graphgps_ext.runner.recording.journal import Journal
from graphgps_ext.runner.recording.progress import Display
from graphgps_ext.runner.training.backend_choice import joint_choice
from graphgps_ext.runner.training.batches import batches_of
from graphgps_ext.runner.training.loop import Loop
from graphgps_ext.runner.training.processes import Processes


def fit(
    model: Module,
    data: RunData,
    folder: RunFolder,
    processes: Processes,
    stop: StopRequest,
    display: Display,
) -> None:
    """Train a model and record it in `folder`, from the checkpoint there if it has one."""
    config, inputs = data.config, data.inputs()
    batches = batches_of(inputs, data.masks, config, processes.rank, processes.size)
    about = {
        "format_version": FORMAT_VERSION,
        "config": config.as_node.dump(),
        "schema": asdict(data.schema),
        "data": f"{describe(inputs.graphs)} ({part_sizes(data.masks)})",
    }
    loop = Loop(model, config, batches, processes)
    journal = Journal(folder, loop, about, display)
    with closing(batches), closing(journal), handling(stop, *STOPS):
        if state := processes.by_leader(journal.find_checkpoint):
            loop.restore(state)
        earlier = state["graphgps_ext"]["backend"] if state else None
        journal.about["backend"] = backend = joint_choice(processes.backends, earlier)
        with fixing_auto(processes.fabric.device, backend):
            processes.by_leader(partial(journal.begin, earlier, [*data.notes, *config.share.notes]))
            run_epochs(loop, journal, stop)
        processes.by_leader(journal.finish)


def fit_trial(
    model: Module, data: RunData, processes: Processes, on_epoch: Callable[[TrialScore], None]
) -> None:
    """Train a model for its validation scores. Nothing is recorded, and no test row is seen."""
    masks = {split: data.masks[split] for split in ("train", "val")}
    with closing(batches_of(data.inputs(), masks, data.config)) as batches:
        loop = Loop(model, data.config, batches, processes)
        while not (history := loop.history).is_complete:
            for _ in loop.train():
                pass
            loop.end_epoch(loop.evaluate())
            progress = 1 if history.is_complete else loop.epoch / data.config.optim.max_epoch
            on_epoch(TrialScore(progress, history.best_score))


def run_epochs(loop: Loop, journal: Journal, stop: StopRequest) -> None:
    processes, options = loop.processes, loop.config.train

    def pause(save: bool = False) -> None:
        """Save if it is time, and stop if any process has had a signal."""
        number, overdue = processes.largest(stop.number, processes.leads and journal.is_overdue)
        if options.enable_ckpt and (save or number or overdue):
            state = loop.state()
            processes.by_leader(lambda: journal.save(state))
        if number:
            stopped = Stopped(int(number))
            processes.by_leader(lambda: journal.say_stopped(stopped))
            raise stopped if processes.leads else SystemExit(0)

    while not loop.history.is_complete:
        for _ in loop.train():
            journal.progress.batch(loop.batches_done, loop.data.batch_count)
            pause()
        evaluated = loop.evaluate(should_give_up=lambda: stop.number)
        pause()
        periodic = loop.history.is_due(options.ckpt_period)
        loop.end_epoch(evaluated)
        processes.by_leader(journal.add_epoch)
        pause(save=periodic or loop.history.is_complete)
