"""The runs in a comparison's folder: their configs, making them, and reading them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphgps_ext.common.config_files import config_text, flatten, read_settings
from graphgps_ext.comparison.budget import Length
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.heats import Entry, Heats, Round
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.errors import InputError
from graphgps_ext.machine.cores import allowed_threads
from graphgps_ext.machine.files import replace_file
from graphgps_ext.pipeline import resolve
from graphgps_ext.report.reading import Experiment, read_experiment
from graphgps_ext.results.comparisons import SHORT, ComparisonFolder
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.ownership import EarlierResults
from graphgps_ext.runner.execution.pool import Pool
from graphgps_ext.runner.execution.run_many import run_many, unfinished
from graphgps_ext.runner.plans import RunPlan, by_experiment, plan_runs, resolve_experiment


class ComparisonRuns:
    def __init__(self, design: Design, folder: ComparisonFolder, pool: Pool) -> None:
        self.design, self.folder, self.pool = design, folder, pool
        share = max(allowed_threads() // pool.jobs, 1)
        self.threads = {"num_threads": design.request.settings.get("num_threads", share)}
        self.failed: set[str] = set()  # They are tried once in each call.

    @property
    def rounds(self) -> list[Round]:
        """The rounds of heats that are planned so far."""
        stored = self.folder.record.get("heats", [])
        return [Round(one["length"], [Entry(*row) for row in one["entries"]]) for one in stored]

    @property
    def entries(self) -> list[Entry]:
        return [entry for one in self.rounds for entry in one.entries]

    @property
    def finalists(self) -> list[str]:
        """The models of the final, which are all of them if there were no heats."""
        return self.folder.record.get("finalists", self.design.models)

    def record_round(self, new: Round) -> None:
        self.folder.note(heats=[one._asdict() for one in (*self.rounds, new)])

    def batches(self, length: Mapping[str, Any]) -> int:
        """Count the batches in an epoch of a length, or of a config."""
        per_pass = self.design.batches_per_pass
        return min(int(length["train.batches_per_epoch"]) or per_pass, per_pass)

    def steps(self, length: Length) -> int:
        own = length | self.design.request.settings
        return int(own["optim.max_epoch"]) * self.batches(own)

    def trial_plan(self, title: str, model: str, settings: Mapping[str, Any]) -> RunPlan:
        own = {"out_dir": str(self.folder.heats), **settings, **self.design.request.settings}
        config = resolve(self.threads | self.design.settings(model) | own)
        file = self.folder.heats / f"{title}.yaml"
        return plan_runs(file, [config], dataset=self.design.dataset)[0]

    def train_heats(self, entries: Sequence[Entry], length: Length) -> None:
        plans = [
            self.trial_plan(str(entry), entry.model, {**length, "optim.base_lr": entry.rate})
            for entry in entries
        ]
        self.train(plans, f"Heats, round {entries[0].round}: {self.steps(length):,} steps each.")

    def train_final(self, models: Sequence[str]) -> None:
        record = self.folder.record
        for name in {*models, *self.design.models}:
            self.write_config(name, is_finalist=name in models)
        plans = [plan for name in models if name not in self.failed for plan in self.plans(name)]
        steps, seeds = self.steps(record["length"]), record["seeds"]
        self.train(
            plans, f"Final: {', '.join(models)}, with {steps:,} steps and {seeds} seeds each."
        )

    def train(self, plans: Sequence[RunPlan], title: str) -> None:
        try:
            if unfinished(plans):
                print(f"\n{title}", flush=True)
            results = run_many(plans, self.pool)
        except EarlierResults as error:
            raise InputError(
                f"{error.objection}. The models are no longer trained alike. Choose another --out."
            ) from None
        self.failed |= {result.plan.file.stem for result in results if result.error}
        for first, *_ in by_experiment(plans):
            if any(run.finished for run in first.experiment.runs()):
                first.experiment.aggregate(first.config.round)

    def write_config(self, name: str, is_finalist: bool) -> None:
        """Write a model's config. In one that exists, only a finalist's epochs may grow."""
        length, file = self.folder.record["length"], self.folder.config(name)
        if file.exists():
            settings = dict(flatten(read_settings(file)))
            if not is_finalist or settings["optim.max_epoch"] >= length["optim.max_epoch"]:
                return
            settings["optim.max_epoch"] = length["optim.max_epoch"]
        else:
            settings = {"out_dir": str(self.folder.path)} | self.design.settings(name) | length
            if entry := self.heats().best_entries.get(name.removesuffix(SHORT)):
                settings["optim.base_lr"] = entry.rate
            settings |= self.design.request.settings
        title = f"{name} on {self.design.request.data}, from graphgps-ext compare."
        replace_file(file, config_text(settings, title))

    def plans(self, name: str) -> list[RunPlan]:
        """Plan a model's runs from its config in the folder, which may have moved since."""
        here = {key: self.design.first.config[key] for key in ("dataset.dir", "dataset.version")}
        here |= {"out_dir": self.folder.path, "dataset.cache_dir": self.folder.path / "cache"}
        overrides = [str(word) for pair in (here | self.threads).items() for word in pair]
        file = self.folder.config(name)
        settings = self.folder.record.get("kept", {}) | dict(flatten(read_settings(file)))
        overrides += ["train.auto_resume", "True"]
        config = resolve_experiment(file, overrides, settings=settings)
        configs = (config | {"seed": seed} for seed in range(self.folder.record["seeds"]))
        return plan_runs(file, configs, dataset=self.design.dataset)

    def heats(self) -> Heats:
        results = {}
        for entry in self.entries:
            if RunFolder((path := self.folder.heats / str(entry)) / "0").finished:
                results[entry] = read_experiment(path, entry.model)
        # With its range cut by the parts, it could not show that range is of no use.
        is_only_gps_cut = self.design.gps_attends_in_parts and not self.design.is_cut
        return Heats(results, barred=["gps"] if is_only_gps_cut else [])

    def latest(self, name: str) -> RunFolder | None:
        """Return a finished run of a model, from the final or else from its last heats."""
        heats = (self.folder.heats / str(e) for e in reversed(self.entries) if e.model == name)
        runs = (RunFolder(path / "0") for path in (self.folder.path / name, *heats))
        return next((run for run in runs if run.finished), None)

    def standings(self) -> Standings:
        record, heats = self.folder.record, self.heats()
        paths = (self.folder.path / name for name in self.finalists)
        finalists = [read_experiment(p, p.name) for p in paths if (p / "config.yaml").exists()]
        others: dict[str, Experiment] = {
            name: heats.results[entry] for name, entry in heats.best_entries.items()
        }
        counts, is_fixed = self.design.counts, self.design.has_fixed_split
        test_per_train = 0 if is_fixed else counts["test"] / counts["train"]
        return Standings(finalists, range(record["seeds"]), test_per_train, others)
