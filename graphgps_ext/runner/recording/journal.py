"""All that a run writes as it goes. Only the leading process calls these methods."""

from __future__ import annotations

import time
import uuid

import torch
from pytorch_lightning.loggers import WandbLogger

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.machine.signals import Stopped
from graphgps_ext.results.checkpoints import Checkpoints, State
from graphgps_ext.results.digits import score_text
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.rows import Row, append_row, rounded_row, write_rows
from graphgps_ext.runner.recording.progress import Display, Progress
from graphgps_ext.runner.recording.provenance import kernel_backends, record_attempt
from graphgps_ext.runner.recording.wandb_log import start_tracking, track_epoch
from graphgps_ext.runner.training.loop import Loop


class Journal:
    """Writes a run's rows, log and checkpoints. `about` goes into every checkpoint."""

    def __init__(self, folder: RunFolder, loop: Loop, about: State, display: Display) -> None:
        self.folder, self.loop, self.config = folder, loop, loop.config
        self.about: State = {**about, "id": uuid.uuid4().hex}
        self.checkpoints, self.saved_at = Checkpoints(folder), time.monotonic()
        self.progress = Progress(folder, loop.config, display if loop.processes.leads else "silent")
        self.tracker: WandbLogger | None = None

    @property
    def position(self) -> str:
        done = self.loop.batches_done
        return f"epoch {self.loop.epoch}" + f" after batch {done}" * (done > 0)

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() - self.saved_at >= 60 * self.config.train.ckpt_minutes

    def find_checkpoint(self) -> State | None:
        if (state := self.checkpoints.newest(self.progress.say)) is None:
            return None
        self.about["id"] = state["graphgps_ext"]["id"]
        return state

    def begin(self, earlier_backend: str | None, notes: list[str]) -> None:
        loop, processes, say = self.loop, self.loop.processes, self.progress.say
        config = self.config
        record_attempt(
            self.folder,
            epoch=loop.epoch,
            batches_done=loop.batches_done,
            accelerator=config.accelerator,
            processes=processes.size,
            threads=torch.get_num_threads(),
            backends=kernel_backends(loop.model, processes.fabric.device),
        )
        say(
            f"seed {config.seed}, split {config.dataset.split_index}, {loop.parameter_count:,} "
            f"parameters, {self.about['data']}, on {f'{processes.size} × ' * (processes.size > 1)}"
            f"{config.accelerator}"
        )
        for note in notes:
            say(note)
        if loop.epoch or loop.batches_done:
            say(f"resuming at {self.position}")
            if earlier_backend == "triton" != self.about["backend"]:
                say(f"the run has used Triton, but goes on with back end {self.about['backend']}")
            self.progress.bar.update(loop.epoch)
        if self.folder.started:  # Rows after the checkpoint are about to be written again.
            self.write_history()
        if config.wandb.use:
            self.tracker = start_tracking(self.folder, self.about["id"], config)

    def rounded(self, row: Row) -> Row:
        """Round a row for the files. The best epoch is chosen from the exact scores."""
        return rounded_row(row, self.config.round) | {"lr": row["lr"]}

    def write_history(self) -> None:
        for split in SPLITS:
            write_rows(
                self.folder.stats_file(split), map(self.rounded, self.loop.history.rows(split))
            )

    def add_epoch(self) -> None:
        history = self.loop.history
        for split, row in history.epochs[-1].items():
            append_row(self.folder.stats_file(split), self.rounded(row))
        self.progress.epoch(history.epochs[-1], history.best)
        if self.tracker is not None:
            track_epoch(self.tracker, history)

    def save(self, state: State) -> None:
        self.checkpoints.save_latest(state | {"graphgps_ext": self.about})
        self.save_best()
        self.saved_at = time.monotonic()

    def save_best(self) -> None:
        if best := self.loop.history.best:
            state = {"epoch": best["val"]["epoch"], "state_dict": self.loop.best_weights}
            self.checkpoints.save_best(state | {"graphgps_ext": self.about})

    def say_stopped(self, stop: Stopped) -> None:
        outlook = "To go on, run the same command"
        if not self.config.train.auto_resume:
            outlook += " with train.auto_resume True"
        if not self.config.train.enable_ckpt:
            outlook = "There is no checkpoint, because train.enable_ckpt is off"
        self.progress.say(f"stopped by {stop.signal.name} at {self.position}. {outlook}.")

    def finish(self) -> None:
        history, metric = self.loop.history, self.config.metric_best
        train, val, test = (history.best[split] for split in SPLITS)
        self.write_history()  # Durably, this time.
        if self.config.train.enable_ckpt:
            self.save_best()
        self.folder.finish(
            seed=self.config.seed,
            split_index=self.config.dataset.split_index,
            metric_best=metric,
            best_epoch=val["epoch"],
            **self.loop.monitor.summary(
                [row for rows in history.epochs for row in rows.values()], self.rounded(train)
            ),
        )
        self.progress.say(
            f"best epoch {val['epoch']} of {self.loop.epoch}: "
            f"val {metric} {score_text(val[metric])}, test {metric} {score_text(test[metric])}"
        )

    def close(self) -> None:
        self.progress.close()
        if self.tracker is not None:
            self.tracker.experiment.finish()  # So that the next seed gets a run of its own.
