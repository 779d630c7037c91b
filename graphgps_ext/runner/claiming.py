"""Configuring an experiment in view of the runs that its folder holds already."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from graphgps_ext.config_files import flatten
from graphgps_ext.errors import blaming
from graphgps_ext.pipeline.configure import (
    Run,
    check_and_complete,
    configure,
    current_config,
    plan_runs,
)
from graphgps_ext.pipeline.migration import (
    Config,
    is_version_1,
    kept_settings,
    migrate_config,
    study_record,
)
from graphgps_ext.pipeline.registration import default_config
from graphgps_ext.results.checkpoints import Checkpoints
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.ownership import Claim


def configure_experiment(path: Path, overrides: Sequence[str], replaced: int = 0) -> Config:
    """Fill and check `cfg`, and return the settings that the experiment keeps from release 0.1.

    Args:
        path, overrides: The config.
        replaced: The number of runs that are about to be overwritten, which then have no say.
    """
    configure(path, overrides)
    with blaming(path):
        check_and_complete()
        names = {run.name for run in plan_runs(replaced)} if replaced else set()
        if kept := settings_to_keep(experiment_folder(path), names) or settings_of_study(path):
            configure(path, overrides, kept)
            check_and_complete()
    return kept


def experiment_folder(path: Path) -> ExperimentFolder:
    config = current_config()
    return ExperimentFolder.of(path, config.out_dir, config.name_tag)


def settings_to_keep(folder: ExperimentFolder, replaced: Collection[str]) -> Config:
    for run in folder.runs():
        if run.started and run.path.name not in replaced and run.is_ours:
            config = run.config
            about = Checkpoints(run).about() if is_version_1(config) else None
            return kept_settings(migrate_config(config, about))
    return {}


def settings_of_study(path: Path) -> Config:
    """Return the settings and the split with which release 0.1 chose a tuned config."""
    record = study_record(path.parent) if path.stem.endswith("-tuned") else {}
    if not record.get("kept"):
        return {}
    return record["kept"] | {"dataset.split_seed": record["terms"]["seeds and splits"][0][0]}


def claim_runs(path: Path, runs: Sequence[Run], kept: Config, overwrite: bool = False) -> Claim:
    """Claim these runs, with the config as it stands before any data is loaded."""
    defaults = dict(flatten(default_config()))

    def complete(stored: dict[str, Any]) -> dict[str, Any]:
        return defaults | stored | (kept if is_version_1(stored) else {})

    configs = {run.name: run.config() for run in runs}
    resume = current_config().train.auto_resume
    return Claim(experiment_folder(path), configs, resume, overwrite, complete)
