"""How long the command takes to answer."""

import subprocess
import sys
from argparse import Namespace
from functools import partial

from common import Table, duration

from graphgps_ext.check.measuring import median_seconds

COMMANDS = {
    "`graphgps-ext --help`": ["-m", "graphgps_ext", "--help"],
    "`import graphgps_ext`": ["-c", "import graphgps_ext"],
}


def measure(arguments: Namespace) -> Table:
    """Each in a new process. Target for --help: under 0.5 s."""
    run = partial(subprocess.run, check=True, capture_output=True)
    starts = (partial(run, [sys.executable, *words]) for words in COMMANDS.values())
    yield "Start", "Time"
    yield from zip(COMMANDS, map(duration, median_seconds(arguments.rounds, *starts)))
