"""Which differences between two configs make them different experiments."""

from collections.abc import Mapping, Set
from typing import Any

# These say where and how a run is carried out, and may change when it is resumed.
FREE_KEYS = {
    *("out_dir", "run_dir", "dataset.dir", "dataset.cache_dir", "run_multiple_splits", "print"),
    *("accelerator", "devices", "num_nodes", "num_threads", "num_workers"),
    *("train.auto_resume", "train.enable_ckpt", "train.ckpt_period", "train.ckpt_minutes"),
    *("train.deterministic", "share.states_task", "share.notes", "share.replaced_defaults"),
    *("wandb.use", "wandb.entity", "wandb.project", "wandb.name", "share.has_planned_folder"),
}
# The runs of one experiment differ in these.
RUN_KEYS = {"seed", "dataset.split_index"}


def describe_changes(
    before: Mapping[str, Any], now: Mapping[str, Any], ignored: Set[str] = frozenset()
) -> str:
    keys = sorted((before.keys() | now.keys()) - ignored)
    changed = (key for key in keys if before.get(key) != now.get(key))
    return ", ".join(f"{key} ({before.get(key)}, now {now.get(key)})" for key in changed)
