"""Finding result folders, whether `train` or a host wrote them, and reading their runs."""

from __future__ import annotations

import glob
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from graphgps_ext.common.config_files import flatten, read_settings
from graphgps_ext.common.conventions import DRAWN_SPLITS, LOWER_IS_BETTER, SPLITS, layer_key
from graphgps_ext.errors import InputError, blaming, check_choice
from graphgps_ext.report.shared_folders import shared_runs
from graphgps_ext.results.changes import FREE_KEYS, RUN_KEYS
from graphgps_ext.results.data_records import DataRecord, read_data_record
from graphgps_ext.results.folders import FORMAT_VERSION, ExperimentFolder, RunFolder
from graphgps_ext.results.rows import Row

LABELS = RUN_KEYS | {"run_id", "params"}  # by which the logged configs of one experiment differ
NAMED_BY_VARIANT = "ZINC", "AQSOL", "MalNetTiny"  # Their dataset.name is a word like "subset".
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
    layer: str = ""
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
    experiments = []
    for path, name in zip(paths, distinct_names(paths)):
        if has_runs(path):
            experiments.append(read_experiment(path, name, metric))
        if RunFolder(path).stats_file("val").exists():
            experiments += read_shared_folder(path, name, metric)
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
    if RunFolder(folder).started and folder.name.isdecimal() and has_runs(folder.resolve().parent):
        raise InputError(f"{folder} is a single run. Name its experiment, {folder.parent}.")
    if not (found := list(experiments_in(folder))):
        raise InputError(f"{folder} holds no results, such as my-config/0/val/stats.json.")
    return found


def experiments_in(folder: Path) -> list[Path]:
    """List the folders that hold numbered runs and a config, or else the rows of runs."""

    def holders(name: str, depth: int) -> set[Path]:
        pattern = f"{glob.escape(str(folder))}/**/{name}"
        files = glob.glob(pattern, recursive=True)  # noqa: PTH207, follows links
        return {Path(file).parents[depth] for file in files}

    usual = set(filter(has_runs, holders("config.yaml", 0)))
    others = (path for path in holders("val/stats.json", 1) if path.name != "agg")
    found = usual | {p for p in others if not (p.parent in usual and p.name.isdecimal())}
    return sorted(path for path in found if not is_trial(path))


def has_runs(path: Path) -> bool:
    return (path / "config.yaml").exists() and bool(ExperimentFolder(path).runs())


def is_trial(path: Path) -> bool:
    return any((study / "study.jsonl").exists() for study in list(path.resolve().parents)[:3])


def read_experiment(path: Path, name: str, metric: str | None = None) -> Experiment:
    folder, config = ExperimentFolder(path), dict(flatten(read_settings(path / "config.yaml")))
    shorter = {run.path for run in folder.shorter_runs()}
    by_split = bool(config.get("run_multiple_splits"))
    runs = {}
    for run in folder.runs():
        own = config | {"dataset.split_index" if by_split else "seed": int(run.path.name)}
        runs[run.path.name] = run, own, None if run.path in shorter else facts_of(run, config)
    return experiment_of(name, config, runs, metric)


def read_shared_folder(path: Path, name: str, metric: str | None) -> list[Experiment]:
    """Read runs that have no folders of their own. Only those of one known config are averaged."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    beside = RunFolder(path).written_config or RunFolder(path.parent).written_config
    for place, (run, config) in enumerate(found := shared_runs(path)):
        config = config or (dict(beside) if len(found) == 1 else {})
        config = config or {"metric_best": metric or "auto", "seed": place, "unknown": place}
        kind = {key: value for key, value in config.items() if key not in FREE_KEYS | LABELS}
        groups[repr(kind)][f"run {place}"] = run, config, facts_of(run, config)
    names = [name] if len(groups) == 1 else [f"{name} #{n + 1}" for n in range(len(groups))]
    return [
        experiment_of(title, next(iter(runs.values()))[1], runs, metric)
        for title, runs in zip(names, groups.values())
    ]


def experiment_of(
    name: str, config: dict[str, Any], runs: Mapping[str, tuple[Any, ...]], metric: str | None
) -> Experiment:
    """Sum up some runs, each given with its own config and, if it has finished, its facts."""
    known = [(run, facts, own) for run, own, facts in runs.values() if facts]
    chosen_by = next((facts["metric_best"] for _, facts, _ in known), config.get("metric_best"))
    metric = metric or chosen_by or "loss"
    is_minimized = metric == chosen_by and config.get("metric_agg") == "argmin"
    return Experiment(
        name,
        data_name(config),
        splitting(config),
        metric,
        is_minimized or metric in LOWER_IS_BETTER,
        [outcome(*one, metric) for one in known],
        [title for title, (*_, facts) in runs.items() if not facts],
        layer_name(config),
        str({key: value for key, value in sorted(config.items()) if key.startswith(READING)}),
    )


def facts_of(run: RunFolder, config: dict[str, Any]) -> Row | None:
    """Return a run's facts, or None if it is unfinished. For a host, the last rows tell that."""
    if run.finished:
        if (version := run.facts["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{run.path} has the format version {version}. Update graphgps_ext.")
        return run.facts
    if (run.path / "attempts.json").exists() or not run.has_epochs(
        config.get("optim.max_epoch", 0)
    ):
        return None
    metric = config.get("metric_best", "auto")
    return run.best_by(
        metric, config.get("metric_agg", "argmin" if metric in LOWER_IS_BETTER else "argmax")
    )


def outcome(run: RunFolder, facts: Row, config: dict[str, Any], metric: str) -> FinishedRun:
    epoch = facts["best_epoch"]
    _, val, test = (run.row(split, epoch) for split in SPLITS)
    training = run.rows("train")
    with blaming(run.path):
        check_choice("score", metric, [name for name in val if name in test])
    return FinishedRun(
        run,
        facts.get("seed", config.get("seed", 0)),
        facts.get("split_index", config.get("dataset.split_index", 0)),
        val[metric],
        test[metric],
        epoch,
        training[-1]["epoch"] + 1,
        training[-1]["params"],
        median(row["time_epoch"] for row in training),
        read_data_record(run),
    )


def layer_name(config: dict[str, Any]) -> str:
    """Return the layer, or else the network if that has left GraphGym's default layer unused."""
    layer, network = config.get(layer_key(config), ""), config.get("model.type", "gnn")
    return network if layer == "generalconv" and network != "gnn" else layer


def data_name(config: dict[str, Any]) -> str:
    kind = str(config.get("dataset.format", "")).removeprefix("PyG-")
    if kind == "files":
        return str(Path(config.get("dataset.dir", ""), config["dataset.name"]))
    if kind in NAMED_BY_VARIANT:
        return f"{kind} {config.get('dataset.name', 'none')}".removesuffix(" none")
    # The name of a superpixel set only says how its edges were made.
    return kind if kind.lower().endswith("superpixels") else str(config.get("dataset.name", kind))


def splitting(config: dict[str, Any]) -> str:
    if file := config.get("dataset.split_file"):
        return file
    mode = config.get("dataset.split_mode", "standard")
    return f"{mode} {config.get('dataset.split')}" if mode in DRAWN_SPLITS else mode
