"""One job's part in a study."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import FrozenTrial, Trial, TrialState

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import (
    find_config,
    find_space,
    flatten,
    given_keys,
    read_settings,
)
from graphgps_ext.errors import InputError, StorageError, blaming, check_at_least
from graphgps_ext.pipeline import SplitRule, build, resolve, with_device
from graphgps_ext.pipeline.migration import study_record, without_defaults
from graphgps_ext.pipeline.resolving import completed, read_config
from graphgps_ext.results.changes import FREE_KEYS
from graphgps_ext.results.digits import rounded
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import lock_experiment
from graphgps_ext.runner.execution.run_many import run_many
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import Plan, repeated
from graphgps_ext.runner.starting import load_for, run_data
from graphgps_ext.runner.training.history import History
from graphgps_ext.runner.training.processes import Processes
from graphgps_ext.tuning.outcome import describe, write_best_config, write_trials
from graphgps_ext.tuning.space import Space, draw, probes, read_space
from graphgps_ext.tuning.study import Study

STAGES = 10  # of a run. Trials are compared after each, whatever their number of epochs.


class BaseConfig:
    """The config that every trial starts from. Later edits to its file do not reach the study."""

    def __init__(self, file: Path, overrides: Sequence[str]) -> None:
        config = resolve(file, overrides)
        name = ExperimentFolder.of(file, config).path
        self.file, self.folder = file, name.with_name(f"{name.name}-study")
        self.kept = study_record(self.folder, config).get("kept", {})
        # A drawn split is fixed, or later runs would be tested on rows that chose their settings.
        rule = SplitRule.of(config)
        defaults = self.kept or ({"dataset.split_seed": rule.seed} if rule.is_drawn else {})
        self.unchecked = read_config(file, overrides, defaults)
        self.keys = [*given_keys(file, overrides), *without_defaults(defaults)]

    def given(self, settings: Mapping[str, str]) -> dict[str, Any]:
        """Return the keys that the file, the overrides and a trial's settings set."""
        config = self.unchecked.merged(settings)
        return {key: config[key] for key in (*self.keys, *settings) if key in config}

    def resolved(self, settings: Mapping[str, str]) -> Config:
        return with_device(completed(self.unchecked.merged(settings)))


def tune(
    name: str,
    space: str | None,
    overrides: Sequence[str] = (),
    trials: int = 50,
    repeat: int = 1,
    minutes: float = math.inf,
    prune: bool = True,
) -> None:
    """Run trials of a config's study until it has `trials`, and write the best config so far."""
    check_at_least(1, **{"--trials": trials})
    deadline = time.monotonic() + 60 * minutes
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    base = BaseConfig(find_config(name), overrides)
    space_file = find_space(space or default_space(base.unchecked))
    dimensions = read_space(space_file, base.unchecked)
    with blaming(base.file):
        config = base.resolved({})
        if Processes(config).size > 1:
            raise InputError("A trial takes one process. Start several jobs: they share the study.")
        configs = repeated(config, repeat)
        data = run_data(configs[0], dataset := load_for(config))
        build(data.config, data.pretrained)
    with blaming(space_file):
        check_space(dimensions, base, data.config.share)
    study = Study(base.folder, data.config.metric_agg == "argmin", prune)
    study.join(config, study_terms(config, configs, space_file, dataset.fingerprint), base.kept)
    metric, best_file = data.config.metric_best, base.folder / f"{base.file.stem}-tuned.yaml"
    del dataset, data  # A trial may read the data in another way.

    def write_outcome() -> None:
        with lock_experiment(study.folder):
            write_trials(study)
            if best := study.best:
                write_best_config(best_file, base.given(best.user_attrs["settings"]), study, metric)

    while time.monotonic() < deadline:
        with study.next_trial(trials, config.seed, partial(draw, dimensions)) as trial:
            if trial is None:
                break
            print(describe(run_trial(study, trial, base, repeat), metric), flush=True)
        write_outcome()
    write_outcome()
    if failed := sum(trial.state == TrialState.FAIL for trial in study.trials):
        print(f"{failed} of {len(study.trials)} trials failed. trials.csv has their errors.")
    if study.best:
        print(f"Best of {len(study.trials)}: {describe(study.best, metric)}\nWrote {best_file}")
    elif all(trial.state.is_finished() for trial in study.trials):
        raise InputError(f"No trial has a score. See {study.folder.path / 'trials.csv'}.")


def default_space(config: Config) -> str:
    """Choose a space. That of the ALS paper swaps in its own networks, which have no encoders."""
    has_encoders = config.dataset.node_encoder or config.dataset.edge_encoder
    return "spaces/any-model" if has_encoders else "spaces/als-paper"


def check_space(space: Space, base: BaseConfig, share: Config) -> None:
    """Check that each value gives a model, for data with the widths in `share`."""
    widths = {f"share.{key}": value for key, value in share.items()}

    def objection(settings: Mapping[str, str]) -> str:
        try:
            build(base.resolved(settings) | widths)
        except ValueError as error:
            return str(error)
        return ""

    for name, trials in probes(space):
        if all(map(objection, trials)):
            raise InputError(f"No trial can have {name}. {objection(trials[0])}")


def study_terms(config: Config, runs: Sequence[Config], space: Path, data: str) -> dict[str, Any]:
    """Return all that makes trials comparable. Defaults are left out, so a release may add keys."""
    terms = without_defaults({key: config[key] for key in config.keys() - FREE_KEYS})
    terms["seeds and splits"] = [(run.seed, run.dataset.split_index) for run in runs]
    return terms | dict(flatten(read_settings(space), "the space's ")) | {"the data": data}


def run_trial(study: Study, trial: Trial, base: BaseConfig, repeat: int) -> FrozenTrial:
    start, state, scores = time.monotonic(), TrialState.COMPLETE, list[float]()

    def report(score: float) -> None:
        scores.append(score)
        trial.report(score, stage := len(scores))
        if stage < STAGES * len(plans) and study.is_behind(stage, score):
            raise optuna.TrialPruned

    try:
        config = base.resolved(trial.user_attrs["settings"])
        trial.set_user_attr("accelerator", config.accelerator)
        folder = study.folder.run(str(trial.number))
        plans = [Plan(one, folder, base.file) for one in repeated(config, repeat)]
        train_by_stages(plans, report)
    except optuna.TrialPruned:
        state = TrialState.PRUNED
    except (StorageError, OSError):
        raise
    except Exception as error:  # Otherwise these settings would end every job that resumes.
        state = TrialState.FAIL
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        trial.set_user_attr("error", f"{kind}{error}")
    trial.set_user_attr("seconds", round(time.monotonic() - start, 1))
    return study.optuna.tell(trial, scores[-1] if state == TrialState.COMPLETE else None, state)


def train_by_stages(plans: Sequence[Plan], report: Callable[[float], None]) -> None:
    """Make a trial's runs. After each stage, report the mean of their best validation scores."""
    finished: list[float] = []
    stages = 0

    def on_epoch(history: History) -> None:
        nonlocal stages
        config, score = history.config, history.best_score
        due = (
            STAGES
            if history.is_complete
            else STAGES * len(history.epochs) // config.optim.max_epoch
        )
        while stages < STAGES * len(finished) + due:
            stages += 1
            report(rounded(fmean([*finished, score]), config.round + 2))
        if history.is_complete:
            finished.append(score)

    run_many([replace(plan, on_epoch=on_epoch) for plan in plans], ThisProcess("silent"))
