"""Weights & Biases, through Lightning's logger."""

from collections.abc import Mapping
from typing import Any

from lightning.pytorch.loggers import WandbLogger
from lightning_utilities.core.imports import RequirementCache

from graphgps_ext.config_files import flatten
from graphgps_ext.errors import InputError
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.training.history import History


def check_tracking() -> None:
    if not RequirementCache("wandb>=0.32"):
        raise InputError(
            "wandb 0.32 or later is not installed. Install it, or pass: wandb.use False"
        )
    import wandb

    # Without a key, wandb would ask for one on stdin.
    is_online = wandb.setup().settings.mode not in ("offline", "disabled")
    if is_online and not wandb.login(prompt=False, verify=False):
        raise InputError(
            "wandb has no API key. Run 'wandb login', set WANDB_MODE=offline, or pass: "
            "wandb.use False"
        )


def start_tracking(
    run: RunFolder, run_id: str, options: Mapping[str, Any], config: Mapping[str, Any]
) -> WandbLogger:
    """Goes on with the run of that id, if there is one."""
    return WandbLogger(
        options["name"] or run.title,
        run.path,
        id=run_id,
        project=options["project"],
        entity=options["entity"] or None,
        group=run.path.parent.name,
        config=dict(flatten(config)),
    )


def track_epoch(logger: WandbLogger, history: History) -> None:
    groups = history.epochs[-1] | {f"best/{split}": row for split, row in history.best.items()}
    flat = {f"{name}/{key}": row[key] for name, row in groups.items() for key in row}
    logger.log_metrics(flat, len(history.epochs) - 1)
