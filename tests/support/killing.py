"""A run that is killed again and again. Meant for a process of its own, which it forks."""

import multiprocessing
import os
import random
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from support.commands import command

KILLS = 20


def start(line):
    sys.stdout.flush()
    if pid := os.fork():
        with suppress(OSError):
            os.setpgid(pid, pid)
        return pid
    code = 0
    try:
        command(line)
    except SystemExit as stop:
        print(stop)
        code = stop.code if isinstance(stop.code, int) else 1
    except BaseException:
        traceback.print_exc()
        code = 1
    sys.stdout.flush()
    return os._exit(code)


def wait(pid):
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)  # Its loader's workers.
    return code


def count_lines(path):
    return path.read_text().count("\n") if path.exists() else 0


def run_calmly_and_killed(line):
    """Into the folders `calm` and `killed`. Signals go to the workers too, as SLURM's do."""
    multiprocessing.set_start_method("fork", force=True)  # Quicker than this process's own.
    command(f"{line} out_dir calm num_workers 0")
    (calm,) = Path("calm").glob("*/0")
    epochs, run = count_lines(calm / "train/stats.json"), Path("killed", *calm.parts[1:])
    seconds = (calm / "run.json").stat().st_mtime - (calm / "attempts.json").stat().st_mtime
    chance = random.Random(0)
    for epoch in sorted(chance.randrange(int(0.7 * epochs)) for _ in range(KILLS)):
        starts = count_lines(run / "attempts.json")
        # Most kills wait for training to go on. The others land in the start or in resuming.
        waits, number = chance.random() < 0.8, chance.choice([signal.SIGKILL, signal.SIGTERM])
        pid = start(f"{line} out_dir killed")
        while waits and (
            count_lines(run / "attempts.json") == starts
            or count_lines(run / "train/stats.json") < epoch
        ):
            assert not os.waitpid(pid, os.WNOHANG)[0], "it ended by itself"
            time.sleep(0.002)
        time.sleep(chance.uniform(0, seconds / epochs if waits else 0.1))
        os.killpg(pid, number)
        assert wait(pid) in (-number, 128 + number)
    assert wait(start(f"{line} out_dir killed")) == 0
