"""The arguments of `graphgps-ext compare`."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="PATH", help="a file, a folder, or the name of a data set")
    add("--label", nargs="+", action="extend", default=[], metavar="COLUMN", help="what to predict")
    add("--minutes", type=float, default=8.0, metavar="N", help="for all the runs (default: 8)")
    add("--out", type=Path, metavar="DIR", help="default: results/NAME-compare")
    add("--nodes", metavar="TABLE", help="the labels and features that go with an edge list")
    add("--task", choices=("classification", "multilabel", "regression", "link"))
    add("--level", choices=("node", "graph"), help="what has the labels")
    add("--split", choices=("standard", "random", "scaffold"))
    add("--directed", action="store_true", help="do not add the opposite of each listed edge")
    add("--seeds", type=int, default=5, metavar="N", help="runs of each model (default: 5)")
    add("--parameters", type=int, metavar="N", help="of each model (default: 20,000 or more)")
    add("--jobs", type=int, metavar="N", help="runs side by side (default: the cores, up to 8)")
    add("--set", nargs="+", action="extend", default=[], metavar="KEY VALUE", help="for all models")


def run(arguments: argparse.Namespace, overrides: list[str]) -> None:
    from graphgps_ext.comparison import Request, compare
    from graphgps_ext.config_files import as_settings

    names = "task", "level", "split", "nodes", "directed", "minutes", "seeds", "parameters"
    request = Request(
        arguments.data,
        arguments.label,
        settings=as_settings([*arguments.set, *overrides]),
        **{name: getattr(arguments, name) for name in names},
    )
    compare(request, arguments.out, arguments.jobs, arguments.started)
