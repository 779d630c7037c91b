"""One job's part in a study."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import Trial, TrialState
from yacs.config import CfgNode

from graphgps_ext.config_files import (
    find_config,
    find_space,
    flatten,
    given_keys,
    merge_overrides,
    read_settings,
)
from graphgps_ext.errors import InputError, StorageError, blaming, check_at_least
from graphgps_ext.pipeline.configure import (
    Run,
    check_and_complete,
    configure,
    configure_from,
    current_config,
    plan_runs,
    select_device,
)
from graphgps_ext.pipeline.migration import study_record
from graphgps_ext.pipeline.preparation import build_model
from graphgps_ext.pipeline.registration import without_defaults
from graphgps_ext.pipeline.settings import current_settings
from graphgps_ext.results.changes import FREE_KEYS
from graphgps_ext.results.locks import whole
from graphgps_ext.runner.claiming import experiment_folder
from graphgps_ext.runner.starting import load
from graphgps_ext.runner.training.processes import Processes
from graphgps_ext.tuning.outcome import describe, write_best_config, write_trials
from graphgps_ext.tuning.space import Space, draw, probes, read_space
from graphgps_ext.tuning.study import Study
from graphgps_ext.tuning.trial import STAGES, scores_by_stage


class Base:
    """The config that every trial starts from. Later edits to its file do not reach the study."""

    def __init__(self, path: Path, overrides: Sequence[str]) -> None:
        configure(path, overrides)
        with blaming(path):
            check_and_complete()
        name = experiment_folder(path).path
        self.path, self.folder = path, name.with_name(f"{name.name}-study")
        self.kept = study_record(self.folder).get("kept", {})
        defaults = self.kept or one_split()
        configure(path, overrides, defaults)
        self.config = current_config()
        self.keys = [*given_keys(path, overrides), *without_defaults(defaults)]

    def given(self, settings: Mapping[str, str]) -> dict[str, Any]:
        """The keys that the file, the overrides and `settings` set."""
        config = self.config.clone()
        merge_overrides(config, [*chain(*settings.items())])
        values = dict(flatten(config))
        return {key: values[key] for key in (*self.keys, *settings) if key in values}

    def apply(self, settings: Mapping[str, str]) -> None:
        configure_from(self.config, [*chain(*settings.items())])
        check_and_complete()
        select_device()


def one_split() -> dict[str, int]:
    """Fix a drawn split, or later runs would be tested on rows that chose their settings."""
    rule = plan_runs(1)[0].split_rule()
    return {"dataset.split_seed": rule.seed} if rule.is_drawn else {}


def tune(
    config: str,
    space: str | None,
    overrides: Sequence[str] = (),
    trials: int = 50,
    repeat: int = 1,
    minutes: float = math.inf,
    prune: bool = True,
) -> None:
    check_at_least(1, **{"--trials": trials})
    deadline = time.monotonic() + 60 * minutes
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    base = Base(find_config(config), overrides)
    space_file = find_space(space or default_space(base.config))
    dimensions = read_space(space_file, base.config)
    sample = partial(draw, dimensions)
    with blaming(base.path):
        base.apply({})
        if Processes(current_settings().hardware).size > 1:
            raise InputError("A trial takes one process. Start several jobs: they share the study.")
        runs = plan_runs(repeat)
        terms = study_terms(runs, space_file)
        (loaded := load(runs)).start(runs[0])
    schedule = current_settings().schedule
    with blaming(space_file):
        check_space(dimensions, base)
    study = Study(base.folder, schedule.minimize, prune)
    study.join(terms | {"the data": loaded.source.fingerprint}, base.kept)
    metric, best_file = schedule.metric_best, study.folder.path / f"{base.path.stem}-tuned.yaml"

    def write_outcome() -> None:
        with whole(study.folder):
            write_trials(study)
            if best := study.best:
                write_best_config(best_file, base.given(best.user_attrs["settings"]), study, metric)

    while time.monotonic() < deadline:
        with study.next_trial(trials, runs[0].seed, sample) as trial:
            if trial is None:
                break
            print(describe(run_trial(study, trial, base, runs), metric), flush=True)
        write_outcome()
    write_outcome()
    if failed := sum(trial.state == TrialState.FAIL for trial in study.trials):
        print(f"{failed} of {len(study.trials)} trials failed. trials.csv has their errors.")
    if study.best:
        print(f"Best of {len(study.trials)}: {describe(study.best, metric)}\nWrote {best_file}")
    elif all(trial.state.is_finished() for trial in study.trials):
        raise InputError(f"No trial has a score. See {study.folder.path / 'trials.csv'}.")


def default_space(config: CfgNode) -> str:
    """The ALS paper's space swaps in its own networks, which have no encoders."""
    has_encoders = config.dataset.node_encoder or config.dataset.edge_encoder
    return "spaces/any-model" if has_encoders else "spaces/als-paper"


def check_space(space: Space, base: Base) -> None:
    """Each value must give a model. The data is loaded, so its widths are known."""
    loaded = current_config()
    widths = [word for key, value in loaded.share.items() for word in (f"share.{key}", str(value))]

    def objection(settings: Mapping[str, str]) -> str:
        try:
            configure_from(base.config, [*widths, *chain(*settings.items())])
            check_and_complete()
            build_model()
        except ValueError as error:
            return str(error)
        return ""

    for name, trials in probes(space):
        if all(map(objection, trials)):
            raise InputError(f"No trial can have {name}. {objection(trials[0])}")
    configure_from(loaded, [])


def study_terms(runs: Sequence[Run], space: Path) -> dict[str, Any]:
    """Keys at their defaults are left out, so a later release may add more."""
    settings = without_defaults({k: v for k, v in flatten(current_config()) if k not in FREE_KEYS})
    settings["seeds and splits"] = [(run.seed, run.split_index) for run in runs]
    return settings | dict(flatten(read_settings(space), "the space's "))


def run_trial(
    study: Study, trial: Trial, base: Base, runs: Sequence[Run]
) -> optuna.trial.FrozenTrial:
    start, state, value = time.monotonic(), TrialState.COMPLETE, None
    try:
        base.apply(trial.user_attrs["settings"])
        with closing(scores_by_stage(runs)) as scores:
            for stage, value in enumerate(scores, 1):
                trial.report(value, stage)
                if stage < STAGES * len(runs) and study.is_behind(stage, value):
                    state, value = TrialState.PRUNED, None
                    break
    except (StorageError, OSError):
        raise
    except Exception as error:  # Otherwise these settings would end every job that resumes.
        state, value = TrialState.FAIL, None
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        trial.set_user_attr("error", f"{kind}{error}")
    trial.set_user_attr("accelerator", current_config().accelerator)
    trial.set_user_attr("seconds", round(time.monotonic() - start, 1))
    return study.optuna.tell(trial, value, state)
