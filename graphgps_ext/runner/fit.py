"""One training run, from its start or its last checkpoint to its end."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial

from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils.epoch import is_ckpt_epoch

from graphgps_ext.datasets.own import Schema
from graphgps_ext.datasets.splits import SPLITS
from graphgps_ext.graphgym.data import Masks
from graphgps_ext.kernels.backends import fixing_auto
from graphgps_ext.runner.backend_choice import joint_choice
from graphgps_ext.runner.journal import Journal
from graphgps_ext.runner.loaders import batches_of
from graphgps_ext.runner.loop import Loop
from graphgps_ext.runner.results import FORMAT_VERSION, RunFolder
from graphgps_ext.runner.team import Team
from graphgps_ext.signals import STOPS, Stopped, StopRequest, handling


def fit(
    model: Module,
    graphs: Sequence[Data],
    masks: Masks,
    schema: Schema,
    folder: RunFolder,
    team: Team,
    backends: list[str],
    stop: StopRequest,
) -> None:
    """`backends` has what each process would choose by itself."""
    data = batches_of(graphs, masks, team.rank, team.size)
    sizes = " / ".join(f"{int(masks[split].sum()):,}" for split in SPLITS)
    about = {
        "format_version": FORMAT_VERSION,
        "config": cfg.dump(),
        "schema": asdict(schema),
        "data": f"{describe(graphs)} ({sizes})",
    }
    loop = Loop(model, data, team)
    with closing(data), closing(Journal(folder, loop, about)) as journal, handling(stop, *STOPS):
        if state := team.by_leader(journal.find_checkpoint):
            loop.restore(state)
        # A checkpoint that names no back end is from a GPU's plain torch, or from a CPU.
        earlier = state["graphgps_ext"].get("backend", "portable") if state else None
        journal.about["backend"] = backend = joint_choice(backends, earlier)
        with fixing_auto(backend):
            team.by_leader(partial(journal.begin, earlier))
            run_epochs(loop, journal, stop)
        team.by_leader(journal.finish)


def describe(graphs: Sequence[Data]) -> str:
    if len(graphs) > 1:
        return f"{len(graphs):,} graphs"
    return f"{graphs[0].num_nodes:,} nodes, {graphs[0].num_edges:,} edges"


def run_epochs(loop: Loop, journal: Journal, stop: StopRequest) -> None:
    team = loop.team

    def pause(save: bool = False) -> None:
        """A signal to any process counts for all."""
        number, overdue = team.largest(stop.number, team.leads and journal.is_overdue)
        if cfg.train.enable_ckpt and (save or number or overdue):
            state = loop.state()
            team.by_leader(lambda: journal.save(state))
        if number:
            stopped = Stopped(int(number))
            team.by_leader(lambda: journal.say_stopped(stopped))
            raise stopped if team.leads else SystemExit(0)

    while not loop.history.is_complete:
        for _ in loop.train():
            journal.progress.batch(loop.batches_done, loop.data.batch_count)
            pause()
        evaluated = loop.evaluate(should_give_up=lambda: stop.number)
        pause()
        periodic = is_ckpt_epoch(loop.epoch)
        loop.end_epoch(evaluated)
        team.by_leader(journal.add_epoch)
        pause(save=periodic or loop.history.is_complete)
