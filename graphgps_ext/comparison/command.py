"""A comparison from start to end. Called again, it goes on where it stopped."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from graphgps_ext.common.config_files import config_text
from graphgps_ext.comparison.budget import REHEARSED_BATCHES, TooLittleTime, rehearse, schedule
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.request import Request
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.errors import InputError, check_at_least
from graphgps_ext.machine.cores import allowed_threads
from graphgps_ext.machine.files import replace_file
from graphgps_ext.pipeline import resolve
from graphgps_ext.report.reading import read_experiment
from graphgps_ext.results.changes import describe_changes
from graphgps_ext.results.comparisons import ComparisonFolder
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import locked
from graphgps_ext.results.ownership import EarlierResults
from graphgps_ext.results.safe_csv import csv_text
from graphgps_ext.runner.execution.pool import Pool
from graphgps_ext.runner.execution.run_many import run_many
from graphgps_ext.runner.plans import RunPlan, by_experiment, plan_runs, resolve_experiment

MOST_JOBS = 8
FEWEST_SEEDS = 3  # are run even if time is up
CLOSING_SECONDS = 5
# Keys that would merge the models, or their runs.
RESERVED = {
    *("seed", "run_multiple_splits", "out_dir", "name_tag", "pretrained.dir"),
    *("model.type", "gnn.layer_type", "gt.layer_type"),
}
DATA_KEYS = [
    f"dataset.{key}"
    for key in ("name", "task", "task_type", "split_mode", "to_undirected", "columns.label")
]


class ComparisonResult(NamedTuple):
    folder: ComparisonFolder
    standings: Standings
    verdict: str


def compare(
    request: Request, out: Path | None = None, jobs: int | None = None, started: float | None = None
) -> ComparisonResult:
    """Make a comparison. The minutes count from `started`, a reading of `time.monotonic`."""
    deadline = (started or time.monotonic()) + 60 * request.minutes - CLOSING_SECONDS
    jobs = (1 if request.has_gpu else min(allowed_threads(), MOST_JOBS)) if jobs is None else jobs
    check_at_least(1, **{"--jobs": jobs})
    name = Path(request.data).resolve().name.split(".")[0]
    folder = ComparisonFolder((out or Path("results", f"{name}-compare")).expanduser().absolute())
    design = described(request, str(folder.path / "cache"), folder.record.get("kept"))
    if request.given is not None:
        request.given.store()
    with locked(ExperimentFolder(folder.path), "comparison"):
        contest = Contest(design, folder, Pool(jobs), deadline)
        contest.plan()
        return contest.conclude(contest.run())


def inspect(request: Request) -> None:
    """Print how `compare` would read the data, or refuse it as that would."""
    described(request, "")


def described(request: Request, cache: str, kept: dict[str, Any] | None = None) -> Design:
    for key in request.settings.keys() & RESERVED:
        raise InputError(f"`compare` does not take {key}. See its flags, or use `train`.")
    design = Design(request, cache, kept)
    print(*design.description(), sep="\n", flush=True)
    return design


class Contest:
    def __init__(
        self, design: Design, folder: ComparisonFolder, pool: Pool, deadline: float
    ) -> None:
        self.design, self.folder, self.pool, self.deadline = design, folder, pool, deadline
        share = max(allowed_threads() // pool.jobs, 1)
        self.threads = {"num_threads": design.request.settings.get("num_threads", share)}

    def terms(self) -> dict[str, Any]:
        """Return what a comparison that goes on must share with its start."""
        asked = vars(self.design.request)
        terms = {f"--{key}": asked[key] for key in ("minutes", "seeds", "parameters")}
        terms |= {key: value for key, value in self.design.shared.items() if key in DATA_KEYS}
        terms |= asked["settings"] | {"the data": self.design.dataset.fingerprint}
        return json.loads(json.dumps(terms))

    def plan(self) -> None:
        design, terms = self.design, self.terms()
        if not (record := self.folder.record):
            self.folder.check_is_free(design.models)
            self.folder.note(terms=terms, length=self.length())
        elif changes := describe_changes(record["terms"], terms):
            raise InputError(
                f"{self.folder.path} holds a comparison with other values of {changes}. Choose "
                "another --out."
            )
        print(
            f"Models: {', '.join(design.models)}; about {design.parameters:,} parameters, "
            f"{self.steps:,} steps and {design.request.seeds} seeds each.\n",
            flush=True,
        )

    def length(self) -> dict[str, Any]:
        request, per_pass = self.design.request, self.design.batches_per_pass
        if "optim.max_epoch" in request.settings:
            epochs = int(request.settings["optim.max_epoch"])
            length = {"optim.max_epoch": epochs, "train.batches_per_epoch": per_pass}
            return length | {"optim.num_warmup_epochs": epochs // 20}
        print("Timing the models. The first time, this also compiles kernels.", flush=True)
        short, plans = {"train.batches_per_epoch": min(REHEARSED_BATCHES, per_pass)}, []
        for name in reversed(self.design.models):
            config = resolve(self.threads | self.design.settings(name) | short)
            plans += plan_runs(self.folder.config(name), [config], dataset=self.design.dataset)
        costs = sorted(self.pool.map(rehearse, plans), key=lambda cost: cost.step)
        costs.append(costs[-2])  # for the winner's short-range copy
        # More processes than models would leave all waiting for the slowest run.
        share = min(self.pool.jobs, len(costs) / 2) / request.seeds
        left = self.deadline - time.monotonic()
        try:
            return schedule(costs, left * share, per_pass)
        except TooLittleTime as lack:
            needed = math.ceil(request.minutes + (lack.seconds / share - left) / 60)
            raise InputError(
                f"The models would hardly be trained in this time. Give --minutes {needed} or more."
            ) from None

    @property
    def steps(self) -> int:
        length = self.folder.record["length"] | self.design.request.settings
        per_pass = self.design.batches_per_pass
        batches = min(int(length["train.batches_per_epoch"]) or per_pass, per_pass)
        return int(length["optim.max_epoch"]) * batches

    def write_config(self, name: str) -> None:
        length = self.folder.record["length"]
        settings = self.design.settings(name) | length | self.design.request.settings
        title = f"{name} on {self.design.request.data}, from graphgps-ext compare."
        place = {"out_dir": str(self.folder.path)}
        replace_file(self.folder.config(name), config_text(place | settings, title))

    def run(self) -> Standings:
        models = self.design.models
        seeds = self.train(models, range(self.design.request.seeds), self.deadline)
        standings = self.standings(models, seeds)
        if (control := standings.control) is None:
            return standings
        self.train([control], seeds, math.inf)
        return self.standings([*models, control], seeds)

    def train(self, models: Sequence[str], seeds: Sequence[int], deadline: float) -> list[int]:
        """Train seed by seed, so that all models have the same seeds if time runs out.

        Return those seeds.
        """
        plans = [plan for name in reversed(models) for plan in self.plans(name, seeds)]
        clock, begun, late = time.monotonic(), set[int](), math.inf

        def may_start(plan: RunPlan) -> bool:
            nonlocal late
            seed, now = plan.config.seed, time.monotonic()
            is_optional = begun and seed not in begun and seed >= FEWEST_SEEDS
            if is_optional and now + (now - clock) / len(begun) > deadline:
                late = seed
            begun.add(seed)
            return seed < late

        try:
            run_many(sorted(plans, key=lambda plan: plan.config.seed), self.pool, may_start)
        except EarlierResults as error:
            raise InputError(
                f"{error.objection}. The models are no longer trained alike. Choose another --out."
            ) from None
        for first, *_ in by_experiment(plans):
            if any(run.finished for run in first.experiment.runs()):
                first.experiment.aggregate(first.config.round)
        if late < math.inf:
            print(f"Time is up after {late} seeds. The same command runs the others.")
        return [seed for seed in seeds if seed < late]

    def plans(self, name: str, seeds: Sequence[int]) -> list[RunPlan]:
        """Plan a model's runs from its config in the folder, which may have moved since."""
        if not (file := self.folder.config(name)).exists():
            self.write_config(name)
        here = {key: self.design.first.config[key] for key in ("dataset.dir", "dataset.version")}
        here |= {"out_dir": self.folder.path, "dataset.cache_dir": self.folder.path / "cache"}
        overrides = [str(word) for pair in (here | self.threads).items() for word in pair]
        config = resolve_experiment(file, ["train.auto_resume", "True", *overrides])
        configs = (config | {"seed": seed} for seed in seeds)
        return plan_runs(file, configs, dataset=self.design.dataset)

    def standings(self, models: Sequence[str], seeds: Sequence[int]) -> Standings:
        started = [name for name in models if (self.folder.path / name / "config.yaml").exists()]
        experiments = [read_experiment(self.folder.path / name, name) for name in started]
        counts, is_fixed = self.design.counts, self.design.has_fixed_split
        return Standings(experiments, seeds, 0 if is_fixed else counts["test"] / counts["train"])

    def conclude(self, standings: Standings) -> ComparisonResult:
        folder, verdict = self.folder, standings.verdict(self.steps)
        best = standings.best_run.folder.title
        replace_file(folder.table, csv_text(standings.rows()).encode())
        folder.note(verdict=verdict, helped=standings.helped, best_run=best)
        print(f"\n{standings.table()}\n")
        if failed := [name for name in self.design.models if name not in standings.models]:
            print(f"Left out, since a run failed: {', '.join(failed)}.")
        print(f"{verdict}\n")
        if self.design.has_fixed_split:
            print("All seeds share one split, so p covers the luck of training, not of the split.")
        if find_spec("matplotlib"):
            from graphgps_ext.report.pictures import draw_standings, save

            save(draw_standings(list(standings.models.values())), folder.picture, overwrite=True)
        else:
            print("There is no plot, since it needs the extra 'plots'.")
        print(f"Wrote {folder.path}. `predict` on that folder uses {best}, the best on validation.")
        return ComparisonResult(folder, standings, verdict)
