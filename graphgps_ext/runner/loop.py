"""Training and evaluation, in steps between which a run can be saved and resumed."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.nn import Module
from torch_geometric import seed_everything
from torch_geometric.graphgym import create_optimizer, create_scheduler
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils.epoch import is_eval_epoch

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.labels import task_kind
from graphgps_ext.kernels import deferred
from graphgps_ext.runner.checkpoints import State
from graphgps_ext.runner.history import History
from graphgps_ext.runner.loaders import ManyGraphs, OneGraph
from graphgps_ext.runner.metrics import Tally
from graphgps_ext.runner.results import Row
from graphgps_ext.runner.solver_stats import SolverWatch
from graphgps_ext.runner.task import check_loss, score_batch
from graphgps_ext.runner.team import Team


class Loop:
    """The order of batches and all random numbers follow from the seed, the epoch and the batch.

    So a checkpoint needs only that position, and is as good for another number of processes.
    """

    def __init__(self, model: Module, data: ManyGraphs | OneGraph, team: Team) -> None:
        self.model, self.data, self.team, self.fabric = model, data, team, team.fabric
        optimizer = create_optimizer(model.to(self.fabric.device).parameters(), cfg.optim)
        self.scheduler = create_scheduler(optimizer, cfg.optim)
        self.parallel_model, self.optimizer = self.fabric.setup(model, optimizer)
        self.parameter_count = sum(parameter.numel() for parameter in model.parameters())
        self.solver = SolverWatch(model)
        self.history, self.best_weights = History(), self.weights()
        self.batches_done, self.tally = 0, Tally(task_kind())

    @property
    def epoch(self) -> int:
        return len(self.history.epochs)

    def train(self) -> Iterator[None]:
        """The rest of this epoch's training. Pauses after each step of the optimiser."""
        self.model.train()
        clock = time.perf_counter()
        for batch, counts in self.data.training(self.epoch, self.batches_done):
            position = cfg.seed, self.epoch, self.batches_done, self.team.rank
            seed_everything(int(np.random.SeedSequence(position).generate_state(1)[0]))
            self.batches_done += 1
            is_last = self.batches_done == self.data.batch_count
            steps = is_last or self.batches_done % cfg.optim.batch_accumulation == 0
            tallies = {"train": self.tally} if counts else {}
            loss, count = score_batch(self.parallel_model, batch, tallies, self.fabric)
            # On a GPU the sum lacks the latest steps, whose losses are still on their way.
            loss_sum, total = self.team.reduce(self.tally.sums.get("loss", [0.0])[0], count)
            check_loss(loss_sum, "train", self.epoch)
            # DDP averages over the processes, but each label should weigh the same.
            self.fabric.backward(loss * (self.team.size * count / max(total, 1)))
            if counts:
                self.solver.add_latest_solves(self.tally)
            if steps:
                self.step()
                if is_last:
                    deferred.flush()
                self.tally.seconds += time.perf_counter() - clock
                yield
                clock = time.perf_counter()

    def step(self) -> None:
        if cfg.optim.clip_grad_norm:
            self.fabric.clip_gradients(
                self.parallel_model,
                self.optimizer,
                max_norm=cfg.optim.clip_grad_norm_value,
                error_if_nonfinite=False,  # Loss scaling probes for overflow.
            )
        self.optimizer.step()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def evaluate(self, should_give_up: Callable[[], object] = lambda: False) -> dict[str, Tally]:
        """This process's part of the validation and test splits, if this epoch has them."""
        if not is_eval_epoch(self.epoch):
            return {}
        self.team.share_buffers(self.model.eval())
        tallies = {split: Tally(task_kind()) for split in self.data.evaluated}
        clock = time.perf_counter()
        for batch, splits in self.data.evaluation():
            if should_give_up():
                break
            score_batch(self.model, batch, {split: tallies[split] for split in splits}, self.fabric)
            self.solver.add_latest_solves(tallies[splits[0]])
            before, clock = clock, time.perf_counter()
            tallies[splits[0]].seconds += clock - before
        return tallies

    def end_epoch(self, evaluated: dict[str, Tally]) -> None:
        tallies = {"train": self.tally} | evaluated
        rows = {split: self.row(split, self.pooled(tally)) for split, tally in tallies.items()}
        self.history.add(rows)
        if self.history.best is rows:
            self.best_weights = self.weights()
        self.scheduler.step()
        self.batches_done, self.tally = 0, Tally(task_kind())

    def pooled(self, tally: Tally) -> Tally:
        deferred.flush()
        return Tally.joined([vars(part) for part in self.team.gather(tally)])

    def row(self, split: str, tally: Tally) -> Row:
        check_loss(tally.sums["loss"][0], split, self.epoch)
        scores = tally.scores() | (self.solver.alpha_range() if split == "train" else {})
        if split != "train" and cfg.metric_best not in scores:
            raise InputError(
                f"metric_best {cfg.metric_best} is undefined on the {split} part, whose labels "
                "are all alike. Choose another, or another split."
            )
        rate = self.optimizer.param_groups[0]["lr"]
        row = {"epoch": self.epoch, "lr": rate, "params": self.parameter_count}
        return row | {name: round(score, cfg.round) for name, score in scores.items()}

    def weights(self) -> State:
        """Named as in GraphGym's checkpoints."""
        state = self.model.state_dict(prefix="model.")
        return {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}

    def state(self) -> State:
        """All processes must ask together. Every step so far has passed its checks."""
        tally = self.pooled(self.tally)
        check_loss(tally.sums.get("loss", [0.0])[0], "train", self.epoch)
        return {
            "epoch": self.epoch,
            "batches_done": self.batches_done,
            "state_dict": self.weights(),
            "best_state_dict": self.best_weights,
            "optimizer": self.optimizer.state_dict(),
            "scheduler": self.scheduler.state_dict(),
            "loss_scaler": self.fabric.strategy.precision.state_dict(),
            "tally": vars(tally),
            "rows": self.history.epochs,
        }

    def restore(self, state: State) -> None:
        load_weights(self.model, state["state_dict"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.scheduler.load_state_dict(state["scheduler"])
        self.fabric.strategy.precision.load_state_dict(state["loss_scaler"])
        self.history, self.best_weights = History(state["rows"]), state["best_state_dict"]
        self.batches_done = state["batches_done"]
        if self.team.leads:
            self.tally = Tally.joined([state["tally"]])


def load_weights(model: Module, weights: State) -> None:
    model.load_state_dict({key.removeprefix("model."): value for key, value in weights.items()})
