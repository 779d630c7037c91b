"""An experiment's folder, in GraphGPS's layout. `docs/train.md` describes the files."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphgps_ext.datasets.splits import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.files import replace_file

FORMAT_VERSION = 1

Row = dict[str, Any]


class Score(NamedTuple):
    """The test score at the best validation epoch, over the finished runs."""

    mean: float
    std: float
    metric: str
    runs: int

    def __str__(self) -> str:
        count = f"{self.runs} run{'s' * (self.runs > 1)}"
        return f"test {self.metric} {self.mean:.4f} ± {self.std:.4f} over {count}"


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

    def stats_file(self, split: str) -> Path:
        return self.path / split / "stats.json"

    def rows(self, split: str) -> list[Row]:
        """A host that resumes repeats epochs, and then the later row counts."""
        return list({row["epoch"]: row for row in read_rows(self.stats_file(split))}.values())

    def finish(self, **facts: Any) -> None:
        write_rows(self.path / "run.json", [{"format_version": FORMAT_VERSION, **facts}])

    def best(self, split: str) -> Row:
        """The row of `split` at the best validation epoch."""
        return self.row(split, self.facts["best_epoch"])

    def row(self, split: str, epoch: int) -> Row:
        rows = self.rows(split) if self.stats_file(split).exists() else []
        if (row := next((row for row in rows if row["epoch"] == epoch), None)) is None:
            raise InputError(f"{self.stats_file(split)} has no row for the best epoch, {epoch}.")
        return row

    def best_by(self, metric: str, aggregation: str) -> Row:
        """The facts of a host's run, from the rows: a host that resumes forgets its best epoch."""
        if metric == "auto":
            metric, aggregation = "loss", "argmin"
        scored = [row for row in self.rows("val") if not math.isnan(row.get(metric, math.nan))]
        if not scored:
            raise InputError(f"{self.stats_file('val')} has no value of metric_best, {metric}.")
        best = (max if aggregation == "argmax" else min)(scored, key=lambda row: row[metric])
        return {"metric_best": metric, "best_epoch": best["epoch"]}


class ExperimentFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, config: Path, out_dir: str, name_tag: str) -> "ExperimentFolder":
        name = f"{config.stem}-{name_tag}" if name_tag else config.stem
        return cls(Path(out_dir).expanduser() / name)

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.path / name)

    def runs(self) -> list[RunFolder]:
        numbered = (path.name for path in self.path.glob("*/") if path.name.isdecimal())
        return [self.run(name) for name in sorted(numbered, key=int)]

    def aggregate(self, digits: int) -> Score:
        """Write `agg/` from all finished runs, of which there must be one."""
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
        metric = runs[0].facts["metric_best"]
        return Score(best["test"][metric], best["test"][f"{metric}_std"], metric, len(runs))


def mean_row(rows: Sequence[Row], digits: int) -> Row:
    """Means and population standard deviations, under the first row's epoch, as GraphGPS does."""
    keys = [key for key in rows[0] if key != "epoch" and all(key in row for row in rows)]
    table = np.array([[row[key] for key in keys] for row in rows], dtype=float)
    merged = {"epoch": rows[0]["epoch"]}
    for key, mean, std in zip(keys, table.mean(0).tolist(), table.std(0).tolist(), strict=True):
        merged[key] = round(mean, digits + 3 * (key == "lr"))
        merged[f"{key}_std"] = round(std, digits)
    return merged


def read_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError:
            raise InputError(f"Line {number} of {path} is damaged. Mend or remove it.") from None
    return rows


def as_lines(rows: Iterable[Row]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    replace_file(path, as_lines(rows))


def append_row(path: Path, row: Row) -> None:
    earlier = path.read_bytes() if path.exists() else b""
    replace_file(path, earlier + as_lines([row]), durable=False)
