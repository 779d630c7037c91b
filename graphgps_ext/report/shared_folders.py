"""Runs that a fork has written one after another into the same files, with no config beside them.

Each run starts again at epoch 0. Its config is in the log, where GraphGPS and its forks print it.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from graphgps_ext.common.config_files import as_settings
from graphgps_ext.errors import InputError
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.rows import Row, read_rows

CONFIG_LINE = re.compile(r"( *)(\w+):(?: (.*))?")
FIRST_EPOCH = re.compile(r"val: \{'epoch': 0,")


class SharedRun(RunFolder):
    """The run at one place in the files, counting from 0."""

    def __init__(self, path: Path, place: int) -> None:
        super().__init__(path)
        self.place, self.title = place, f"{path.name}, run {place}"

    def rows(self, split: str) -> list[Row]:
        parts = by_run(read_rows(self.stats_file(split)))
        rows = parts[self.place] if self.place < len(parts) else []
        return list({row["epoch"]: row for row in rows}.values())


def by_run(rows: list[Row]) -> list[list[Row]]:
    starts = [place for place, row in enumerate(rows) if not place or row["epoch"] == 0]
    return [rows[start:stop] for start, stop in zip(starts, [*starts[1:], len(rows)])]


def is_mixed(training_rows: list[Row]) -> bool:
    """Tell whether epochs jump ahead, or keep repeating. A resumed run only steps back."""
    steps = np.diff([row["epoch"] for row in training_rows])
    return bool((steps > 1).any() or (steps == 0).sum() > 1)


def shared_runs(path: Path) -> list[tuple[RunFolder, dict[str, Any]]]:
    """List a folder's runs, each with its config. That is empty unless the log tells it."""
    train, val = (by_run(read_rows(RunFolder(path).stats_file(s))) for s in ("train", "val"))
    if len(train) > 1 and (len(train) != len(val) or any(map(is_mixed, train))):
        raise InputError(
            f"The rows of several runs in {path} cannot be told apart, since they ran side by side "
            "or one broke off. Start the fork with `graphgps-ext host`, which gives each a folder."
        )
    count = len(val)
    log = path / "logging.log"
    configs = logged_configs(log.read_text(errors="replace")) if log.exists() else []
    configs = configs if len(configs) == count else [{}] * count
    return [(SharedRun(path, place), config) for place, config in enumerate(configs)]


def logged_configs(log: str) -> list[dict[str, Any]]:
    """Return the config that was printed last before each first epoch."""
    configs, words, groups, is_printing = [], list[str](), list[str](), False
    for line in log.splitlines():
        if line.startswith(("accelerator: ", "benchmark: ", "bn:")) and not is_printing:
            words, is_printing = [], True  # The keys are sorted, so these come first.
        if is_printing and (match := CONFIG_LINE.fullmatch(line.rstrip())):
            groups[len(match[1]) // 2 :] = [match[2]]
            words += [".".join(groups), match[3]] if match[3] else []
        else:
            is_printing = False
            configs += [as_settings(words)] if FIRST_EPOCH.match(line) else []
    return configs
