"""The commands `demo`, `example`, `configs`, `check` and `host`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from graphgps_ext.cli.adding import add_command
from graphgps_ext.common.conventions import FOR_MODELS


def add_commands(commands: Any) -> None:
    summary = "train ALS+ and a shallow GAT on a generated long-range task"
    add_command(commands, "demo", run_demo, summary, needs=FOR_MODELS)

    summary = "write the tutorial's files, which are states of a power grid"
    example = add_command(commands, "example", run_example, summary, needs=FOR_MODELS)
    example.add_argument(
        "folder", type=Path, help="for the tables; FOLDER-new gets unlabelled ones"
    )

    configs = add_command(
        commands, "configs", run_configs, "list the shipped configs, or print one"
    )
    configs.add_argument("name", nargs="?", help="the one to print, such as node/photo-ALS")

    check = add_command(commands, "check", run_check, "test and time the back ends on this machine")
    check.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: a GPU if there is one)")

    summary = "run an unedited GraphGPS checkout with these layers"
    host = add_command(commands, "host", run_host, summary)
    host.add_argument("main", type=Path, metavar="PATH/main.py")
    host.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on: --cfg X.yaml ...")


def run_demo(*_: Any) -> None:
    from graphgps_ext.runner import demo

    demo()


def run_example(arguments: argparse.Namespace, _: list[str]) -> None:
    from graphgps_ext.datasets.real_networks.example import write_example

    write_example(arguments.folder)


def run_check(arguments: argparse.Namespace, _: list[str]) -> None:
    from graphgps_ext.check.command import check

    if not check(arguments.device):
        sys.exit(1)


def run_host(arguments: argparse.Namespace, _: list[str]) -> None:
    from graphgps_ext.hosts import launch

    launch.run_host(arguments.main, arguments.arguments)


def run_configs(arguments: argparse.Namespace, _: list[str]) -> None:
    from graphgps_ext.common.config_files import find_file, shipped_configs

    shipped = shipped_configs() | shipped_configs(["spaces"])
    if arguments.name is not None:
        print(find_file(arguments.name, shipped, "config").read_text("utf-8"), end="")
        return
    width = max(map(len, shipped))
    for name, path in shipped.items():
        title = path.read_text("utf-8").splitlines()[0]
        print(f"{name:<{width}}  {title.removeprefix('# ') if title.startswith('#') else ''}")
