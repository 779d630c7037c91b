"""Run the experiments of docs/results.md. Run it again to go on after an interruption."""

import argparse
import io
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from plan import SECTIONS, Experiment, Search

from graphgps_ext.errors import InputError
from graphgps_ext.runner import train
from graphgps_ext.tuning import tune

Job = tuple[str, Callable[[], object]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("datasets"), help="as dataset.dir")
    parser.add_argument("--out", type=Path, default=Path("results"), help="as out_dir")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--match", default="*", help="such as 'cora-*', for results' names")
    parser.add_argument("--jobs", type=int, default=1, help="processes, of one thread each")
    return parser.parse_args()


def overrides(experiment: Experiment, arguments: argparse.Namespace) -> list[str]:
    shared = {"dataset.dir": arguments.data, "out_dir": arguments.out, "name_tag": experiment.tag}
    shared |= {"num_threads": 1, "train.auto_resume": True}
    own = [word.format(data=arguments.data) for word in experiment.overrides.split()]
    return [*(str(word) for pair in shared.items() for word in pair), *own]


def jobs(arguments: argparse.Namespace) -> Iterator[Job]:
    for section in arguments.only:
        for entry in SECTIONS[section]:
            one = entry.base if isinstance(entry, Search) else entry
            if not fnmatch(one.name, arguments.match):
                continue
            given = overrides(one, arguments)
            if isinstance(entry, Search):
                search = partial(tune, one.config, entry.space, given, entry.trials, one.runs)
                yield from ((f"{one.name}-study, job {n}", search) for n in range(arguments.jobs))
                continue
            for run in range(one.runs):
                which = (
                    ["run_multiple_splits", f"[{run}]"] if one.varies_splits else ["seed", f"{run}"]
                )
                if not (arguments.out / one.name / str(run) / "run.json").exists():
                    yield f"{one.name}/{run}", partial(train, one.config, given + which)


def carry_out(job: Job) -> tuple[str, str | None]:
    """Returns its name, and its error. Its log is in its folder."""
    name, work = job
    try:
        with redirect_stdout(io.StringIO()):
            work()
    except InputError as error:
        return name, str(error)
    return name, None


if __name__ == "__main__":
    arguments, failures = parse_arguments(), 0
    planned = dict(jobs(arguments))  # Tables share runs.
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        for done, (name, error) in enumerate(pool.imap_unordered(carry_out, planned.items()), 1):
            print(f"{done}/{len(planned)} {name}: {error or 'done'}", flush=True)
            failures += bool(error)
    sys.exit(f"{failures} failed." if failures else 0)
