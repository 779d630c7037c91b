"""Time whole epochs of `graphgps-ext train` and of a host, on the same config and data."""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def epoch_ends(command: list[str], out_dir: Path) -> list[float]:
    """Seconds from the launch to each test row, which both pipelines write last in an epoch."""
    ends: list[float] = []
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        launch = [sys.executable, "-m", "graphgps_ext", *command, "out_dir", str(out_dir)]
        process = subprocess.Popen(launch, stdout=log, stderr=log)
        while process.poll() is None:
            time.sleep(0.05)
            files = out_dir.glob("*/[0-9]*/test/stats.json")
            rows = sum(file.read_text().count("\n") for file in files)
            ends += [time.perf_counter() - start] * (rows - len(ends))
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return ends


def compare(host: str, config: str, overrides: list[str], epochs: int) -> None:
    """Two seeds each, in turns. Only the first starts with an empty cache."""
    commands = {"train": ["train"], "host": ["host", host]}
    ends: dict[str, list[list[float]]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        for seed, name in itertools.product((0, 1), commands):
            settings = ["seed", str(seed), "optim.max_epoch", str(epochs), "wandb.use", "False"]
            settings += ["dataset.cache_dir", str(Path(folder, name))]
            command = [*commands[name], "--cfg", config, *overrides, *settings]
            ends[name].append(epoch_ends(command, Path(folder, f"{name}-{seed}")))

    medians = {}
    for name, runs in ends.items():
        times = [after - before for run in runs for before, after in itertools.pairwise(run)]
        medians[name] = statistics.median(times)
        first, second = (run[0] - medians[name] for run in runs)
        print(
            f"{name}: an epoch takes {medians[name]:.1f} s ({min(times):.1f} to {max(times):.1f}); "
            f"starting takes {first:.0f} s, and {second:.0f} s for a second seed"
        )
    print(f"train / host: {medians['train'] / medians['host']:.2f} (target: 1 or less)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other words are overrides.")
    parser.add_argument("--host", required=True, help="the main.py of a checkout")
    parser.add_argument("--cfg", required=True)
    parser.add_argument("--epochs", type=int, default=3, help="of each run; the first is untimed")
    arguments, overrides = parser.parse_known_args()
    compare(arguments.host, arguments.cfg, overrides, arguments.epochs)
