"""Timing and data shared by the benchmarks."""

import argparse
import platform
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import torch
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import LRGBDataset

from graphgps_ext.datasets import load_benchmark


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("datasets"), help="as dataset.dir")
    parser.add_argument("--coco", type=Path, help="the folder with COCO-SP, if it is another")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    on_gpu = arguments.device.type == "cuda"
    hardware = torch.cuda.get_device_name() if on_gpu else platform.machine()
    versions = ", ".join(
        f"{name} {version(name)}" for name in ("torch", "torch-geometric", "numba")
    )
    print(f"{hardware}, {torch.get_num_threads()} threads; {versions}")
    print(f"Medians of {arguments.rounds} interleaved rounds.\n")
    return arguments


def coco_graphs(arguments: argparse.Namespace) -> LRGBDataset:
    return LRGBDataset(str((arguments.coco or arguments.data) / "LRGBDataset"), "COCO-SP")


def coco_batch(arguments: argparse.Namespace) -> Batch:
    return Batch.from_data_list(list(coco_graphs(arguments)[:50])).to(arguments.device)


def single_graph(arguments: argparse.Namespace, name: str) -> Data:
    return load_benchmark("PyG", name, arguments.data)[0].to(arguments.device)


def median_seconds(rounds: int, *contenders: Callable[[], object]) -> list[float]:
    """Contenders take turns, so that a slow spell of the machine falls on all of them."""
    seconds: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, record in zip(contenders, seconds, strict=True):
            start = time.perf_counter()
            contender()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            record.append(time.perf_counter() - start)
    return [statistics.median(record[1:]) for record in seconds]  # The first round compiles.
