"""Weights & Biases, through Lightning's logger."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from lightning.pytorch.loggers import WandbLogger
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.config_file import flatten
from graphgps_ext.runner.results import RunFolder


def check_tracking() -> None:
    if not cfg.wandb.use:
        return
    if find_spec("wandb") is None:
        raise InputError("wandb is not installed. Install it, or pass: wandb.use False")
    import wandb

    # Without a key, wandb would ask for one on stdin.
    if wandb.setup().settings.mode not in ("offline", "disabled") and not wandb.api.api_key:
        raise InputError(
            "wandb has no API key. Run 'wandb login', set WANDB_MODE=offline, or pass: "
            "wandb.use False"
        )


@contextmanager
def tracking(folder: RunFolder, title: str) -> Iterator[WandbLogger | None]:
    if not cfg.wandb.use:
        yield None
        return
    logger = WandbLogger(
        cfg.wandb.name or title,
        folder.path,
        project=cfg.wandb.project,
        entity=cfg.wandb.entity or None,
        group=folder.path.parent.name,
        config=dict(flatten(cfg)),
    )
    with logger.experiment:  # Closes the run, so that the next seed gets its own.
        yield logger
