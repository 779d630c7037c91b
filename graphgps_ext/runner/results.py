"""An experiment's folder, in GraphGPS's layout. `docs/train.md` describes the files."""

import json
import shutil
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml
from yacs.config import CfgNode

from graphgps_ext.datasets.splits import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.config_file import flatten

FORMAT_VERSION = 1
# Runs that differ only in these belong to one experiment.
PER_RUN_KEYS = {
    *("seed", "run_multiple_splits", "dataset.split_index", "dataset.dir", "out_dir", "run_dir"),
    *("accelerator", "devices", "num_threads", "num_workers", "print", "dataset.cache_dir"),
    *("wandb.use", "wandb.entity", "wandb.project", "wandb.name"),
}

Row = dict[str, Any]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def started(self) -> bool:
        return any(self.path.glob("*/stats.json"))

    @property
    def finished(self) -> bool:
        return (self.path / "run.json").exists()

    def append(self, split: str, row: Row) -> None:
        (self.path / split).mkdir(parents=True, exist_ok=True)
        with (self.path / split / "stats.json").open("a") as file:
            file.write(json.dumps(row) + "\n")

    def rows(self, split: str) -> list[Row]:
        lines = (self.path / split / "stats.json").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def finish(self, **facts: Any) -> None:
        write_rows(self.path / "run.json", [{"format_version": FORMAT_VERSION, **facts}])

    def best(self, split: str) -> Row:
        """The row of `split` at the best validation epoch."""
        epoch = json.loads((self.path / "run.json").read_text())["best_epoch"]
        return next(row for row in self.rows(split) if row["epoch"] == epoch)


class ExperimentFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.path / name)

    def runs(self) -> list[RunFolder]:
        numbered = (path.name for path in self.path.glob("*/") if path.name.isdecimal())
        return [self.run(name) for name in sorted(numbered, key=int)]

    def claim(self, names: Iterable[str], config: CfgNode, overwrite: bool) -> None:
        """Make room for these runs. Earlier results go only with `overwrite`."""
        record = self.path / config.cfg_dest
        earlier = [run for run in self.runs() if run.started]
        changed = changed_keys(record, config) if earlier and record.exists() else []
        in_the_way = earlier if changed else [run for run in map(self.run, names) if run.started]
        if in_the_way and not overwrite:
            found = f"with other values of {', '.join(changed)}" if changed else "of the same run"
            raise InputError(
                f"{in_the_way[0].path} holds earlier results {found}. Keep them by setting "
                "name_tag or out_dir, or replace them with --overwrite."
            )
        try:
            for run in in_the_way:
                shutil.rmtree(run.path)
            if in_the_way:
                shutil.rmtree(self.path / "agg", ignore_errors=True)
            self.path.mkdir(parents=True, exist_ok=True)
            record.write_text(config.dump())
        except OSError as error:
            raise InputError(f"Cannot write results: {error}. Check out_dir.") from error

    def aggregate(self, digits: int) -> tuple[dict[str, Row], int]:
        """Write `agg/` from all finished runs. Returns each split's best row, and their number."""
        runs = [run for run in self.runs() if run.finished]
        best = {split: mean_row([run.best(split) for run in runs], digits) for split in SPLITS}
        for split in SPLITS:
            by_epoch = defaultdict(list)
            for run in runs:
                for row in run.rows(split):
                    by_epoch[row["epoch"]].append(row)
            curve = [mean_row(by_epoch[epoch], digits) for epoch in sorted(by_epoch)]
            write_rows(self.path / "agg" / split / "stats.json", curve)
            write_rows(self.path / "agg" / split / "best.json", [best[split]])
        return best, len(runs)


def changed_keys(record: Path, config: CfgNode) -> list[str]:
    before, now = dict(flatten(yaml.safe_load(record.read_bytes()) or {})), dict(flatten(config))
    return sorted(key for key in (before.keys() & now) - PER_RUN_KEYS if before[key] != now[key])


def mean_row(rows: Sequence[Row], digits: int) -> Row:
    """Means and population standard deviations, under the first row's epoch, as GraphGPS does."""
    mean = {"epoch": rows[0]["epoch"]}
    for key in [key for key in rows[0] if key != "epoch" and all(key in row for row in rows)]:
        values = [row[key] for row in rows]
        mean[key] = round(statistics.fmean(values), digits + 3 * (key == "lr"))
        mean[f"{key}_std"] = round(statistics.pstdev(values), digits)
    return mean


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
