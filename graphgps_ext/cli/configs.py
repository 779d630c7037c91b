"""`graphgps-ext configs`: the shipped configs and search spaces."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the one to print, such as node/photo-ALS")


def run(arguments: argparse.Namespace, _: list[str]) -> None:
    from graphgps_ext.config_files import find_file, shipped_configs

    shipped = shipped_configs() | shipped_configs(["spaces"])
    if arguments.name is not None:
        print(find_file(arguments.name, shipped, "config").read_text("utf-8"), end="")
        return
    width = max(map(len, shipped))
    for name, path in shipped.items():
        title = path.read_text("utf-8").splitlines()[0]
        print(f"{name:<{width}}  {title.removeprefix('# ') if title.startswith('#') else ''}")
