"""Running code in a process of its own, in which neither the plugin nor a host is imported yet."""

import multiprocessing
import os
import sys
from typing import NamedTuple

# Forking from a server that has imported GraphGym saves several seconds a run.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["torch_geometric.graphgym", "sklearn.metrics", "numba", "pandas"])


class Outcome(NamedTuple):
    code: int
    output: str


def _child(source, arguments, folder):
    os.chdir(folder)
    with (folder / "output.txt").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.argv = ["script", *map(str, arguments)]
    sys.dont_write_bytecode = True  # Checkouts stay as they are.
    exec(source, {"__name__": "__main__"})


def run_python(source, arguments, folder):
    folder.mkdir(exist_ok=True)
    process = CONTEXT.Process(target=_child, args=(source, arguments, folder))
    process.start()
    process.join(300)
    process.kill()
    return Outcome(process.exitcode, (folder / "output.txt").read_text())


def run_command(arguments, folder):
    return run_python("from graphgps_ext.cli import main; main()", arguments, folder)
