"""A comparison from start to end. Called again, it goes on where it stopped."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

from graphgps_ext.comparison.conclusion import Conclusion
from graphgps_ext.comparison.contest import Contest
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.page import write_page
from graphgps_ext.comparison.references import Reference, references
from graphgps_ext.comparison.request import Request
from graphgps_ext.comparison.runs import ComparisonRuns
from graphgps_ext.errors import InputError, check_at_least
from graphgps_ext.machine.cores import allowed_threads
from graphgps_ext.machine.files import replace_file
from graphgps_ext.report.tables import render
from graphgps_ext.results.changes import describe_changes
from graphgps_ext.results.comparisons import ComparisonFolder
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import locked
from graphgps_ext.results.safe_csv import csv_text
from graphgps_ext.runner.execution.pool import Pool
from graphgps_ext.runner.prediction.final_model import final_model
from graphgps_ext.runner.prediction.forest import Forest
from graphgps_ext.runner.starting import run_data

MOST_JOBS = 8
FOREST_SHARE = 0.04  # of the minutes
ONE_SPLIT = {"dataset.split_seed": 0}  # so that an ensemble has rows that no member trained on
# Keys that would merge the models, or their runs.
RESERVED = {
    *("seed", "run_multiple_splits", "out_dir", "name_tag", "pretrained.dir"),
    *("model.type", "gnn.layer_type", "gt.layer_type"),
}
DATA_KEYS = [
    f"dataset.{key}"
    for key in ("name", "task", "task_type", "split_mode", "to_undirected", "columns.label")
]


def compare(
    request: Request, out: Path | None = None, jobs: int | None = None, started: float | None = None
) -> Conclusion:
    """Make a comparison. The minutes count from `started`, a reading of `time.monotonic`."""
    started = started or time.monotonic()
    if jobs is not None:
        check_at_least(1, **{"--jobs": jobs})
    name = Path(request.data).resolve().name.split(".")[0]
    folder = ComparisonFolder((out or Path("results", f"{name}-compare")).expanduser().absolute())
    design = described(request, str(folder.path / "cache"), folder.record.get("kept", ONE_SPLIT))
    if request.given is not None:
        request.given.store()
    usual_jobs = 1 if request.has_gpu else min(allowed_threads(), MOST_JOBS, design.runs_in_memory)
    runs = ComparisonRuns(design, folder, Pool(jobs or max(int(usual_jobs), 1)))
    with locked(ExperimentFolder(folder.path), "comparison"):
        minutes = request.minutes - folder.record.get("minutes", 0)  # Earlier calls had the rest.
        contest = Contest(runs, started + 60 * minutes)
        begin_or_check(contest)
        scored = scored_references(runs)
        contest.run(scored["constant"].val)
        conclusion = Conclusion(runs, scored, contest.remedy())
        publish(conclusion)
    return conclusion


def inspect(request: Request) -> None:
    """Print how `compare` would read the data, or refuse it as that would."""
    described(request, "", ONE_SPLIT)


def described(request: Request, cache: str, kept: dict[str, Any]) -> Design:
    for key in request.settings.keys() & RESERVED:
        raise InputError(f"`compare` does not take {key}. See its flags, or use `train`.")
    design = Design(request, cache, kept)
    print(*design.description(), sep="\n", flush=True)
    return design


def begin_or_check(contest: Contest) -> None:
    """Record a new comparison, or make sure that this call asks for the one that was begun."""
    folder, design, asked = contest.runs.folder, contest.design, vars(contest.request)
    terms = {f"--{key}": asked[key] for key in ("seeds", "parameters")}
    terms |= {key: value for key, value in design.shared.items() if key in DATA_KEYS}
    terms = json.loads(json.dumps(terms | asked["settings"]))
    terms["the data"] = design.dataset.fingerprint
    if not (record := folder.record):
        folder.check_is_free(design.models)
        folder.note(terms=terms, **contest.begin())
    elif changes := describe_changes(record["terms"], terms):
        raise InputError(
            f"{folder.path} holds a comparison with other values of {changes}. "
            "Choose another --out."
        )


def scored_references(runs: ComparisonRuns) -> dict[str, Reference]:
    file, design = runs.folder.forest, runs.design
    data = run_data(runs.trial_plan("mlp", "mlp", {}).config, design.dataset)
    stored = Forest.regrown(file, allowed_threads()) if file.exists() else None
    scored, forest = references(data, stored, FOREST_SHARE * 60 * design.request.minutes)
    if stored is None:
        forest.store(file)
    return scored


def publish(conclusion: Conclusion) -> None:
    """Write the table, the record and the page, and print the answer."""
    folder, request = conclusion.runs.folder, conclusion.runs.design.request
    replace_file(folder.table, csv_text(conclusion.table).encode())
    folder.note(
        verdict=conclusion.sentence,
        helped=conclusion.verdict.helped,
        best_run=conclusion.members(conclusion.standings.winner)[0].title,
        forest_wins_with=conclusion.references["forest"].val if conclusion.forest_wins else None,
        minutes=max(request.minutes, folder.record.get("minutes", 0)),
    )
    write_page(conclusion, final := final_model(folder.path))
    print(f"\n{render(conclusion.cells, 'terminal')}\n")
    print(*conclusion.reasons, f"\n{conclusion.sentence}\n", sep="\n")
    print(f"Wrote {folder.page}. `predict` on that folder uses {final}.")
