"""The commands `train`, `prepare` and `predict`."""

import argparse
from pathlib import Path
from typing import Any

from graphgps_ext.cli.adding import CONFIG, add_command, add_max_requeues
from graphgps_ext.common.conventions import FOR_MODELS, FOR_TRAINING


def add_commands(commands: Any) -> None:
    summary = "train from a config, without a GraphGPS checkout"
    usage = "--cfg CFG [--repeat N] [options] [key value ...]"
    train = add_command(commands, "train", run_train, summary, usage, FOR_TRAINING)
    train.add_argument("--cfg", required=True, help=CONFIG)
    train.add_argument("--repeat", type=int, default=1, metavar="N", help="run N seeds")
    train.add_argument("--overwrite", action="store_true", help="replace earlier results")
    add_max_requeues(train)

    summary = "download and precompute what a config needs, without training"
    usage = "--cfg CFG [key value ...]"
    prepare = add_command(commands, "prepare", run_prepare, summary, usage, FOR_MODELS)
    prepare.add_argument("--cfg", required=True, help=CONFIG)
    prepare.add_argument("--host", type=Path, metavar="PATH", help="in this GraphGPS checkout")

    summary = "write the predictions of a finished run's best checkpoint"
    usage = "RUN [--split SPLIT | --data PATH] [options] [key value ...]"
    predict = add_command(commands, "predict", run_predict, summary, usage, FOR_MODELS)
    add, what = predict.add_argument, predict.add_mutually_exclusive_group()
    add("run", type=Path, metavar="RUN", help="such as results/my-config/0, or a comparison")
    what.add_argument("--split", choices=("train", "val", "test", "all"), help="default: test")
    what.add_argument("--data", type=Path, metavar="PATH", help="new graphs, or pairs to score")
    add("--nodes", type=Path, metavar="TABLE", help="for an edge list in --data")
    add("--embeddings", choices=("node", "graph"), help="write these instead, by default of all")
    add("--out", type=Path, metavar="CSV", help="default: in RUN/predictions")
    add("--overwrite", action="store_true", help="replace an earlier file")


def run_train(arguments: argparse.Namespace, overrides: list[str]) -> None:
    from graphgps_ext.runner import train

    train(arguments.cfg, overrides, arguments.repeat, arguments.overwrite, arguments.max_requeues)


def run_prepare(arguments: argparse.Namespace, overrides: list[str]) -> None:
    from graphgps_ext.runner.commands import prepare

    prepare(arguments.cfg, overrides, arguments.host)


def run_predict(arguments: argparse.Namespace, overrides: list[str]) -> None:
    from graphgps_ext.runner import predict

    what = arguments.data or arguments.split or ("all" if arguments.embeddings else "test")
    more = {"embeddings": arguments.embeddings, "nodes": arguments.nodes}
    predict(arguments.run, what, arguments.out, overrides, arguments.overwrite, **more)
