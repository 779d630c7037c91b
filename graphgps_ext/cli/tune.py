"""The arguments of `graphgps-ext tune`."""

import argparse
import math
from pathlib import Path
from typing import Any

from graphgps_ext.cli.adding import CONFIG, add_command
from graphgps_ext.common.conventions import FOR_TRAINING
from graphgps_ext.errors import needing_extra


def add_commands(commands: Any) -> None:
    summary = "search config keys for the best validation score"
    usage = "--cfg CFG [--space SPACE] [--trials N] [options] [key value ...]"
    add = add_command(commands, "tune", run, summary, usage, FOR_TRAINING).add_argument
    add("--cfg", required=True, help=CONFIG)
    add("--host", type=Path, metavar="PATH", help="run the trials in this GraphGPS checkout")
    add("--space", help="a file or a shipped name (default: one that suits the config)")
    add("--trials", type=int, default=50, metavar="N", help="for all jobs together (default: 50)")
    add("--repeat", type=int, default=1, metavar="N", help="average N seeds in each trial")
    add("--minutes", type=float, default=math.inf, help="start no trial after this time")
    add("--no-pruning", action="store_true", help="let every trial run to its end")


def run(arguments: argparse.Namespace, overrides: list[str]) -> None:
    with needing_extra("tune"):
        from graphgps_ext.tuning import tune

    tune(
        arguments.cfg,
        arguments.space,
        overrides,
        trials=arguments.trials,
        repeat=arguments.repeat,
        minutes=arguments.minutes,
        prune=not arguments.no_pruning,
        host=arguments.host,
    )
