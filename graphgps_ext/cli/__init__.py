"""The `graphgps-ext` command. Its modules import torch only once a command needs it."""

from __future__ import annotations

import argparse
import os
import sys
import time
import warnings
from collections.abc import Sequence

from graphgps_ext import __version__
from graphgps_ext.cli import compare, lrgb, report, tools, train, tune
from graphgps_ext.common.conventions import FOR_MODELS
from graphgps_ext.errors import InputError, WrongResultError, explain_out_of_memory
from graphgps_ext.machine.cores import spin_briefly
from graphgps_ext.machine.signals import ending_quietly_on_ctrl_c, follow_parent

MODULES = compare, train, lrgb, tune, report, tools
# Loading PyG causes it, and a user can do nothing about it.
PYG_WARNING = "`torch.jit.script` is deprecated"


def main(argv: Sequence[str] | None = None) -> None:
    follow_parent()
    spin_briefly()
    warnings.filterwarnings("ignore", message=PYG_WARNING)
    os.environ.setdefault("PYTHONWARNINGS", f"ignore:{PYG_WARNING}")  # for the processes we start
    parser = build_parser()
    arguments, overrides = parser.parse_known_args(
        argv, argparse.Namespace(started=time.monotonic())
    )
    has_options = any(word.startswith("--") for word in overrides) and arguments.command != "lrgb"
    if has_options or (overrides and not arguments.takes_overrides):
        parser.error(f"unrecognized arguments: {' '.join(overrides)}")
    try:
        with ending_quietly_on_ctrl_c(), explain_out_of_memory():
            if arguments.needs:
                from graphgps_ext.common.compat import require

                in_host = vars(arguments).get("host")
                require(f"`{arguments.command}`", FOR_MODELS if in_host else arguments.needs)
            arguments.action(arguments, overrides)
    except (InputError, WrongResultError) as error:
        sys.exit(f"graphgps-ext: error: {error}")
    except OSError as error:
        if arguments.command == "host":  # Its traceback shows where in the host.
            raise
        sys.exit(f"graphgps-ext: error: {error}")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphgps-ext", description="Long-range graph layers for GraphGPS and GraphGym."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for module in MODULES:
        module.add_commands(commands)
    return parser
