"""`graphgps-ext report`: a row for each experiment, or for each run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from graphgps_ext.errors import InputError, check_choice, needing_extra
from graphgps_ext.report.paper_table import paper_table
from graphgps_ext.report.reading import Experiment, FinishedRun, read_experiments
from graphgps_ext.report.statistics import Mean, paired_test
from graphgps_ext.report.tables import render
from graphgps_ext.results.digits import rounded, score_text
from graphgps_ext.results.rows import Row
from graphgps_ext.results.safe_csv import csv_text

NUMBERS = {"parameters": ",", "epoch_seconds": ".3g", "p": ".2g"}


def report(
    folders: Sequence[Path],
    style: str = "terminal",
    *,
    metric: str | None = None,
    against: Sequence[str] = (),
    each_run: bool = False,
    by_dataset: bool = False,
    percent: bool = False,
    curves: Path | None = None,
    overwrite: bool = False,
) -> str:
    experiments = read_experiments(folders, metric)
    for name in against:
        check_choice("experiment", name, [experiment.name for experiment in experiments])
        if not any(one.finished for one in experiments if one.name == name):
            raise InputError(f"{name} has no finished run to compare with.")
    tasks = defaultdict(list)
    for experiment in experiments:
        tasks[experiment.task].append(experiment)
    if curves is not None:
        with needing_extra("plots"):
            from graphgps_ext.report.pictures import draw_curves, save

        save(draw_curves(list(tasks.values())), curves, overwrite)
    if by_dataset:
        if each_run or style == "csv":
            raise InputError("--by-dataset is for reading, and takes neither --runs nor csv.")
        return paper_table(experiments, style, percent)
    if each_run:
        rows = [row for task in tasks.values() for one in task for row in run_rows(one)]
    else:
        rows = [row for task in tasks.values() for row in task_rows(task, against)]
    if style == "csv":
        return csv_text(dict(spread(row, 100 if percent else 1)) for row in rows).rstrip("\n")
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    header = [name.replace("epoch_seconds", "s/epoch") for name in columns]
    cells = [[cell(name, row[name], percent) for name in columns] for row in rows]
    return render([header, *cells], style)


def task_rows(task: Sequence[Experiment], against: Sequence[str]) -> Iterator[Row]:
    reference = choose_reference(task, against)
    for experiment in task:
        runs = experiment.finished
        row: Row = {"data": experiment.data, "model": experiment.name, "score": experiment.metric}
        row |= {"runs": len(runs)} | dict.fromkeys(("val", "test", "parameters", "epoch_seconds"))
        row |= dict.fromkeys(("against", "pairs", "p"))
        if runs:
            row["val"] = Mean.of([r.val for r in runs])
            row["test"] = Mean.of([r.test for r in runs])
            row["parameters"] = runs[0].parameters
            row["epoch_seconds"] = median(run.epoch_seconds for run in runs)
        if runs and reference and experiment is not reference:
            row["p"], row["pairs"] = paired_test(*paired_scores(experiment, reference))
            row["against"] = reference.name
        yield row | {"unfinished": " ".join(experiment.unfinished) or None}


def choose_reference(task: Sequence[Experiment], against: Sequence[str]) -> Experiment | None:
    """Choose the experiment that was named, or else the best on validation."""

    def merit(experiment: Experiment) -> tuple[bool, float]:
        score = fmean(run.val for run in experiment.finished)
        return experiment.name in against, -score if experiment.lower_is_better else score

    return max((experiment for experiment in task if experiment.finished), key=merit, default=None)


def paired_scores(ours: Experiment, theirs: Experiment) -> list[dict[Hashable, float]]:
    """Return both experiments' test scores by seed and split, where they tested the same rows."""
    runs = [{(run.seed, run.split): run for run in one.finished} for one in (ours, theirs)]

    def is_pair(first: FinishedRun, second: FinishedRun) -> bool:
        if first.record is None or second.record is None:
            return True
        return np.array_equal(first.record.parts["test"], second.record.parts["test"])

    keys = [key for key in runs[0] if key in runs[1] and is_pair(runs[0][key], runs[1][key])]
    return [{key: own[key].test for key in keys} for own in runs]


def run_rows(experiment: Experiment) -> Iterator[Row]:
    about = {"data": experiment.data, "model": experiment.name, "score": experiment.metric}
    facts = "seed", "split", "val", "test", "best_epoch", "epochs", "parameters", "epoch_seconds"
    for run in experiment.finished:
        yield about | {name: getattr(run, name) for name in facts} | {"unfinished": None}
    for name in experiment.unfinished:
        yield about | dict.fromkeys(facts) | {"unfinished": name}


def spread(row: Row, scale: float) -> Iterator[tuple[str, Any]]:
    """Yield a row's cells with one number in each."""
    for name, value in row.items():
        if isinstance(value, Mean):
            yield name, rounded(scale * value.mean, 8)
            yield f"{name}_std", rounded(scale * value.std, 8)
        elif name in ("val", "test") and value is not None:
            yield name, rounded(scale * value, 8)
        else:
            yield name, value


def cell(name: str, value: Any, percent: bool) -> str:
    if value is None:
        return ""
    if isinstance(value, Mean):
        return value.text(percent)
    if name in ("val", "test"):
        return f"{100 * value:.2f}" if percent else score_text(value)
    return format(value, NUMBERS.get(name, ""))
