"""Run the experiments of docs/results.md. Run it again to go on after an interruption."""

from __future__ import annotations

import argparse
import io
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from fnmatch import fnmatch
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from experiments import Experiment, Search
from plan import SECTIONS
from records import collect, read_runs

from graphgps_ext.errors import InputError
from graphgps_ext.runner import train
from graphgps_ext.tuning import tune

Job = tuple[str, Callable[[], object]]


def parse_arguments(sections: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("datasets"), help="as dataset.dir")
    parser.add_argument("--out", type=Path, default=Path("results"), help="as out_dir")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=sections)
    parser.add_argument("--match", nargs="+", default=["*"], help="names, such as 'cora-*'")
    parser.add_argument("--missing", action="store_true", help="skip what runs.csv already has")
    parser.add_argument("--runs", type=int, help="at most this many of each experiment")
    parser.add_argument("--jobs", type=int, default=1, help="processes, of one thread each")
    return parser.parse_args()


def overrides(experiment: Experiment, arguments: argparse.Namespace) -> list[str]:
    shared = {"dataset.dir": arguments.data, "out_dir": arguments.out, "name_tag": experiment.tag}
    shared |= {"num_threads": 1, "train.auto_resume": True}
    own = [word.format(data=arguments.data) for word in experiment.overrides.split()]
    return [*(str(word) for pair in shared.items() for word in pair), *own]


def jobs(arguments: argparse.Namespace) -> Iterator[Job]:
    """A section's entries take turns, so that an early stop leaves no cell empty."""
    for section in arguments.only:
        queues = [
            (search_jobs if isinstance(entry, Search) else training_jobs)(entry, arguments)
            for entry in SECTIONS[section]
            if any(fnmatch(entry.name, pattern) for pattern in arguments.match)
        ]
        yield from filter(None, chain(*zip_longest(*queues)))


def search_jobs(search: Search, arguments: argparse.Namespace) -> Iterator[Job]:
    base = search.base
    work = partial(
        tune, base.config, search.space, overrides(base, arguments), search.trials, base.runs
    )
    return ((f"{search.name}, job {number}", work) for number in range(arguments.jobs))


def training_jobs(experiment: Experiment, arguments: argparse.Namespace) -> Iterator[Job]:
    recorded = read_runs().index if arguments.missing else ()
    for run in range(experiment.runs)[: arguments.runs]:
        which = f"run_multiple_splits [{run}]" if experiment.varies_splits else f"seed {run}"
        work = partial(train, experiment.config, overrides(experiment, arguments) + which.split())
        if (experiment.name, run) not in recorded:
            yield f"{experiment.name}/{run}", work


def carry_out(job: Job) -> tuple[str, str | None]:
    """Returns its name, and its error. Its log is in its folder."""
    name, work = job
    try:
        with redirect_stdout(io.StringIO()):
            work()
    except InputError as error:
        return name, str(error)
    return name, None


def run_jobs(arguments: argparse.Namespace) -> str | None:
    """Return a message if any of them failed."""
    planned, failures = dict(jobs(arguments)), 0  # Tables share runs.
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        for done, (name, error) in enumerate(pool.imap_unordered(carry_out, planned.items()), 1):
            print(f"{done}/{len(planned)} {name}: {error or 'done'}", flush=True)
            failures += bool(error)
    return f"{failures} failed." if failures else None


def run_and_collect(sections: list[str]) -> tuple[argparse.Namespace, str | None]:
    """Run these sections, unless the command line names others, and record their results."""
    failures = run_jobs(arguments := parse_arguments(sections))
    collect(arguments.out)
    return arguments, failures


if __name__ == "__main__":
    sys.exit(run_jobs(parse_arguments(list(SECTIONS))))
