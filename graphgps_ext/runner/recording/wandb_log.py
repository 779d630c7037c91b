"""Weights & Biases, through Lightning's logger."""

from pytorch_lightning.loggers import WandbLogger

from graphgps_ext.common.config import Config
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.training.history import History


def start_tracking(run: RunFolder, run_id: str, config: Config) -> WandbLogger:
    """Start a run in W&B, or go on with the one of that id."""
    return WandbLogger(
        config.wandb.name or run.title,
        run.path,
        id=run_id,
        project=config.wandb.project,
        entity=config.wandb.entity or None,
        group=run.path.parent.name,
        config=dict(config),
    )


def track_epoch(logger: WandbLogger, history: History) -> None:
    groups = history.epochs[-1] | {f"best/{split}": row for split, row in history.best.items()}
    flat = {f"{name}/{key}": row[key] for name, row in groups.items() for key in row}
    logger.log_metrics(flat, len(history.epochs) - 1)
