"""The table of a comparison, with a row for each model and for each reference."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.comparison.contenders import contender
from graphgps_ext.comparison.references import Reference
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.report.reading import FinishedRun
from graphgps_ext.report.statistics import Mean
from graphgps_ext.results.rows import Row


def table_rows(
    standings: Standings,
    references: Mapping[str, Reference],
    batches: Callable[[Mapping[str, Any]], int],
) -> list[Row]:
    """Return the rows of comparison.csv. `batches` counts those in an epoch of a config."""
    rows = []
    for name, model in standings.models.items():
        runs, config = model.finished, model.finished[0].folder.written_config
        val, test = Mean.of([run.val for run in runs]), Mean.of([run.test for run in runs])
        is_tested = name in standings.finalists and model is not standings.baseline
        row: Row = {"model": name, "range": contender(name).range, "score": standings.metric}
        row |= {"val": val.mean, "val_std": val.std, "test": test.mean, "test_std": test.std}
        row |= {"runs": len(runs), "parameters": runs[0].parameters}
        row["seconds"] = fmean(map(seconds, runs))
        row["p"] = standings.p(model, standings.baseline) if is_tested else None
        rows.append(row | {"steps": runs[0].epochs * batches(config), "rate": config.optim.base_lr})
    for name, reference in references.items():
        row = dict.fromkeys(rows[0]) | {"model": name, "range": "reference", "runs": 1}
        row |= {"score": standings.metric, "val": reference.val, "test": reference.test.score}
        rows.append(row | {"seconds": reference.seconds})
    return rows


def table_cells(standings: Standings, rows: Sequence[Row]) -> list[list[str]]:
    """Format the rows for a reader, below a header."""

    def score(row: Row, split: str) -> str:
        spread = f" ± {standings.number(row[f'{split}_std'])}" if row["runs"] > 1 else ""
        return standings.number(row[split]) + spread

    shown = {"runs": "", "steps": ",", "rate": "g", "parameters": ",", "seconds": ".1f", "p": ".2g"}
    header = ["model", "range", *(f"{split} {standings.metric}" for split in SPLITS[1:])]
    header += [*list(shown)[:-2], "s/run", f"p against {standings.baseline.name}"]
    return [header] + [
        [
            *(row["model"], row["range"], score(row, "val"), score(row, "test")),
            *("" if row[key] is None else format(row[key], how) for key, how in shown.items()),
        ]
        for row in rows
    ]


def seconds(run: FinishedRun) -> float:
    return sum(row["time_epoch"] for split in SPLITS for row in run.folder.rows(split))
