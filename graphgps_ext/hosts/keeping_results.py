"""Keeping a host from replacing earlier results, and from hiding a failed write."""

import shutil
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import yaml
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils import io

from graphgps_ext.config_files import flatten, read_settings
from graphgps_ext.errors import StorageError
from graphgps_ext.results.changes import FREE_KEYS, RUN_KEYS, describe_changes
from graphgps_ext.results.folders import ExperimentFolder, RunFolder

REMEDY = "Set name_tag or out_dir to keep them, or delete them."
# A host can go on for more epochs, and none of its networks reads the last key.
FREE_IN_A_HOST = FREE_KEYS | RUN_KEYS | {"optim.max_epoch", "device", "gnn.hoga.residual"}


def check_results(config: Path, repeat: int) -> None:
    """Refuse to let the host replace earlier runs, or mix other settings into them."""
    folder = ExperimentFolder.of(config, cfg.out_dir, cfg.get("name_tag", ""))
    names = cfg.get("run_multiple_splits") or range(cfg.seed, cfg.seed + repeat)
    if not cfg.train.auto_resume:
        # Some forks write straight into out_dir.
        for run in RunFolder(folder.path.parent), *(folder.run(str(name)) for name in names):
            if run.started:
                raise StorageError(
                    f"{run.path} holds earlier results, and train.auto_resume is off. {REMEDY}"
                )
    stored = folder.path / "config.yaml"
    if stored.exists() and any(run.started for run in folder.runs()):
        before, now = (
            dict(flatten(read_settings(stored))),
            dict(flatten(yaml.safe_load(cfg.dump()))),
        )
        unshared = before.keys() ^ now.keys()
        from_data = {key for key in now if key.startswith("share.")}
        changes = describe_changes(before, now, FREE_IN_A_HOST | unshared | from_data)
        if changes and "host" not in before:  # `lrgb` wrote that one, and has checked it.
            raise StorageError(
                f"{folder.path} holds earlier results with other values of {changes}. {REMEDY}"
            )


def guard_writes() -> None:
    """Protect the results of forks that name their folders in ways of their own."""
    shutil.rmtree = sparing_results(shutil.rmtree)  # type: ignore[assignment]
    for name in "dict_to_json", "dict_list_to_json", "dict_list_to_tb", "makedirs_rm_exist":
        if hasattr(io, name):
            setattr(io, name, exiting_on_failure(getattr(io, name)))


def sparing_results(remove: Callable[..., None]) -> Callable[..., None]:
    @wraps(remove)
    def remove_unless_results(path: Any, *args: Any, **kwargs: Any) -> None:
        rows = Path(path).resolve().glob("**/*/stats.json")
        if any(file.parents[1].name != "agg" for file in rows):  # Means are made again.
            sys.exit(f"graphgps-ext: error: The host would delete the results in {path}. {REMEDY}")
        remove(path, *args, **kwargs)

    return remove_unless_results


def exiting_on_failure(write: Callable[..., None]) -> Callable[..., None]:
    """End the process if `write` fails. Hosts would catch an exception, and report success."""

    @wraps(write)
    def write_or_exit(*args: Any, **kwargs: Any) -> None:
        try:
            write(*args, **kwargs)
        except OSError as error:
            sys.exit(f"graphgps-ext: error: The host cannot write its results: {error}")

    return write_or_exit
