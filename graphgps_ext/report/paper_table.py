"""The table of a paper: a row for each model, and columns for each data set."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from graphgps_ext.errors import InputError
from graphgps_ext.report.reading import Experiment
from graphgps_ext.report.statistics import Mean
from graphgps_ext.report.tables import Bold, render

COLUMNS = "runs", "parameters", "s/epoch"


def paper_table(experiments: Sequence[Experiment], style: str, percent: bool = False) -> str:
    """Tabulate the test scores, with each data set's best mean in bold.

    A model is named by its layer, or by its folder where that does not tell it from another.
    """
    if not (finished := [one for one in experiments if one.finished]):
        raise InputError("No run has finished, so there is nothing to put into a table.")
    uses = Counter((one.task, one.layer.lower()) for one in finished)
    tasks: dict[object, dict[str, Experiment]] = defaultdict(dict)
    for one in finished:
        is_clear = one.layer and uses[one.task, one.layer.lower()] == 1
        tasks[one.task][one.layer if is_clear else one.name] = one
    rows = {name: [name] for task in tasks.values() for name in task}
    header, groups = ["model"], [("", 1)]
    for task in tasks.values():
        first = next(iter(task.values()))
        scores = {name: Mean.of([run.test for run in one.finished]) for name, one in task.items()}
        best = (min if first.lower_is_better else max)(score.mean for score in scores.values())
        header += [f"{first.metric} {'↓' if first.lower_is_better else '↑'}", *COLUMNS]
        groups.append((first.data, 1 + len(COLUMNS)))
        for name, row in rows.items():
            if name not in task:
                row += [""] * (1 + len(COLUMNS))
                continue
            text, runs = scores[name].text(percent), task[name].finished
            row += [Bold(text) if scores[name].mean == best else text, str(len(runs))]
            row += [f"{runs[0].parameters:,}", seconds(median(run.epoch_seconds for run in runs))]
    return render([header, *rows.values()], style, groups)


def seconds(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
