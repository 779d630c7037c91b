"""Our command in the test's own process, and the files that it writes."""

import json
from pathlib import Path

from graphgps_ext.cli import main


def command(line):
    main(line.split())


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def timeless(path):
    return [row | {"time_epoch": 0} for row in rows(path)]
