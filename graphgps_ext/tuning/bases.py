"""The config that a study's trials start from, in our pipeline or in a host."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import config_text, find_space, given_keys
from graphgps_ext.common.conventions import layer_key
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.budget import REFUSALS, changed
from graphgps_ext.hosts.launch import BuiltModel, with_built_model
from graphgps_ext.machine.files import replace_file
from graphgps_ext.pipeline import SplitRule, build, resolve, with_device
from graphgps_ext.pipeline.building import with_fitted_width
from graphgps_ext.pipeline.migration import study_record, without_defaults
from graphgps_ext.pipeline.resolving import completed, read_config
from graphgps_ext.results.folders import ExperimentFolder, RunFolder, host_metric
from graphgps_ext.results.locks import lock_experiment
from graphgps_ext.runner.execution.hosted import host_config
from graphgps_ext.runner.execution.run_many import Executor
from graphgps_ext.runner.execution.subprocesses import Subprocesses
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import RunPlan, plan_runs, repeated
from graphgps_ext.runner.starting import load_for, run_data
from graphgps_ext.runner.training.processes import Processes
from graphgps_ext.tuning.space import Space, probes, read_space

Settings = Mapping[str, str]


class Setup(NamedTuple):
    """What a study is about, once the data has been loaded and the space checked."""

    config: Config
    space_file: Path
    space: Space
    metric: str
    minimize: bool
    fingerprint: str


class OwnBase:
    """A config of our pipeline. Later edits to its file do not reach the study."""

    def __init__(self, file: Path, overrides: Sequence[str]) -> None:
        config = resolve(file, overrides)
        self.file, self.folder = file, study_folder(file, config)
        self.kept = study_record(self.folder, config).get("kept", {})
        # A drawn split is fixed, or later runs would be tested on rows that chose their settings.
        rule = SplitRule.of(config)
        defaults = self.kept or ({"dataset.split_seed": rule.seed} if rule.is_drawn else {})
        self.unchecked = read_config(file, overrides, defaults)
        self.keys = [*given_keys(file, overrides), *without_defaults(defaults)]
        self.executor: Executor = ThisProcess("silent")

    def given(self, settings: Settings) -> dict[str, Any]:
        """Return the keys that the file, the overrides and a trial's settings set."""
        config = self.unchecked.merged(settings)
        return {key: config[key] for key in (*self.keys, *settings) if key in config}

    def resolved(self, settings: Settings) -> Config:
        return with_device(completed(self.unchecked.merged(settings)))

    def set_up(self, space_name: str | None) -> Setup:
        data = self.unchecked.dataset
        # The ALS paper's space swaps in its own networks, which have no encoders.
        usual = "any-model" if data.node_encoder or data.edge_encoder else "als-paper"
        space = read_space(file := find_space(space_name or f"spaces/{usual}"), self.unchecked)
        with blaming(self.file):
            if Processes(config := self.resolved({})).size > 1:
                raise InputError(
                    "A trial takes one process. Start several jobs: they share the study."
                )
            final = run_data(repeated(config, 1)[0], dataset := load_for(config)).config
            build(final)
        widths = {f"share.{key}": value for key, value in final.share.items()}
        check_space(space, file, lambda one: build(with_fitted_width(self.resolved(one) | widths)))
        minimize = final.metric_agg == "argmin"
        return Setup(config, file, space, final.metric_best, minimize, dataset.fingerprint)

    def plans(self, settings: Settings, repeat: int, folder: Path) -> list[RunPlan]:
        configs = repeated(self.resolved(settings), repeat)
        return [RunPlan(config, RunFolder(folder), self.file) for config in configs]


class HostBase(OwnBase):
    """A config of the checkout whose main.py is `main`. Its trials run in that checkout."""

    def __init__(self, file: Path, overrides: Sequence[str], main: Path) -> None:
        self.file, self.overrides, self.main = file, overrides, main
        self.folder, self.kept = study_folder(file, host_config(file, overrides)), {}
        self.keys, self.executor = given_keys(file, overrides), Subprocesses()

    def set_up(self, space_name: str | None) -> Setup:
        def check(built: BuiltModel) -> Setup:
            self.unchecked = config = built.config | {"out_dir": str(self.folder.parent)}
            is_ours = "alsplus" in config[layer_key(config)].lower()
            file = find_space(space_name or f"spaces/{'alsplus-small' if is_ours else 'any-model'}")
            space = read_space(file, config)
            check_space(space, file, lambda one: changed(one)(built.build)())
            metric, choose = host_metric(config.get("metric_best", "auto"), config.metric_agg)
            return Setup(config, file, space, metric, choose is min, "the host's")

        with lock_experiment(ExperimentFolder(self.folder)):  # Hosts process their data unguarded.
            return with_built_model(self.main, self.file, self.overrides, check)

    def plans(self, settings: Settings, repeat: int, folder: Path) -> list[RunPlan]:
        config = self.unchecked.merged(settings)
        if config.get("run_multiple_splits"):
            raise InputError("In a host, a trial cannot take run_multiple_splits.")
        quiet = {key: False for key in ("wandb.use", "train.enable_ckpt") if key in config}
        replace_file(file := folder / "trial.yaml", config_text(self.given(settings) | quiet, ""))
        configs = (
            config | {"seed": config.seed + n, "out_dir": str(folder)} for n in range(repeat)
        )
        return plan_runs(file, configs, host=self.main)


def study_folder(file: Path, config: Config) -> Path:
    name = ExperimentFolder.of(file, config).path
    return name.with_name(f"{name.name}-study")


def check_space(space: Space, file: Path, try_building: Callable[[Settings], object]) -> None:
    """Check that each value in the space gives a model."""

    def objection(settings: Settings) -> str:
        try:
            try_building(settings)
        except REFUSALS as error:
            return str(error) or repr(error)
        return ""

    for name, trials in probes(space):
        if all(map(objection, trials)):
            raise InputError(f"{file}: No trial can have {name}. {objection(trials[0])}")
