"""Which runs a job may write: never over results of other settings, unless it is told to."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from graphgps_ext.common.config import Config
from graphgps_ext.errors import StorageError
from graphgps_ext.machine import slurm
from graphgps_ext.machine.files import replace_file, writing
from graphgps_ext.results.changes import FREE_KEYS, RUN_KEYS, describe_changes
from graphgps_ext.results.folders import ExperimentFolder, RunFolder
from graphgps_ext.results.locks import is_busy, lock_experiment, locked
from graphgps_ext.results.rows import read_rows
from graphgps_ext.results.stored_runs import stored_config

REMEDY = "Set name_tag or out_dir to keep them. Otherwise delete them, or give `train` --overwrite."


class EarlierResults(StorageError):
    """A folder holds results that a new run would replace, or be mixed with."""

    def __str__(self) -> str:
        return f"{self.objection}. {REMEDY}"

    @property
    def objection(self) -> str:
        return self.args[0]


def is_own(run: RunFolder) -> bool:
    """Tell whether this SLURM job worked on `run` before it was requeued."""
    attempts = run.path / "attempts.json"
    if not (slurm.restart_count() and attempts.exists()):
        return False
    return any(attempt["slurm_job"] == slurm.job_id() for attempt in read_rows(attempts))


@dataclass
class Claim:
    """Runs that are about to start in `folder`, each with its config."""

    folder: ExperimentFolder
    configs: Mapping[str, Config]  # by the names of their folders
    overwrite: bool = False
    # Says how the data differs from a stored run's, once it is loaded.
    data_change: Callable[[RunFolder], str] | None = None

    def check(self) -> list[RunFolder]:
        """Return the runs that `overwrite` will delete. Without it, any such run is an error."""
        in_the_way = []
        for run in self.folder.runs():
            if reason := self.objection(run):
                if not self.overwrite:
                    raise EarlierResults(f"{run.path} holds earlier results {reason}")
                in_the_way.append(run)
        return in_the_way

    def objection(self, run: RunFolder) -> str:
        """Say why a stored run stands in the way, or return nothing if it does not."""
        claimed = run.path.name in self.configs
        if not run.started and (claimed or not is_busy(self.folder, run)):
            return ""
        if not run.written_config:
            return "of another program"
        # A requeued job gets the same command, and must not overwrite its own work.
        if claimed and self.overwrite and not is_own(run):
            return "of the same run"
        now = self.configs[run.path.name if claimed else min(self.configs)]
        free = FREE_KEYS if claimed else FREE_KEYS | RUN_KEYS
        if self.extends(run):
            free = free | {"optim.max_epoch"}
        if changes := describe_changes(stored_config(run, now), now, free):
            return f"with other values of {changes}"
        if self.data_change and run.started and (change := self.data_change(run)):
            return f"from other data: {change}"
        if self.extends(run):
            can_go_on = not claimed or (run.path / "ckpt/latest.ckpt").exists()
            return "" if can_go_on else "of fewer epochs, and no checkpoint to go on from"
        if claimed and "host" not in now and not now.train.auto_resume:
            return "of the same run, and train.auto_resume is off"
        return ""

    def extends(self, run: RunFolder) -> bool:
        """Tell whether the config asks for more epochs than `run` was given. A host's cannot."""
        wanted = self.configs[min(self.configs)]
        if self.overwrite or "host" in wanted:
            return False
        return 0 < run.max_epoch < wanted.optim.max_epoch

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the runs, delete what is to be overwritten, and store the configs."""
        with ExitStack() as locks:
            with lock_experiment(self.folder):
                for name in self.configs:
                    locks.enter_context(locked(self.folder, name))
                self.delete(self.check())
                for name, config in self.configs.items():
                    if self.extends(run := self.folder.run(name)):
                        (run.path / "run.json").unlink(missing_ok=True)
                    if not run.finished:
                        for place in run.path, self.folder.path:
                            replace_file(place / "config.yaml", config.as_node.dump().encode())
            yield

    def delete(self, runs: list[RunFolder]) -> None:
        with ExitStack() as locks, writing(self.folder.path):
            for name in {run.path.name for run in runs} - self.configs.keys():
                locks.enter_context(locked(self.folder, name))
            for run in runs:
                shutil.rmtree(run.path)
            if runs:
                shutil.rmtree(self.folder.path / "agg", ignore_errors=True)
