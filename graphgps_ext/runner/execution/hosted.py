"""The config of a run inside a GraphGPS checkout, and what its rows say about it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from yacs.config import CfgNode

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import merge_overrides, merge_settings, read_settings
from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.results.folders import RunFolder, host_metric
from graphgps_ext.runner.plans import TrialScore

# What is read here, with the hosts' defaults. The host checks all other keys.
DEFAULTS = {"out_dir": "results", "name_tag": "", "metric_best": "auto", "metric_agg": "argmax"}
# Without the first, a host deletes the run's folder. It cannot save when a signal comes.
RESUMING = ("train.auto_resume", "True", "train.ckpt_period", "1")


def host_config(
    file: Path, overrides: Sequence[str], settings: Mapping[str, Any] | None = None
) -> Config:
    """Read a host's config without the host. `settings` are those of a file that is not written."""
    node = CfgNode(DEFAULTS | {"host": True}, new_allowed=True)
    merge_settings(node, settings or read_settings(file), str(file))
    merge_overrides(node, overrides)
    return Config(node)


def mark_finished(run: RunFolder, settings: Config) -> None:
    for split in SPLITS:
        if not run.stats_file(split).exists():
            raise InputError(f"The host wrote no {run.stats_file(split)}.")
    run.finish(seed=settings.seed, **run.best_by(settings.metric_best, settings.metric_agg))


class RowWatcher:
    """Tells `on_epoch` of each new row that a host has written for its validation split."""

    def __init__(
        self, run: RunFolder, config: Config, on_epoch: Callable[[TrialScore], None]
    ) -> None:
        self.file, self.config, self.on_epoch = run.stats_file("val"), config, on_epoch
        self.metric, self.choose = host_metric(config.metric_best, config.metric_agg)
        self.scores: list[float] = []
        self.progress = 0.0

    def __call__(self) -> None:
        *lines, _ = self.file.read_bytes().split(b"\n") if self.file.exists() else [b""]
        for row in map(json.loads, lines[len(self.scores) :]):  # The last line may be half written.
            if math.isnan(score := row.get(self.metric, math.nan)):
                raise InputError(
                    f"The validation {self.metric} is missing in epoch {row['epoch']}."
                )
            self.scores.append(score)
            self.report((row["epoch"] + 1) / self.config.optim.max_epoch)

    def finish(self) -> None:
        """Count the run as complete, for a host that has stopped early by a rule of its own."""
        if 0 < self.progress < 1:
            self.report(1)

    def report(self, progress: float) -> None:
        self.progress = progress
        self.on_epoch(TrialScore(progress, self.choose(self.scores)))
