"""Training and evaluation, in steps between which a run can be saved and resumed."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import torch
import yaml
from torch.nn import Module
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.kernels import deferred
from graphgps_ext.pipeline import Task, count_parameters, lent
from graphgps_ext.pipeline.building import load_weights
from graphgps_ext.pipeline.optimization import optimizer_and_scheduler
from graphgps_ext.results.checkpoints import State
from graphgps_ext.results.rows import Row
from graphgps_ext.runner.training.batch_scores import check_loss, score_batch
from graphgps_ext.runner.training.batches import ManyGraphs, OneGraph
from graphgps_ext.runner.training.diagnostics import LayerMonitor
from graphgps_ext.runner.training.history import History
from graphgps_ext.runner.training.metrics import Tally
from graphgps_ext.runner.training.processes import Processes


class Loop:
    """Trains and scores a model, with its config lent to GraphGym for one step at a time.

    The order of batches and all random numbers follow from the seed, the epoch and the batch. So a
    checkpoint needs only that position, and is as good for another number of processes.
    """

    def __init__(
        self, model: Module, config: Config, data: ManyGraphs | OneGraph, processes: Processes
    ) -> None:
        self.model, self.config, self.data, self.kind = model, config, data, Task.of(config).kind
        self.processes, self.fabric = processes, processes.fabric
        with lent(config):
            parameters = model.to(self.fabric.device).parameters()
            optimizer, self.scheduler = optimizer_and_scheduler(config, parameters)
        self.parallel_model, self.optimizer = self.fabric.setup(model, optimizer)
        self.parameter_count, self.monitor = count_parameters(model), LayerMonitor(model)
        self.history, self.best_weights = History(config), self.weights()
        self.batches_done, self.tally = 0, Tally(self.kind)

    @property
    def epoch(self) -> int:
        return len(self.history.epochs)

    def train(self) -> Iterator[None]:
        """Do the rest of this epoch's training, and pause after each step of the optimiser."""
        self.model.train()
        batches = self.data.training(self.epoch, self.batches_done)
        while self.batches_done < self.data.batch_count:
            position = self.config.seed, self.epoch, self.batches_done, self.processes.rank
            self.batches_done += 1
            is_last = self.batches_done == self.data.batch_count
            steps = is_last or self.batches_done % self.config.optim.batch_accumulation == 0
            with lent(self.config, int(np.random.SeedSequence(position).generate_state(1)[0])):
                clock = time.perf_counter()
                self.add_gradients(*next(batches))
                if steps:
                    self.step()
                if is_last:
                    deferred.flush()
                self.tally.seconds += time.perf_counter() - clock
            if steps:
                yield

    def add_gradients(self, batch: Data, counts: bool) -> None:
        tallies = {"train": self.tally} if counts else {}
        loss, count = score_batch(self.parallel_model, batch, tallies, self.fabric, self.config)
        # On a GPU the sum lacks the latest steps, whose losses are still on their way.
        loss_sum, total = self.processes.reduce(self.tally.sums.get("loss", [0.0])[0], count)
        check_loss(loss_sum, "train", self.epoch)
        # DDP averages over the processes, but each label should weigh the same.
        self.fabric.backward(loss * (self.processes.size * count / max(total, 1)))
        if counts:
            self.monitor.add_batch(self.tally)

    def step(self) -> None:
        if self.config.optim.clip_grad_norm:
            self.fabric.clip_gradients(
                self.parallel_model,
                self.optimizer,
                max_norm=self.config.optim.clip_grad_norm_value,
                error_if_nonfinite=False,  # Loss scaling probes for overflow.
            )
        self.optimizer.step()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def evaluate(self, should_give_up: Callable[[], object] = lambda: False) -> dict[str, Tally]:
        """Score this process's part of the validation and test splits, if this epoch has them."""
        if self.epoch and not self.history.is_due(self.config.train.eval_period):
            return {}
        self.processes.share_buffers(self.model.eval())
        tallies = {split: Tally(self.kind) for split in self.data.evaluated}
        with lent(self.config, self.config.seed):
            clock = time.perf_counter()
            for batch, splits in self.data.evaluation():
                if should_give_up():
                    break
                own = {split: tallies[split] for split in splits}
                score_batch(self.model, batch, own, self.fabric, self.config)
                self.monitor.add_batch(tallies[splits[0]])
                before, clock = clock, time.perf_counter()
                tallies[splits[0]].seconds += clock - before
        return tallies

    def end_epoch(self, evaluated: dict[str, Tally]) -> None:
        tallies = {"train": self.tally} | evaluated
        with lent(self.config):
            rows = {split: self.row(split, self.pooled(tally)) for split, tally in tallies.items()}
            self.scheduler.step()
        self.history.add(rows)
        if self.history.best is rows:
            self.best_weights = self.weights()
        self.batches_done, self.tally = 0, Tally(self.kind)

    def pooled(self, tally: Tally) -> Tally:
        deferred.flush()
        return Tally.joined([vars(part) for part in self.processes.gather(tally)])

    def row(self, split: str, tally: Tally) -> Row:
        check_loss(tally.sums["loss"][0], split, self.epoch)
        metric = self.config.metric_best
        scores = tally.scores() | (self.monitor.ranges() if split == "train" else {})
        if split != "train" and metric not in scores:
            raise InputError(
                f"metric_best {metric} is undefined on the {split} part, whose labels "
                "are all alike. Choose another, or another split."
            )
        rate = self.optimizer.param_groups[0]["lr"]
        return {"epoch": self.epoch, "lr": rate, "params": self.parameter_count} | scores

    def weights(self) -> State:
        """Copy the weights, under the names that GraphGym's checkpoints have."""
        state = self.model.state_dict(prefix="model.")
        return {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}

    def state(self) -> State:
        """Return all that a checkpoint needs. All processes must ask together."""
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
        planned = yaml.safe_load(state["graphgps_ext"]["config"])["optim"]["max_epoch"]
        if planned == self.config.optim.max_epoch:
            self.optimizer.load_state_dict(state["optimizer"])
            self.scheduler.load_state_dict(state["scheduler"])
        else:
            self.join_longer_schedule(state)
        self.fabric.strategy.precision.load_state_dict(state["loss_scaler"])
        self.history = History(self.config, state["rows"])
        self.best_weights, self.batches_done = state["best_state_dict"], state["batches_done"]
        if self.processes.leads:
            self.tally = Tally.joined([state["tally"]])

    def join_longer_schedule(self, state: State) -> None:
        """Set the rate to what it would be by now, had the run been so long from its start."""
        with lent(self.config), warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".*lr_scheduler\.step")
            for _ in state["rows"]:
                self.scheduler.step()
        rates = [group["lr"] for group in self.optimizer.param_groups]
        self.optimizer.load_state_dict(state["optimizer"])
        for group, rate in zip(self.optimizer.param_groups, rates):
            group["lr"] = rate
