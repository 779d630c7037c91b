"""Runs inside a GraphGPS checkout, with the bookkeeping that it lacks."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from yacs.config import CfgNode

from graphgps_ext.config_files import merge_config
from graphgps_ext.conventions import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.hosts.launch import find_main
from graphgps_ext.results.folders import ExperimentFolder, RunFolder
from graphgps_ext.results.ownership import Claim
from graphgps_ext.runner.recording.provenance import record_attempt
from graphgps_ext.suite.child import PROGRAM, succeeds

# What is read here, with the hosts' defaults. The host checks all other keys.
DEFAULTS = {"out_dir": "results", "name_tag": "", "metric_best": "auto", "metric_agg": "argmax"}
# Without the first, a host deletes the run's folder. It cannot save when a signal comes.
RESUMING = ("train.auto_resume", "True", "train.ckpt_period", "1")


class Host:
    def __init__(self, path: Path) -> None:
        self.main = find_main(path)

    def claim(self, path: Path, seeds: Sequence[int], overrides: Sequence[str]) -> Claim:
        config = CfgNode(DEFAULTS | {"host": True}, new_allowed=True)
        merge_config(config, path, overrides)
        if config.get("run_multiple_splits"):
            raise InputError(f"{path} sets run_multiple_splits, which only `host` can run.")
        folder = ExperimentFolder.of(path, config.out_dir, config.name_tag)
        configs = {str(seed): CfgNode(config | {"seed": seed}) for seed in seeds}
        return Claim(folder, configs, resume=True)

    def command(self, config: Path, *overrides: str) -> list[str]:
        return [*PROGRAM, "host", str(self.main), "--cfg", str(config), *overrides]

    def prepare(self, config: Path, overrides: Sequence[str]) -> bool:
        """A run of no epochs makes the host download and process its data."""
        with tempfile.TemporaryDirectory() as scratch:
            idle = "optim.max_epoch", "0", "wandb.use", "False", "accelerator", "cpu"
            return succeeds(
                self.command(config, *overrides, *idle, "out_dir", scratch), hears_warnings=False
            )

    def run(self, config: Path, seed: int, overrides: Sequence[str], claim: Claim) -> bool:
        name = str(seed)
        run, settings = claim.folder.run(name), claim.configs[name]
        with replace(claim, configs={name: settings}).held():
            record_attempt(run, host=str(self.main))
            where = "seed", name, "out_dir", str(claim.folder.path.parent)
            if not succeeds(
                self.command(config, *RESUMING, *overrides, *where), hears_warnings=False
            ):
                return False
            mark_finished(run, settings)
        return True


def mark_finished(run: RunFolder, settings: CfgNode) -> None:
    for split in SPLITS:
        if not run.stats_file(split).exists():
            raise InputError(f"The host wrote no {run.stats_file(split)}.")
    run.finish(seed=settings.seed, **run.best_by(settings.metric_best, settings.metric_agg))
