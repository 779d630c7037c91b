"""The first thing to run: a long-range task that needs no download."""

import tempfile

from graphgps_ext.runner.experiment import train
from graphgps_ext.runner.recording.progress import showing_bars

MODELS = {"ALS, 1 layer": "demo/chains-ALS", "GAT, 2 layers": "demo/chains-GAT"}


def demo() -> None:
    print("Task: name each node's class, which shows only at one end of its 20-node path.")
    print("The first run compiles the kernels, which takes a few seconds.\n")
    with tempfile.TemporaryDirectory() as folder, showing_bars():
        scores = {name: train(config, ["out_dir", folder]) for name, config in MODELS.items()}
    print("\nTest accuracy (guessing gives 20%)")
    for name, score in scores.items():
        print(f"  {name:<14}{score.mean:7.1%}")
