"""The `graphgps-ext` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from graphgps_ext import __version__
from graphgps_ext.errors import InputError


def main(argv: Sequence[str] | None = None) -> None:
    parser = build_parser()
    arguments, rest = parser.parse_known_args(argv)
    try:
        if arguments.command == "train" and not any(word.startswith("--") for word in rest):
            from graphgps_ext.runner import train

            train(arguments.cfg, rest, arguments.repeat, arguments.overwrite)
        elif rest:
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        elif arguments.command == "host":
            from graphgps_ext.hosts.launch import run_host

            run_host(arguments.main, arguments.arguments)
        else:
            from graphgps_ext.runner import demo

            demo()
    except InputError as error:
        sys.exit(f"graphgps-ext: error: {error}")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphgps-ext", description="Long-range graph layers for GraphGPS and GraphGym."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    commands.add_parser("demo", help="train ALS and a shallow GAT on a generated long-range task")

    train = commands.add_parser(
        "train",
        help="train from a config, without a GraphGPS checkout",
        usage="%(prog)s --cfg CFG [--repeat N] [--overwrite] [key value ...]",
        description="Pairs such as 'optim.max_epoch 50' override the config.",
    )
    train.add_argument("--cfg", required=True, help="a YAML file, or the name of a shipped one")
    train.add_argument("--repeat", type=int, default=1, metavar="N", help="run N seeds")
    train.add_argument("--overwrite", action="store_true", help="replace earlier results")

    host = commands.add_parser("host", help="run an unedited GraphGPS checkout with these layers")
    host.add_argument("main", type=Path, metavar="PATH/main.py")
    host.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on: --cfg X.yaml ...")
    return parser
