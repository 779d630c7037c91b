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
from graphgps_ext.pipeline.migration import Config, is_version_1, kept_settings, migrate_config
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
        if kept := settings_to_keep(experiment_folder(path), names):
            configure(path, overrides, kept)
            check_and_complete()
    return kept


def experiment_folder(path: Path) -> ExperimentFolder:
    config = current_config()
    return ExperimentFolder.of(path, config.out_dir, config.name_tag)


def settings_to_keep(folder: ExperimentFolder, replaced: Collection[str]) -> Config:
    for run in folder.runs():
        config = run.config if run.started and run.path.name not in replaced else {}
        if "share.dim_edge" in config:  # A host's config lacks it.
            about = Checkpoints(run).about() if is_version_1(config) else None
            return kept_settings(migrate_config(config, about))
    return {}


def claim_runs(path: Path, runs: Sequence[Run], kept: Config, overwrite: bool = False) -> Claim:
    """Claim these runs, with the config as it stands before any data is loaded."""
    defaults = dict(flatten(default_config()))

    def complete(stored: dict[str, Any]) -> dict[str, Any]:
        return defaults | stored | (kept if is_version_1(stored) else {})

    configs = {run.name: run.config() for run in runs}
    resume = current_config().train.auto_resume
    return Claim(experiment_folder(path), configs, resume, overwrite, complete)
