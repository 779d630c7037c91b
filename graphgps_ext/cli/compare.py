"""The arguments of `graphgps-ext compare` and `graphgps-ext inspect`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from graphgps_ext.cli.adding import add_command
from graphgps_ext.common.conventions import FOR_MODELS, FOR_TRAINING


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="PATH", help="a file, a folder, or the name of a data set")
    add = parser.add_argument_group("the data").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    add("--label", dest="labels", default=[], help="what to predict", **several)
    add("--nodes", metavar="TABLE", help="the labels and features that go with an edge list")
    add("--task", choices=("classification", "multilabel", "regression", "link"))
    add("--level", choices=("node", "graph"), help="what has the labels")
    add("--split", choices=("standard", "random", "scaffold"))
    add("--directed", action="store_true", help="do not add the opposite of each listed edge")
    add("--ignore", help="leave these columns out", **several)
    add("--keep", help="use these columns as they are written, whatever they look like", **several)
    add("--categorical", help="take these columns of numbers for categories", **several)
    add("--id", metavar="COLUMN", help="the ids in the table of nodes")
    add("--ends", nargs=2, metavar=("FROM", "TO"), help="the columns of an edge's two nodes")
    add("--smiles", metavar="COLUMN", help="the column of molecules")
    add("--bounds", choices=("value", "drop"), help="what to do with values such as <0.1")
    add("--node-kinds", type=int, choices=(1, 2), help="2 if the ends have ids of their own")
    add("--set", nargs="+", action="extend", default=[], metavar="KEY VALUE", help="config keys")


def add_commands(commands: Any) -> None:
    summary, usage = "show how your graphs are read, without training", "PATH [--label COLUMN ...]"
    add_data_arguments(
        add_command(commands, "inspect", run, summary, f"{usage} [options]", FOR_MODELS)
    )

    summary = "find out whether long range helps on your graphs, without a config"
    usage += " [--minutes N] [--out DIR] [options]"
    add_data_arguments(
        parser := add_command(commands, "compare", run, summary, usage, FOR_TRAINING)
    )
    add = parser.add_argument
    add(
        "--minutes",
        type=float,
        default=8.0,
        metavar="N",
        help="for all calls together (default: 8)",
    )
    add("--out", type=Path, metavar="DIR", help="default: results/NAME-compare")
    add("--seeds", type=int, default=5, metavar="N", help="most runs of a finalist (default: 5)")
    add("--parameters", type=int, metavar="N", help="of each model (default: 20,000 or more)")
    add("--jobs", type=int, metavar="N", help="runs side by side (default: the cores, up to 8)")


def run(arguments: argparse.Namespace, overrides: list[str]) -> None:
    from graphgps_ext.common.config_files import as_settings
    from graphgps_ext.comparison import Request, compare, inspect

    flags = {f.name: getattr(arguments, f.name) for f in fields(Request) if f.name in arguments}
    request = Request(**flags, settings=as_settings([*arguments.set, *overrides]))
    if arguments.command == "inspect":
        inspect(request)
    else:
        compare(request, arguments.out, arguments.jobs, arguments.started)
