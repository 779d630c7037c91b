"""Plans: which runs to make, and where."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError, blaming, check_at_least
from graphgps_ext.pipeline import Dataset, resolve
from graphgps_ext.pipeline.migration import kept_settings, study_record
from graphgps_ext.results.folders import ExperimentFolder, RunFolder, run_name
from graphgps_ext.results.ownership import Claim
from graphgps_ext.results.stored_runs import stored_config
from graphgps_ext.runner.own_data import data_change

KEEPS_DEFAULTS = "It was begun with release 0.1, and keeps its defaults. For today's, set name_tag."


class TrialScore(NamedTuple):
    """Where a trial's run stands after an epoch."""

    progress: float  # the share of its epochs that it has had, or 1 if it has stopped early
    best: float  # on validation, so far


@dataclass(frozen=True)
class RunPlan:
    """One run.

    Attributes:
        config, folder: Its settings, and where its results go.
        file, overrides: What another process needs to arrive at the same config, but for the seed.
        dataset: Its data, if the planner has loaded it. Stored runs are then checked against it.
        overwrite: Whether earlier results that stand in its way are deleted.
        host: The main.py of the checkout in which it runs, if not in our own pipeline.
        on_epoch: Makes it a trial of a search. It hears of each epoch, and may raise to end it.
    """

    config: Config
    folder: RunFolder
    file: Path
    overrides: Sequence[str] = ()
    dataset: Dataset | None = None
    overwrite: bool = False
    host: Path | None = None
    on_epoch: Callable[[TrialScore], None] | None = None

    @property
    def experiment(self) -> ExperimentFolder:
        return ExperimentFolder(self.folder.path.parent)


def plan_runs(file: Path, configs: Iterable[Config], **options: Any) -> list[RunPlan]:
    """Plan a run for each config, in the folder of `file`. `options` are `RunPlan`'s."""
    folders = ((one, ExperimentFolder.of(file, one).run(run_name(one))) for one in configs)
    return [RunPlan(config, folder, file, **options) for config, folder in folders]


def repeated(config: Config, repeat: int) -> list[Config]:
    """Return the config of each of `repeat` seeds, or of each of `run_multiple_splits`."""
    check_at_least(1, **{"--repeat": repeat})
    if not (splits := config.get("run_multiple_splits")):
        return [config | {"seed": config.seed + number} for number in range(repeat)]
    if repeat > 1:
        raise InputError("--repeat and run_multiple_splits exclude each other; drop one of them.")
    are_numbers = all(type(split) is int and split >= 0 for split in splits)
    if not are_numbers or len({*splits}) < len(splits):
        raise InputError(f"run_multiple_splits must list different split numbers, not {splits}.")
    return [config | {"dataset.split_index": split} for split in splits]


def resolve_experiment(
    file: Path,
    overrides: Sequence[str] = (),
    replaced: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Config:
    """Resolve a config, with the defaults that an experiment of an earlier release keeps.

    Args:
        file, overrides: The config.
        replaced: The number of runs that are about to be overwritten, which then have no say.
        settings: What the file will hold, if it is not written yet.
    """
    config = resolve(source := settings or file, overrides)
    with blaming(file):
        names = {*map(run_name, repeated(config, replaced))} if replaced else set()
        kept = kept_by_runs(file, config, names) or kept_by_study(file, config)
    if not kept:
        return config
    config = resolve(source, overrides, kept)
    return config | {"share.notes": [*config.share.notes, KEEPS_DEFAULTS]}


def kept_by_runs(file: Path, config: Config, replaced: Collection[str]) -> dict[str, Any]:
    for run in ExperimentFolder.of(file, config).runs():
        if run.started and run.path.name not in replaced and run.is_ours:
            return kept_settings(stored_config(run, config))
    return {}


def kept_by_study(file: Path, config: Config) -> dict[str, Any]:
    """Return the settings and the split with which release 0.1 chose a tuned config."""
    record = study_record(file.parent, config) if file.stem.endswith("-tuned") else {}
    if not record.get("kept"):
        return {}
    return record["kept"] | {"dataset.split_seed": record["terms"]["seeds and splits"][0][0]}


def by_experiment(plans: Iterable[RunPlan]) -> list[list[RunPlan]]:
    groups: dict[Path, list[RunPlan]] = {}
    for plan in plans:
        groups.setdefault(plan.experiment.path, []).append(plan)
    return list(groups.values())


def claim_of(plans: Sequence[RunPlan]) -> Claim:
    """Return the claim to some runs of one experiment."""
    first, configs = plans[0], {plan.folder.path.name: plan.config for plan in plans}
    change = partial(data_change, first.dataset) if first.dataset else None
    return Claim(first.experiment, configs, first.overwrite, change)
