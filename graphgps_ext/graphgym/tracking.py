"""Weights & Biases on a machine that has no login, where it would ask for a key on stdin."""

import os
import sys
from functools import cache
from importlib.util import find_spec

from graphgps_ext.common.compat import has
from graphgps_ext.graphgym.global_config import cfg


def check_tracking() -> None:
    if cfg.get("wandb", {}).get("use"):
        cfg.wandb.use = can_track()


def can_track() -> bool:
    """Tell whether to log at all. Without a login, later runs log offline."""
    if find_spec("wandb") is None:
        say_once("wandb is not installed, so nothing is logged to W&B.")
        return False
    import wandb

    if wandb.setup().settings.mode in ("offline", "dryrun", "disabled"):
        return True
    if wandb.login(prompt=False, verify=False) if has("wandb", "0.32") else wandb.api.api_key:
        return True
    os.environ["WANDB_MODE"] = "offline"
    wandb.teardown()  # It has read the environment already.
    say_once("W&B has no login here, so it logs offline. Upload the runs with 'wandb sync'.")
    return True


@cache
def say_once(message: str) -> None:
    print(f"graphgps_ext: {message}", file=sys.stderr)
