"""Print the tables of docs/performance.md, and draw its plots. Needs Linux, and the extra `dev`."""

import argparse
import platform
from importlib.metadata import version
from pathlib import Path

import hoga
import large_networks
import layers
import limits
import pagerank
import paper
import sampling
import scale
import start
import torch
from common import print_table

SECTIONS = {
    "ppr": pagerank.against_power_iteration,
    "solvers": pagerank.solvers,
    "threads": pagerank.threads,
    "layers": layers.compare,
    "roads": large_networks.roads,
    "planar": large_networks.planar,
    "hoga": hoga.compare,
    "sampling": sampling.measure,
    "memory": paper.memory,
    "accelerations": paper.accelerations,
    "limits": limits.distance,
    "scale": scale.measure,
    "start": start.measure,
}
CPU_ONLY = ("threads", "sampling")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("datasets"), help="as dataset.dir")
    parser.add_argument("--coco", type=Path, help="the folder with COCO-SP, if it is another")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--heads", type=int, help="for accelerations: 2 on a CPU, 16 on a GPU")
    parser.add_argument("--plots", type=Path, default=Path("results/plots"), metavar="FOLDER")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    on_cpu = arguments.device.type == "cpu"
    cpu = f"{platform.machine()}, {torch.get_num_threads()} threads"
    versions = [f"{name} {version(name)}" for name in ("torch", "torch-geometric", "numba")]
    print(cpu if on_cpu else torch.cuda.get_device_name(), *versions, sep="; ")
    for name in arguments.only:
        if on_cpu or name not in CPU_ONLY:
            torch.manual_seed(0)
            print(f"\n## {name}\n\n{SECTIONS[name].__doc__}\n")
            print_table(SECTIONS[name](arguments))
