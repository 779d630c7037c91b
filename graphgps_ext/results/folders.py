"""An experiment's folder, in GraphGPS's layout. `docs/train.md` describes the files."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import read_settings
from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.results.digits import score_text
from graphgps_ext.results.rows import Row, mean_row, read_rows, write_rows

FORMAT_VERSION = 2


class Score(NamedTuple):
    """The test score at the best validation epoch, over the finished runs."""

    mean: float
    std: float
    metric: str
    runs: int

    def __str__(self) -> str:
        count = f"{self.runs} run{'s' * (self.runs > 1)}"
        return f"test {self.metric} {score_text(self.mean, self.std)} over {count}"


def run_name(config: Config) -> str:
    """Name a run's folder by its seed, or by its split if the splits vary."""
    return str(config.dataset.split_index if config.get("run_multiple_splits") else config.seed)


def host_metric(metric_best: str, metric_agg: str) -> tuple[str, Any]:
    """Return the score by which a host chooses its best epoch, and `min` or `max`."""
    if metric_best == "auto":
        return "loss", min
    return metric_best, max if metric_agg == "argmax" else min


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.title = f"{path.parent.name}/{path.name}"

    @property
    def started(self) -> bool:
        return any(self.path.glob("*/stats.json")) or any(self.path.glob("ckpt/*.ckpt"))

    @property
    def finished(self) -> bool:
        return (self.path / "run.json").exists()

    @property
    def facts(self) -> Row:
        return read_rows(self.path / "run.json")[0]

    @property
    def written_config(self) -> Config:
        """The config as it was stored, or an empty one. `stored_config` migrates it."""
        path = self.path / "config.yaml"
        return Config(read_settings(path) if path.exists() else {})

    @property
    def is_ours(self) -> bool:
        """Whether `train` made the run, and not a host, whose config lacks this key."""
        return "share.dim_edge" in self.written_config

    @property
    def max_epoch(self) -> int:
        return self.written_config.get("optim.max_epoch", 0)

    def stats_file(self, split: str) -> Path:
        return self.path / split / "stats.json"

    def rows(self, split: str) -> list[Row]:
        """Read a split's rows.

        A host that resumes repeats epochs, and then the later row counts.
        """
        return list({row["epoch"]: row for row in read_rows(self.stats_file(split))}.values())

    def has_epochs(self, count: float) -> bool:
        """Tell whether every split has a row for the last of `count` epochs."""
        try:
            return all(self.rows(split)[-1]["epoch"] + 1 >= count for split in SPLITS)
        except (FileNotFoundError, IndexError, InputError):  # A kill can tear the last line.
            return False

    def finish(self, **facts: Any) -> None:
        write_rows(self.path / "run.json", [{"format_version": FORMAT_VERSION, **facts}])

    def best(self, split: str) -> Row:
        """Return the row of `split` at the best validation epoch."""
        return self.row(split, self.facts["best_epoch"])

    def row(self, split: str, epoch: int) -> Row:
        rows = self.rows(split) if self.stats_file(split).exists() else []
        if (row := next((row for row in rows if row["epoch"] == epoch), None)) is None:
            raise InputError(f"{self.stats_file(split)} has no row for the best epoch, {epoch}.")
        return row

    def best_by(self, metric: str, aggregation: str) -> Row:
        """Find the best epoch from the rows, since a host that resumes forgets it."""
        metric, choose = host_metric(metric, aggregation)
        scored = [row for row in self.rows("val") if not math.isnan(row.get(metric, math.nan))]
        if not scored:
            raise InputError(f"{self.stats_file('val')} has no value of metric_best, {metric}.")
        best = choose(scored, key=lambda row: row[metric])
        return {"metric_best": metric, "best_epoch": best["epoch"]}


class ExperimentFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, file: Path, config: Mapping[str, Any]) -> "ExperimentFolder":
        """Return the folder of a config, which is named after its file."""
        name = f"{file.stem}-{tag}" if (tag := config.get("name_tag")) else file.stem
        return cls(Path(config["out_dir"]).expanduser() / name)

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.path / name)

    def runs(self) -> list[RunFolder]:
        numbered = (path.name for path in self.path.glob("*/") if path.name.isdecimal())
        return [self.run(name) for name in sorted(numbered, key=int)]

    def shorter_runs(self) -> list[RunFolder]:
        """List the finished runs that have had fewer epochs than another."""
        epochs = {run: run.max_epoch for run in self.runs() if run.finished}
        return [run for run, count in epochs.items() if count < max(epochs.values())]

    def aggregate(self, digits: int) -> Score:
        """Write `agg/` from the finished runs, of which there must be one."""
        shorter = {run.path for run in self.shorter_runs()}
        runs = [run for run in self.runs() if run.finished and run.path not in shorter]
        best = {split: mean_row([run.best(split) for run in runs], digits) for split in SPLITS}
        for split in SPLITS:
            by_epoch = defaultdict(list)
            for run in runs:
                for row in run.rows(split):
                    by_epoch[row["epoch"]].append(row)
            curve = [mean_row(by_epoch[epoch], digits) for epoch in sorted(by_epoch)]
            write_rows(self.path / "agg" / split / "stats.json", curve)
            write_rows(self.path / "agg" / split / "best.json", [best[split]])
        metric = runs[0].facts["metric_best"]
        return Score(best["test"][metric], best["test"][f"{metric}_std"], metric, len(runs))
