"""The config of a run inside a GraphGPS checkout, and what marks that run as finished."""

from collections.abc import Sequence
from pathlib import Path

from yacs.config import CfgNode

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import merge_config
from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.results.folders import RunFolder

# What is read here, with the hosts' defaults. The host checks all other keys.
DEFAULTS = {"out_dir": "results", "name_tag": "", "metric_best": "auto", "metric_agg": "argmax"}
# Without the first, a host deletes the run's folder. It cannot save when a signal comes.
RESUMING = ("train.auto_resume", "True", "train.ckpt_period", "1")


def host_config(file: Path, overrides: Sequence[str]) -> Config:
    """Read a host's config without the host, and so without checking it."""
    merge_config(node := CfgNode(DEFAULTS | {"host": True}, new_allowed=True), file, overrides)
    return Config(node)


def mark_finished(run: RunFolder, settings: Config) -> None:
    for split in SPLITS:
        if not run.stats_file(split).exists():
            raise InputError(f"The host wrote no {run.stats_file(split)}.")
    run.finish(seed=settings.seed, **run.best_by(settings.metric_best, settings.metric_agg))
