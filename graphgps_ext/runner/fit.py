"""One training run, from its start or its last checkpoint to its end."""

from contextlib import closing
from dataclasses import asdict
from functools import partial

from graphgps_ext.kernels.backends import fixing_auto
from graphgps_ext.pipeline.loading import describe
from graphgps_ext.pipeline.preparation import Start
from graphgps_ext.pipeline.splitting import part_sizes
from graphgps_ext.results.folders import FORMAT_VERSION, RunFolder
from graphgps_ext.runner.recording.journal import Journal
from graphgps_ext.runner.training.backend_choice import joint_choice
from graphgps_ext.runner.training.batches import batches_of
from graphgps_ext.runner.training.loop import Loop
from graphgps_ext.runner.training.processes import Processes
from graphgps_ext.signals import STOPS, Stopped, StopRequest, handling


def fit(start: Start, folder: RunFolder, processes: Processes, stop: StopRequest) -> None:
    model, settings, prepared, masks, schema, notes = start
    data = batches_of(prepared, masks, settings, processes.rank, processes.size)
    about = {
        "format_version": FORMAT_VERSION,
        "config": settings.config.dump(),
        "schema": asdict(schema),
        "data": f"{describe(prepared.graphs)} ({part_sizes(masks)})",
    }
    loop = Loop(model, settings, data, processes)
    with closing(data), closing(Journal(folder, loop, about)) as journal, handling(stop, *STOPS):
        if state := processes.by_leader(journal.find_checkpoint):
            loop.restore(state)
        earlier = state["graphgps_ext"]["backend"] if state else None
        journal.about["backend"] = backend = joint_choice(processes.backends, earlier)
        with fixing_auto(processes.fabric.device, backend):
            processes.by_leader(partial(journal.begin, earlier, notes))
            run_epochs(loop, journal, stop)
        processes.by_leader(journal.finish)


def run_epochs(loop: Loop, journal: Journal, stop: StopRequest) -> None:
    processes, saving = loop.processes, loop.settings.saving

    def pause(save: bool = False) -> None:
        """A signal to any process counts for all."""
        number, overdue = processes.largest(stop.number, processes.leads and journal.is_overdue)
        if saving.enabled and (save or number or overdue):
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
        periodic = loop.settings.schedule.is_due(loop.epoch, saving.period)
        loop.end_epoch(evaluated)
        processes.by_leader(journal.add_epoch)
        pause(save=periodic or loop.history.is_complete)
