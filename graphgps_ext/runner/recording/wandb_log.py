"""Weights & Biases, through Lightning's logger."""

from collections.abc import Mapping
from typing import Any

from pytorch_lightning.loggers import WandbLogger

from graphgps_ext.config_files import flatten
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.training.history import History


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
