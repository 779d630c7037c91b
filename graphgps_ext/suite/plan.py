"""The runs of a suite, which of them remain, and the commands that carry them out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from graphgps_ext.config_files import find_config, shipped_configs
from graphgps_ext.errors import InputError, suggestion
from graphgps_ext.pipeline.configure import Run, current_config
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.ownership import Claim
from graphgps_ext.runner.claiming import claim_runs, configure_experiment
from graphgps_ext.runner.own_data import data_change
from graphgps_ext.runner.starting import load_data
from graphgps_ext.suite.child import PROGRAM
from graphgps_ext.suite.hosted import Host

STAGES = ("prepare", "run", "aggregate")


class Job(NamedTuple):
    config: Path
    seed: int
    folder: RunFolder


@dataclass
class Suite:
    """Making one checks its configs, and that they agree with the results already there."""

    configs: Sequence[Path]
    seeds: Sequence[int]
    overrides: Sequence[str] = ()
    host: Host | None = None
    max_requeues: int = 0
    claims: dict[Path, Claim] = field(init=False)

    def __post_init__(self) -> None:
        for key in {"seed", "run_multiple_splits"} & {*self.overrides[::2]}:
            raise InputError(f"Runs are chosen by --seeds, so {key} cannot be set.")
        self.claims = {config: self.claim(config) for config in self.configs}
        folders = [claim.folder.path for claim in self.claims.values()]
        for folder in folders:
            if folders.count(folder) > 1:
                raise InputError(f"Two configs would both write {folder}. Rename one of them.")
        for claim in self.claims.values():
            claim.check()

    def claim(self, config: Path) -> Claim:
        if self.host is not None:
            return self.host.claim(config, self.seeds, self.overrides)
        kept = configure_experiment(config, self.resuming_overrides)
        if current_config().run_multiple_splits:
            raise InputError(f"{config} sets run_multiple_splits, which only `train` can run.")
        index = current_config().dataset.split_index
        return claim_runs(config, [Run(str(seed), seed, index) for seed in self.seeds], kept)

    def check_data(self) -> None:
        """Refuse stored runs whose files have been edited since, which would be skipped as done."""
        for config, claim in self.claims.items():
            if self.host is None and any(run.started for run in claim.folder.runs()):
                configure_experiment(config, self.resuming_overrides)
                if current_config().dataset.format.lower() == "files":
                    source = load_data(Run(str(self.seeds[0]), self.seeds[0], 0))
                    replace(claim, data_change=partial(data_change, source)).check()

    @property
    def resuming_overrides(self) -> list[str]:
        return ["train.auto_resume", "True", *self.overrides]

    def jobs(self) -> list[Job]:
        return [
            Job(config, seed, self.claims[config].folder.run(str(seed)))
            for config, seed in product(self.configs, self.seeds)
        ]

    def remaining(self) -> list[Job]:
        return [job for job in self.jobs() if not self.is_done(job)]

    def is_done(self, job: Job) -> bool:
        return job.folder.finished and not self.claims[job.config].extends(job.folder)

    def show(self) -> None:
        for job in self.jobs():
            state = "resume" if job.folder.started else "start"
            print(f"{'skip' if self.is_done(job) else state:<7}{job.folder.path}", flush=True)

    def stage_command(self, stage: str, jobs: Sequence[Job]) -> list[str]:
        """This suite again, cut down to one stage of some jobs."""
        configs = [f"--cfg={config}" for config in dict.fromkeys(job.config for job in jobs)]
        seeds = ",".join(map(str, dict.fromkeys(job.seed for job in jobs)))
        options = [f"--only={stage}", *configs, f"--seeds={seeds}"]
        if self.host is not None:
            options += [f"--host={self.host.main}", f"--max-requeues={self.max_requeues}"]
        return [*PROGRAM, "lrgb", *options, *self.overrides]

    def job_command(self, job: Job) -> list[str]:
        if self.host is not None:
            return self.stage_command("run", [job])
        options = [f"--cfg={job.config}", f"--max-requeues={self.max_requeues}"]
        return [*PROGRAM, "train", *options, "seed", str(job.seed), *self.resuming_overrides]


def choose_configs(datasets: Sequence[str], models: Sequence[str]) -> list[Path]:
    shipped = {
        path.stem: path for name, path in shipped_configs().items() if name.startswith("lrgb/")
    }
    known_datasets = [name.removesuffix("-GPS-ALS") for name in shipped if name.endswith("GPS-ALS")]
    configs = []
    for dataset in datasets:
        prefix = f"{spelling('data set', dataset, known_datasets)}-"
        known_models = [name.removeprefix(prefix) for name in shipped if name.startswith(prefix)]
        configs += [shipped[prefix + spelling("model", model, known_models)] for model in models]
    return list(dict.fromkeys(configs))


def spelling(what: str, given: str, known: Sequence[str]) -> str:
    for name in known:
        if name.lower() == given.lower():
            return name
    raise InputError(
        f"Unknown {what} '{given}'. {suggestion(given, known)} Other configs go under --cfg."
    )


def named_configs(names: Sequence[str]) -> list[Path]:
    return list(dict.fromkeys(find_config(name).absolute() for name in names))


def check_finished(remaining: Sequence[Job]) -> None:
    if remaining:
        titles = ", ".join(job.folder.title for job in remaining)
        raise InputError(f"These runs did not finish: {titles}. The same command tries again.")
