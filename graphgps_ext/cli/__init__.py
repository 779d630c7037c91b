"""The `graphgps-ext` command."""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from graphgps_ext import __version__
from graphgps_ext.cli import compare, configs, lrgb, report, tune
from graphgps_ext.conventions import FOR_MODELS, FOR_TRAINING
from graphgps_ext.cores import spin_briefly
from graphgps_ext.errors import InputError, WrongResultError, naming_sizes
from graphgps_ext.signals import ending_quietly_on_ctrl_c, follow_parent

CONFIG = "a YAML file, or the name of a shipped one"
OVERRIDES = "Pairs such as 'dataset.dir data' override the config."
TRAINING = "compare", "lrgb", "train", "tune"


def main(argv: Sequence[str] | None = None) -> None:
    follow_parent()
    spin_briefly()
    # Loading PyG causes it, and a user can do nothing about it.
    warnings.filterwarnings("ignore", message="`torch.jit.script` is deprecated")
    parser = build_parser()
    arguments, overrides = parser.parse_known_args(
        argv, argparse.Namespace(started=time.monotonic())
    )
    unknown = any(word.startswith("--") for word in overrides) and arguments.command != "lrgb"
    if unknown or (
        overrides and arguments.command in ("check", "configs", "demo", "host", "report")
    ):
        parser.error(f"unrecognized arguments: {' '.join(overrides)}")
    try:
        with ending_quietly_on_ctrl_c(), naming_sizes():
            run(arguments, overrides)
    except (InputError, WrongResultError) as error:
        sys.exit(f"graphgps-ext: error: {error}")
    except OSError as error:
        if arguments.command == "host":  # Its traceback shows where in the host.
            raise
        sys.exit(f"graphgps-ext: error: {error}")


def run(arguments: argparse.Namespace, overrides: list[str]) -> None:
    if arguments.command == "host":
        from graphgps_ext.hosts.launch import run_host

        run_host(arguments.main, arguments.arguments)
        return
    if arguments.command == "check":
        from graphgps_ext.check.command import check

        if not check(arguments.device):
            sys.exit(1)
        return
    if arguments.command not in ("configs", "report"):
        from graphgps_ext.compat import require

        trains = arguments.command in TRAINING and not vars(arguments).get("host")
        require(f"`{arguments.command}`", FOR_TRAINING if trains else FOR_MODELS)
    if "runs_it" in arguments:
        arguments.runs_it(arguments, overrides)
        return
    from graphgps_ext import runner

    if arguments.command == "train":
        options = arguments.repeat, arguments.overwrite, arguments.max_requeues
        runner.train(arguments.cfg, overrides, *options)
    elif arguments.command == "prepare":
        runner.prepare(arguments.cfg, overrides)
    elif arguments.command == "predict":
        what = arguments.data or arguments.split or ("all" if arguments.embeddings else "test")
        more = {"embeddings": arguments.embeddings, "nodes": arguments.nodes}
        runner.predict(arguments.run, what, arguments.out, overrides, arguments.overwrite, **more)
    else:
        runner.demo()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphgps-ext", description="Long-range graph layers for GraphGPS and GraphGym."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    commands.add_parser("demo", help="train ALS and a shallow GAT on a generated long-range task")

    reading = commands.add_parser(
        "inspect",
        help="show how your graphs are read, without training",
        usage="%(prog)s PATH [--label COLUMN ...] [options]",
    )
    compare.add_data_arguments(reading)
    reading.set_defaults(runs_it=compare.run)

    contest = commands.add_parser(
        "compare",
        help="find out whether long range helps on your graphs, without a config",
        usage="%(prog)s PATH [--label COLUMN ...] [--minutes N] [--out DIR] [options]",
    )
    compare.add_arguments(contest)
    contest.set_defaults(runs_it=compare.run)

    shelf = commands.add_parser("configs", help="list the shipped configs, or print one")
    configs.add_arguments(shelf)
    shelf.set_defaults(runs_it=configs.run)

    check = commands.add_parser("check", help="test and time the back ends on this machine")
    check.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: a GPU if there is one)")

    train = commands.add_parser(
        "train",
        help="train from a config, without a GraphGPS checkout",
        usage="%(prog)s --cfg CFG [--repeat N] [options] [key value ...]",
        description=OVERRIDES,
    )
    train.add_argument("--cfg", required=True, help=CONFIG)
    train.add_argument("--repeat", type=int, default=1, metavar="N", help="run N seeds")
    train.add_argument("--overwrite", action="store_true", help="replace earlier results")

    suite = commands.add_parser(
        "lrgb",
        help="run several configs and seeds, here or through SLURM",
        usage="%(prog)s [options] [key value ...]",
        description=lrgb.DESCRIPTION,
        allow_abbrev=False,
    )
    lrgb.add_arguments(suite)
    suite.set_defaults(runs_it=lrgb.run)
    for command in train, suite:
        command.add_argument(
            "--max-requeues",
            type=int,
            default=20,
            metavar="N",
            help="how often a SLURM job may requeue itself (default: %(default)s)",
        )

    search = commands.add_parser(
        "tune",
        help="search config keys for the best validation score",
        usage="%(prog)s --cfg CFG [--space SPACE] [--trials N] [options] [key value ...]",
        description=OVERRIDES,
    )
    search.add_argument("--cfg", required=True, help=CONFIG)
    tune.add_arguments(search)
    search.set_defaults(runs_it=tune.run)

    table = commands.add_parser("report", help="compare results in a table, and draw their curves")
    report.add_report_arguments(table)
    table.set_defaults(runs_it=report.run_report)

    reach = commands.add_parser(
        "reach",
        help="draw influence against distance, and the learned alphas",
        usage="%(prog)s --run RUN [--run RUN ...] [options] [key value ...]",
        description=OVERRIDES,
    )
    report.add_reach_arguments(reach)
    reach.set_defaults(runs_it=report.run_reach)

    prepare = commands.add_parser(
        "prepare",
        help="download and precompute what a config needs, without training",
        usage="%(prog)s --cfg CFG [key value ...]",
        description=OVERRIDES,
    )
    prepare.add_argument("--cfg", required=True, help=CONFIG)

    predict = commands.add_parser(
        "predict",
        help="write the predictions of a finished run's best checkpoint",
        usage="%(prog)s RUN [--split SPLIT | --data PATH] [options] [key value ...]",
        description=OVERRIDES,
    )
    predict.add_argument(
        "run", type=Path, metavar="RUN", help="such as results/my-config/0, or a comparison"
    )
    what = predict.add_mutually_exclusive_group()
    what.add_argument("--split", choices=("train", "val", "test", "all"), help="default: test")
    what.add_argument("--data", type=Path, metavar="PATH", help="new graphs, or pairs to score")
    predict.add_argument("--nodes", type=Path, metavar="TABLE", help="for an edge list in --data")
    predict.add_argument(
        "--embeddings", choices=("node", "graph"), help="write these instead, by default of all"
    )
    predict.add_argument("--out", type=Path, metavar="CSV", help="default: in RUN/predictions")
    predict.add_argument("--overwrite", action="store_true", help="replace an earlier file")

    host = commands.add_parser("host", help="run an unedited GraphGPS checkout with these layers")
    host.add_argument("main", type=Path, metavar="PATH/main.py")
    host.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on: --cfg X.yaml ...")
    return parser
