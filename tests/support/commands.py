"""Our command in the test's own process, and the files that it writes."""

import json
import time
from pathlib import Path

import torch

from graphgps_ext.cli import main


def command(line):
    main(line.split())


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def timeless(path):
    return [row | {"time_epoch": 0} for row in rows(path)]


def outcome_of(run):
    """All of a finished run that must not depend on interruptions."""
    stats = [timeless(run / split / "stats.json") for split in ("train", "val", "test")]
    weights = torch.load(run / "ckpt/best.ckpt")["state_dict"]
    return stats, rows(run / "run.json"), {name: value.tolist() for name, value in weights.items()}


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
