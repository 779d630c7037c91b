"""Training and evaluation, in steps between which a run can be saved and resumed."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import torch
import yaml
from torch.nn import Module
from torch_geometric import seed_everything

from graphgps_ext.errors import InputError
from graphgps_ext.kernels import deferred
from graphgps_ext.pipeline.restoring import load_weights
from graphgps_ext.pipeline.settings import Settings
from graphgps_ext.results.checkpoints import State
from graphgps_ext.results.rows import Row
from graphgps_ext.runner.training.batch_scores import check_loss, score_batch
from graphgps_ext.runner.training.batches import ManyGraphs, OneGraph
from graphgps_ext.runner.training.diagnostics import Watch
from graphgps_ext.runner.training.history import History
from graphgps_ext.runner.training.metrics import Tally
from graphgps_ext.runner.training.processes import Processes


class Loop:
    """The order of batches and all random numbers follow from the seed, the epoch and the batch.

    So a checkpoint needs only that position, and is as good for another number of processes.
    """

    def __init__(
        self, model: Module, settings: Settings, data: ManyGraphs | OneGraph, processes: Processes
    ) -> None:
        self.model, self.settings, self.data = model, settings, data
        self.processes, self.fabric = processes, processes.fabric
        optimizer, self.scheduler = settings.optimization(model.to(self.fabric.device).parameters())
        self.parallel_model, self.optimizer = self.fabric.setup(model, optimizer)
        self.parameter_count = sum(parameter.numel() for parameter in model.parameters())
        self.watch = Watch(model, settings.diagnostics)
        self.history, self.best_weights = History(settings.schedule), self.weights()
        self.batches_done, self.tally = 0, Tally(self.settings.task.kind)

    @property
    def epoch(self) -> int:
        return len(self.history.epochs)

    def train(self) -> Iterator[None]:
        """The rest of this epoch's training. Pauses after each step of the optimiser."""
        self.model.train()
        clock = time.perf_counter()
        for batch, counts in self.data.training(self.epoch, self.batches_done):
            position = self.settings.seed, self.epoch, self.batches_done, self.processes.rank
            seed_everything(int(np.random.SeedSequence(position).generate_state(1)[0]))
            self.batches_done += 1
            is_last = self.batches_done == self.data.batch_count
            steps = is_last or self.batches_done % self.settings.batch_accumulation == 0
            tallies = {"train": self.tally} if counts else {}
            loss, count = score_batch(
                self.parallel_model, batch, tallies, self.fabric, self.settings
            )
            # On a GPU the sum lacks the latest steps, whose losses are still on their way.
            loss_sum, total = self.processes.reduce(self.tally.sums.get("loss", [0.0])[0], count)
            check_loss(loss_sum, "train", self.epoch)
            # DDP averages over the processes, but each label should weigh the same.
            self.fabric.backward(loss * (self.processes.size * count / max(total, 1)))
            if counts:
                self.watch.add_batch(self.tally)
            if steps:
                self.step()
                if is_last:
                    deferred.flush()
                self.tally.seconds += time.perf_counter() - clock
                yield
                clock = time.perf_counter()

    def step(self) -> None:
        if self.settings.clip_norm is not None:
            self.fabric.clip_gradients(
                self.parallel_model,
                self.optimizer,
                max_norm=self.settings.clip_norm,
                error_if_nonfinite=False,  # Loss scaling probes for overflow.
            )
        self.optimizer.step()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def evaluate(self, should_give_up: Callable[[], object] = lambda: False) -> dict[str, Tally]:
        """This process's part of the validation and test splits, if this epoch has them."""
        if not self.settings.schedule.evaluates(self.epoch):
            return {}
        self.processes.share_buffers(self.model.eval())
        tallies = {split: Tally(self.settings.task.kind) for split in self.data.evaluated}
        clock = time.perf_counter()
        for batch, splits in self.data.evaluation():
            if should_give_up():
                break
            score_batch(
                self.model,
                batch,
                {split: tallies[split] for split in splits},
                self.fabric,
                self.settings,
            )
            self.watch.add_batch(tallies[splits[0]])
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
        self.batches_done, self.tally = 0, Tally(self.settings.task.kind)

    def pooled(self, tally: Tally) -> Tally:
        deferred.flush()
        return Tally.joined([vars(part) for part in self.processes.gather(tally)])

    def row(self, split: str, tally: Tally) -> Row:
        check_loss(tally.sums["loss"][0], split, self.epoch)
        metric = self.settings.schedule.metric_best
        scores = tally.scores() | (self.watch.ranges() if split == "train" else {})
        if split != "train" and metric not in scores:
            raise InputError(
                f"metric_best {metric} is undefined on the {split} part, whose labels "
                "are all alike. Choose another, or another split."
            )
        rate = self.optimizer.param_groups[0]["lr"]
        return {"epoch": self.epoch, "lr": rate, "params": self.parameter_count} | scores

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
        planned = yaml.safe_load(state["graphgps_ext"]["config"])["optim"]["max_epoch"]
        if planned == self.settings.schedule.max_epoch:
            self.optimizer.load_state_dict(state["optimizer"])
            self.scheduler.load_state_dict(state["scheduler"])
        else:
            self.join_longer_schedule(state)
        self.fabric.strategy.precision.load_state_dict(state["loss_scaler"])
        self.history, self.best_weights = (
            History(self.settings.schedule, state["rows"]),
            state["best_state_dict"],
        )
        self.batches_done = state["batches_done"]
        if self.processes.leads:
            self.tally = Tally.joined([state["tally"]])

    def join_longer_schedule(self, state: State) -> None:
        """The rate becomes what it would be by now, had the run been so long from its start."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".*lr_scheduler\.step")
            for _ in state["rows"]:
                self.scheduler.step()
        rates = [group["lr"] for group in self.optimizer.param_groups]
        self.optimizer.load_state_dict(state["optimizer"])
        for group, rate in zip(self.optimizer.param_groups, rates):
            group["lr"] = rate
