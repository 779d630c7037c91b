"""What a study has found, for people to read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from graphgps_ext.common.config_files import config_text
from graphgps_ext.machine.files import replace_file
from graphgps_ext.results.digits import score_text
from graphgps_ext.results.safe_csv import csv_text
from graphgps_ext.tuning.study import Study


def describe(trial: FrozenTrial, metric: str) -> str:
    facts = trial.user_attrs
    settings = " ".join(f"{key} {value}" for key, value in facts["settings"].items())
    if trial.state == TrialState.FAIL:
        result = f"failed ({facts['error']})"
    else:
        stage = "pruned at " * (trial.state == TrialState.PRUNED)
        result = f"{stage}val {metric} {score_text(trial.value or 0)}"
    return (
        f"trial {trial.number}: {result}, {facts['seconds']} s, {settings or 'the config as it is'}"
    )


def write_trials(study: Study) -> None:
    rows = [
        {"trial": trial.number, "state": trial.state.name.lower(), "val": trial.value}
        | {name: trial.user_attrs.get(name) for name in ("seconds", "accelerator", "error")}
        | trial.user_attrs["settings"]
        for trial in study.trials
    ]
    replace_file(study.folder.path / "trials.csv", csv_text(rows).encode())


def write_best_config(path: Path, settings: Mapping[str, Any], study: Study, metric: str) -> None:
    score, count = study.optuna.best_value, len(study.trials)
    title = f"The best of {count} trials of graphgps-ext tune: val {metric} {score_text(score)}."
    replace_file(path, config_text(settings, title))
