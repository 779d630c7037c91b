"""A comparison from start to end. Called again, it goes on where it stopped."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from graphgps_ext.comparison.budget import REHEARSED_BATCHES, TooLittleTime, rehearse, schedule
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.request import Request
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.config_files import config_text
from graphgps_ext.cores import allowed_threads
from graphgps_ext.errors import InputError, StorageError, check_at_least
from graphgps_ext.files import replace_file
from graphgps_ext.pipeline.sources import remembering
from graphgps_ext.report.reading import read_experiment
from graphgps_ext.results.changes import describe_changes
from graphgps_ext.results.comparisons import ComparisonFolder
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import locked
from graphgps_ext.results.ownership import EarlierResults
from graphgps_ext.results.safe_csv import csv_text
from graphgps_ext.runner import train
from graphgps_ext.suite import Suite
from graphgps_ext.suite.plan import Job
from graphgps_ext.suite.pool import Pool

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


class Outcome(NamedTuple):
    folder: ComparisonFolder
    standings: Standings
    verdict: str


def compare(
    request: Request, out: Path | None = None, jobs: int | None = None, started: float | None = None
) -> Outcome:
    """`started` is the reading of `time.monotonic` from which the minutes count."""
    deadline = (started or time.monotonic()) + 60 * request.minutes - CLOSING_SECONDS
    jobs = (1 if request.has_gpu else min(allowed_threads(), MOST_JOBS)) if jobs is None else jobs
    check_at_least(1, **{"--jobs": jobs})
    name = Path(request.data).resolve().name.split(".")[0]
    folder = ComparisonFolder((out or Path("results", f"{name}-compare")).expanduser().absolute())
    pool = Pool(jobs, {})
    with remembering(pool.memory):
        design = described(request, str(folder.path / "cache"), folder.record.get("kept"))
    with locked(ExperimentFolder(folder.path), "comparison"):
        contest = Contest(design, folder, pool, deadline)
        contest.plan()
        return contest.conclude(contest.run())


def inspect(request: Request) -> None:
    """Print how `compare` would read the data, or refuse it as that would."""
    with remembering({}):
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
        """What a comparison that goes on must share with its start."""
        asked = asdict(self.design.request)
        terms = {f"--{key}": asked[key] for key in ("minutes", "seeds", "parameters")}
        terms |= {key: value for key, value in self.design.shared.items() if key in DATA_KEYS}
        terms |= asked["settings"] | {"the data": self.design.fingerprint}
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
        batches = min(REHEARSED_BATCHES, per_pass)
        configs = map(self.design.settings, reversed(self.design.models))
        tasks = [(self.threads | settings, batches) for settings in configs]
        costs = sorted(self.pool.map(rehearse, tasks), key=lambda cost: cost.step)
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
        """Seed by seed, so that all models have the same ones if time runs out. Returns those."""
        for name in models:
            if not self.folder.config(name).exists():
                self.write_config(name)
        place = [
            "out_dir",
            str(self.folder.path),
            "dataset.cache_dir",
            str(self.folder.path / "cache"),
        ]
        for key in "dir", "version":
            place += [f"dataset.{key}", str(self.design.first.settings.config.dataset[key])]
        overrides = [*place, "num_threads", str(self.threads["num_threads"])]
        try:
            suite = Suite([self.folder.config(name) for name in models], seeds, overrides)
        except EarlierResults as error:
            raise InputError(
                f"{error.objection}. The models are no longer trained alike. Choose another --out."
            ) from None
        remaining = suite.remaining()
        begun: list[int] = []
        clock = time.monotonic()

        def tasks() -> Iterator[tuple[Job, list[str]]]:
            rounds = 0
            for seed in seeds:
                jobs, now = [job for job in remaining if job.seed == seed], time.monotonic()
                is_late = rounds and now + (now - clock) / rounds > deadline
                if jobs and is_late and len(begun) >= FEWEST_SEEDS:
                    return
                begun.append(seed)
                rounds += bool(jobs)
                yield from ((job, overrides) for job in reversed(jobs))

        for done, line in enumerate(self.pool.map(run_job, tasks()), 1):
            print(f"[{done}/{len(remaining)}] {line}", flush=True)
        if len(begun) < len(seeds):
            print(f"Time is up after {len(begun)} seeds. The same command runs the others.")
        return begun

    def standings(self, models: Sequence[str], seeds: Sequence[int]) -> Standings:
        started = [name for name in models if (self.folder.path / name / "config.yaml").exists()]
        experiments = [read_experiment(self.folder.path / name, name) for name in started]
        counts, is_fixed = self.design.counts, self.design.has_fixed_split
        return Standings(experiments, seeds, 0 if is_fixed else counts["test"] / counts["train"])

    def conclude(self, standings: Standings) -> Outcome:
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
        return Outcome(folder, standings, verdict)


def run_job(task: tuple[Job, list[str]]) -> str:
    """One model's failure, such as a loss that diverges, does not end the others."""
    job, overrides = task
    try:
        train(str(job.config), [*overrides, "seed", str(job.seed)])
    except StorageError:
        raise
    except InputError as error:
        return f"{job.folder.title} failed: {error}"
    metric = job.folder.facts["metric_best"]
    return f"{job.folder.title}: val {metric} {job.folder.best('val')[metric]:.4g}"
