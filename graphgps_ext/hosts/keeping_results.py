"""Keeping a host from replacing earlier results, and from hiding a failed write."""

import shutil
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import yaml
from torch_geometric.graphgym.logger import set_printing
from torch_geometric.graphgym.utils import io

from graphgps_ext.common.config_files import flatten, read_settings
from graphgps_ext.errors import StorageError
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import selected_layers
from graphgps_ext.machine.files import replace_file
from graphgps_ext.results.changes import FREE_KEYS, RUN_KEYS, describe_changes
from graphgps_ext.results.folders import ExperimentFolder

REMEDY = "Set name_tag or out_dir to keep them, or delete them."
# None of a host's networks reads the last key.
FREE_IN_A_HOST = FREE_KEYS | {"device", "params", "gnn.hoga.residual"}


def check_experiment(config: Path, repeat: int) -> None:
    """Refuse to let the host replace earlier runs, or mix other settings into them."""
    folder = ExperimentFolder.of(config, cfg)
    names = {*map(str, cfg.get("run_multiple_splits") or range(cfg.seed, cfg.seed + repeat))}
    started = {run.path.name for run in folder.runs() if run.started}
    if started & names and not cfg.train.auto_resume:
        raise StorageError(
            f"{folder.path / min(started & names)} holds earlier results, and train.auto_resume is "
            f"off. {REMEDY}"
        )
    # More epochs are fine if all the earlier runs get them.
    free = RUN_KEYS | ({"optim.max_epoch"} if started <= names else set())
    if started and (changes := changes_since(folder.path / "config.yaml", free)):
        raise StorageError(
            f"{folder.path} holds earlier results with other values of {changes}. {REMEDY}"
        )


class RunFolders:
    """Gives each run a folder, in a fork that would write them all straight into `out_dir`.

    A run of `lrgb` or `tune` gets the folder in which they look for it, whatever the fork's layout.
    """

    def __init__(self, file: Path) -> None:
        self.experiment, self.config = ExperimentFolder.of(file, cfg), cfg.dump()
        self.given = {Path(cfg.out_dir)}

    def separate(self) -> None:
        """Call it once the host has chosen a run's seed and folder, and before it writes rows."""
        name = cfg.dataset.split_index if cfg.get("run_multiple_splits") else cfg.seed
        chosen, run = Path(cfg.get("run_dir", cfg.out_dir)), self.experiment.run(str(name)).path
        is_astray = cfg.share.has_planned_folder and chosen.resolve() != run.resolve()
        if chosen not in self.given and not is_astray:
            return
        replace_file(self.experiment.path / "config.yaml", self.config.encode())
        for folder in run, Path("results"):  # GNNPlus adds a line to a file in the second.
            folder.mkdir(parents=True, exist_ok=True)
        cfg.run_dir = str(run)
        self.given.add(run)
        set_printing()


def changes_since(stored: Path, free: set[str]) -> str:
    before = dict(flatten(read_settings(stored))) if stored.exists() else {}
    if "host" in before:  # `lrgb` wrote that one, and has checked it.
        return ""
    now = dict(flatten(yaml.safe_load(cfg.dump())))
    if "gnn.alsplus.heads" in before:
        before.setdefault("gnn.alsplus.version", 1)  # Release 0.1 had no such key.
    # The data decides the first, and the defaults of a layer that is not used may change.
    idle = ("share.", *(["gnn.alsplus."] * ("alsplus" not in selected_layers().values())))
    unshared, unused = before.keys() ^ now.keys(), {key for key in now if key.startswith(idle)}
    return describe_changes(before, now, FREE_IN_A_HOST | free | unshared | unused)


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
