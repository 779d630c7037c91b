"""One job's part in a study."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import FrozenTrial, Trial, TrialState

from graphgps_ext.common.config_files import (
    find_config,
    flatten,
    read_settings,
)
from graphgps_ext.errors import InputError, StorageError, check_at_least
from graphgps_ext.hosts.launch import find_main
from graphgps_ext.pipeline.migration import without_defaults
from graphgps_ext.results.changes import FREE_KEYS
from graphgps_ext.results.digits import rounded
from graphgps_ext.results.locks import lock_experiment
from graphgps_ext.runner.execution.run_many import Executor, run_many
from graphgps_ext.runner.plans import RunPlan, TrialScore, repeated
from graphgps_ext.tuning.bases import HostBase, OwnBase, Setup
from graphgps_ext.tuning.outcome import describe, write_best_config, write_trials
from graphgps_ext.tuning.space import draw
from graphgps_ext.tuning.study import Study

STAGES = 10  # of a run. Trials are compared after each, whatever their number of epochs.


def tune(
    name: str,
    space: str | None,
    overrides: Sequence[str] = (),
    trials: int = 50,
    repeat: int = 1,
    minutes: float = math.inf,
    prune: bool = True,
    host: Path | None = None,
) -> None:
    """Run trials of a config's study until it has `trials`, and write the best config so far."""
    check_at_least(1, **{"--trials": trials})
    deadline = time.monotonic() + 60 * minutes
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    file = find_config(name)
    base = HostBase(file, overrides, find_main(host)) if host else OwnBase(file, overrides)
    setup = base.set_up(space)
    study, metric = Study(base.folder, setup.minimize, prune), setup.metric
    study.join(setup.config, study_terms(setup, repeat), base.kept)
    best_file = base.folder / f"{file.stem}-tuned.yaml"

    def write_outcome() -> None:
        with lock_experiment(study.folder):
            write_trials(study)
            if best := study.best:
                write_best_config(best_file, base.given(best.user_attrs["settings"]), study, metric)

    while time.monotonic() < deadline:
        with study.next_trial(trials, setup.config.seed, partial(draw, setup.space)) as trial:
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


def study_terms(setup: Setup, repeat: int) -> dict[str, Any]:
    """Return all that makes trials comparable. Defaults are left out, so a release may add keys."""
    config = setup.config
    terms = without_defaults({key: config[key] for key in config.keys() - FREE_KEYS})
    runs = repeated(config, repeat)
    terms["seeds and splits"] = [(run.seed, run.get("dataset.split_index", 0)) for run in runs]
    terms |= dict(flatten(read_settings(setup.space_file), "the space's "))
    return terms | {"the data": setup.fingerprint}


def run_trial(study: Study, trial: Trial, base: OwnBase, repeat: int) -> FrozenTrial:
    start, state, scores = time.monotonic(), TrialState.COMPLETE, list[float]()

    def report(score: float) -> None:
        scores.append(score)
        trial.report(score, stage := len(scores))
        if stage < STAGES * len(plans) and study.is_behind(stage, score):
            raise optuna.TrialPruned

    try:
        folder = study.folder.path / "trials" / str(trial.number)
        plans = base.plans(trial.user_attrs["settings"], repeat, folder)
        trial.set_user_attr("accelerator", plans[0].config.get("accelerator"))
        train_by_stages(plans, report, base.executor)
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


def train_by_stages(
    plans: Sequence[RunPlan], report: Callable[[float], None], executor: Executor
) -> None:
    """Make a trial's runs. After each stage, report the mean of their best validation scores."""
    finished: list[float] = []
    stages = 0

    def on_epoch(score: TrialScore) -> None:
        nonlocal stages
        while stages < STAGES * len(finished) + int(STAGES * score.progress + 1e-9):
            stages += 1
            report(rounded(fmean([*finished, score.best]), plans[0].config.round + 2))
        if score.progress == 1:
            finished.append(score.best)

    run_many([replace(plan, on_epoch=on_epoch) for plan in plans], executor)
    if len(finished) < len(plans):
        log = plans[len(finished)].folder.path / "output.log"
        raise InputError(f"The host stopped before its last epoch. See {log}.")
