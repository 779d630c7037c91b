"""Finding result folders, whether `train` or a host wrote them, and reading their runs."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from graphgps_ext.common.config_files import flatten, read_settings
from graphgps_ext.common.conventions import DRAWN_SPLITS, LOWER_IS_BETTER, SPLITS
from graphgps_ext.errors import InputError, blaming, check_choice
from graphgps_ext.results.data_records import DataRecord, read_data_record
from graphgps_ext.results.folders import FORMAT_VERSION, ExperimentFolder, RunFolder
from graphgps_ext.results.rows import Row

READING = "dataset.columns.", "dataset.preprocess", "dataset.split_mode", "dataset.node_table"


@dataclass
class FinishedRun:
    """A finished run, with the scores of its best validation epoch."""

    folder: RunFolder
    seed: int
    split: int
    val: float
    test: float
    best_epoch: int
    epochs: int
    parameters: int
    epoch_seconds: float
    record: DataRecord | None = None


@dataclass
class Experiment:
    name: str
    data: str
    splitting: str
    metric: str
    lower_is_better: bool
    finished: list[FinishedRun]
    unfinished: list[str]  # The names of their folders.
    reading: str = ""  # The settings on which the data's fingerprint depends.

    @property
    def fingerprints(self) -> set[str]:
        return {run.record.fingerprint for run in self.finished if run.record}

    @property
    def task(self) -> tuple[str, str, str]:
        """The data, score and split. Scores can be compared only within one task."""
        return self.data.lower(), self.metric, self.splitting


def read_experiments(folders: Sequence[Path], metric: str | None = None) -> list[Experiment]:
    paths = list(dict.fromkeys(path.resolve() for folder in folders for path in find(folder)))
    names = distinct_names(paths)
    experiments = [read_experiment(path, name, metric) for path, name in zip(paths, names)]
    return [with_data_version(one, experiments) for one in experiments]


def with_data_version(experiment: Experiment, every: Sequence[Experiment]) -> Experiment:
    """Add its fingerprint to the name of data that was edited between experiments."""
    own = experiment.fingerprints
    if len(own) > 1:
        raise InputError(
            f"The runs of {experiment.name} were trained on different data, so they have no "
            "mean. Keep the runs of each version in a folder of their own."
        )
    alike = (e for e in every if (e.data, e.reading) == (experiment.data, experiment.reading))
    if own and any(other.fingerprints - own for other in alike):
        return replace(experiment, data=f"{experiment.data} ({min(own)[:6]})")
    return experiment


def distinct_names(paths: Sequence[Path], depth: int = 1) -> list[str]:
    """Name paths by their last `depth` parts, or by as many as tell each from the others."""

    def name(path: Path, parts: int) -> str:
        namesakes = sum(other.parts[-parts:] == path.parts[-parts:] for other in paths)
        return "/".join(path.parts[-parts:]) if namesakes == 1 else name(path, parts + 1)

    return [name(path, depth) for path in paths]


def find(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder.")
    if RunFolder(folder).started and folder.name.isdecimal():
        raise InputError(f"{folder} is a single run. Name its experiment, {folder.parent}.")
    if not (found := list(experiments_in(folder))):
        raise InputError(f"{folder} holds no results, such as my-config/0/val/stats.json.")
    return found


def experiments_in(folder: Path) -> Iterator[Path]:
    pattern = f"{glob.escape(str(folder))}/**/config.yaml"
    for config in sorted(map(Path, glob.glob(pattern, recursive=True))):  # noqa: PTH207, follows links
        runs = ExperimentFolder(config.parent).runs()
        if runs and not RunFolder(config.parent).started:
            yield config.parent


def read_experiment(path: Path, name: str, metric: str | None = None) -> Experiment:
    config = dict(flatten(read_settings(path / "config.yaml")))
    runs = {run: facts_of(run, config) for run in ExperimentFolder(path).runs()}
    shorter = {run.path for run in ExperimentFolder(path).shorter_runs()}
    known = {run: facts for run, facts in runs.items() if facts and run.path not in shorter}
    chosen_by = next((facts["metric_best"] for facts in known.values()), config.get("metric_best"))
    metric = metric or chosen_by or "loss"
    is_minimized = metric == chosen_by and config.get("metric_agg") == "argmin"
    return Experiment(
        name,
        data_name(config),
        splitting(config),
        metric,
        is_minimized or metric in LOWER_IS_BETTER,
        [outcome(run, facts, config, metric) for run, facts in known.items()],
        [run.path.name for run in runs if run not in known],
        str({key: value for key, value in sorted(config.items()) if key.startswith(READING)}),
    )


def facts_of(run: RunFolder, config: dict[str, Any]) -> Row | None:
    """Return a run's facts, or None if it is unfinished. For a host, the last rows tell that."""
    if run.finished:
        if (version := run.facts["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{run.path} has the format version {version}. Update graphgps_ext.")
        return run.facts
    if (run.path / "attempts.json").exists():
        return None
    try:
        lasts = {run.rows(split)[-1]["epoch"] for split in SPLITS}
    except (FileNotFoundError, IndexError, InputError):  # A kill can tear the last line.
        return None
    if min(lasts) + 1 < config.get("optim.max_epoch", 0):
        return None
    return run.best_by(config.get("metric_best", "auto"), config.get("metric_agg", "argmax"))


def outcome(run: RunFolder, facts: Row, config: dict[str, Any], metric: str) -> FinishedRun:
    epoch, number = facts["best_epoch"], int(run.path.name)
    _, val, test = (run.row(split, epoch) for split in SPLITS)
    training = run.rows("train")
    with blaming(run.path):
        check_choice("score", metric, [name for name in val if name in test])
    if config.get("run_multiple_splits"):
        seed, split = config.get("seed", 0), number
    else:
        seed, split = number, config.get("dataset.split_index", 0)
    return FinishedRun(
        run,
        facts.get("seed", seed),
        facts.get("split_index", split),
        val[metric],
        test[metric],
        epoch,
        training[-1]["epoch"] + 1,
        training[-1]["params"],
        median(row["time_epoch"] for row in training),
        read_data_record(run),
    )


def data_name(config: dict[str, Any]) -> str:
    kind = str(config.get("dataset.format", "")).removeprefix("PyG-")
    if kind == "files":
        return str(Path(config.get("dataset.dir", ""), config["dataset.name"]))
    # The name of a superpixel set only says how its edges were made.
    return kind if kind.lower().endswith("superpixels") else str(config.get("dataset.name", kind))


def splitting(config: dict[str, Any]) -> str:
    if file := config.get("dataset.split_file"):
        return file
    mode = config.get("dataset.split_mode", "standard")
    return f"{mode} {config.get('dataset.split')}" if mode in DRAWN_SPLITS else mode
