"""The arguments of `graphgps-ext report` and `graphgps-ext reach`."""

import argparse
from pathlib import Path
from typing import Any

from graphgps_ext.cli.adding import add_command
from graphgps_ext.common.conventions import FOR_MODELS
from graphgps_ext.errors import check_at_least, needing_extra

PICTURE = "a .png, .pdf or .svg file"


def add_commands(commands: Any) -> None:
    summary = "compare results in a table, and draw their curves"
    add = add_command(commands, "report", run_report, summary).add_argument
    add("folders", type=Path, nargs="+", metavar="DIR", help="results, at any depth")
    add("--format", choices=("terminal", "markdown", "latex", "csv"), default="terminal")
    add("--metric", help="the score to show (default: the one that chose the best epoch)")
    add("--against", action="append", default=[], metavar="MODEL", help="the test's reference")
    add("--runs", action="store_true", help="a row for each run")
    add("--by-dataset", action="store_true", help="models in rows, and data sets in columns")
    add("--percent", action="store_true", help="multiply scores by 100")
    add("--curves", type=Path, metavar="FILE", help=f"draw learning curves into {PICTURE}")
    add("--overwrite", action="store_true", help="replace an earlier picture")

    summary = "draw influence against distance, and the learned alphas"
    usage = "--run RUN [--run RUN ...] [options] [key value ...]"
    add = add_command(commands, "reach", run_reach, summary, usage, FOR_MODELS).add_argument
    add("--run", type=Path, action="append", required=True, help="a finished run; may be repeated")
    add("--host", type=Path, metavar="PATH", help="the GraphGPS checkout that trained them")
    add("--cfg", type=Path, help="with --host: the config, if none is stored with the run")
    add("--out", type=Path, default=Path("reach.png"), metavar="FILE", help=PICTURE)
    add("--nodes", type=int, default=32, metavar="N", help="average N test nodes (default: 32)")
    add("--overwrite", action="store_true", help="replace an earlier picture")


def run_report(arguments: argparse.Namespace, _: list[str]) -> None:
    from graphgps_ext.report import report

    table = report(
        arguments.folders,
        arguments.format,
        metric=arguments.metric,
        against=arguments.against,
        each_run=arguments.runs,
        by_dataset=arguments.by_dataset,
        percent=arguments.percent,
        curves=arguments.curves,
        overwrite=arguments.overwrite,
    )
    print(table)


def run_reach(arguments: argparse.Namespace, overrides: list[str]) -> None:
    with needing_extra("plots"):
        from graphgps_ext.report.pictures import check_target, draw_reach, save
        from graphgps_ext.report.reach import measure_in_host, measure_reach
        from graphgps_ext.report.reading import distinct_names

    check_at_least(1, **{"--nodes": arguments.nodes})
    check_target(arguments.out, arguments.overwrite)
    runs = list(dict.fromkeys(run.resolve() for run in arguments.run))
    models = {}
    for name, run in zip(distinct_names(runs, depth=2), runs):
        if arguments.host:
            reach = measure_in_host(arguments.host, run, arguments.nodes, overrides, arguments.cfg)
        else:
            reach = measure_reach(run, arguments.nodes, overrides)
        models[name], when = reach, "" if reach.epoch is None else f", after epoch {reach.epoch}"
        print(
            f"{name}{when}: influence comes from a mean distance of {reach.mean_distance:.2f} hops"
        )
    save(draw_reach(models), arguments.out, arguments.overwrite)
    print(f"Wrote {arguments.out}")
