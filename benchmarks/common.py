"""Timing, memory, data and tables, shared by the benchmarks."""

import argparse
import gc
import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from ctypes import CDLL
from pathlib import Path

import torch
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import LRGBDataset

from graphgps_ext.datasets import load_benchmark

Table = Iterator[tuple[str, ...]]  # The first row is the header.


def print_table(rows: Iterable[tuple[str, ...]]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def coco_graphs(arguments: argparse.Namespace) -> LRGBDataset:
    return LRGBDataset(str((arguments.coco or arguments.data) / "LRGBDataset"), "COCO-SP")


def coco_batch(arguments: argparse.Namespace) -> Batch:
    return Batch.from_data_list(list(coco_graphs(arguments)[:50])).to(arguments.device)


def single_graph(arguments: argparse.Namespace, name: str) -> Data:
    return load_benchmark("PyG", name, arguments.data)[0].to(arguments.device)


def median_seconds(rounds: int, *contenders: Callable[[], object]) -> list[float]:
    """Contenders take turns, so that a slow spell of the machine falls on all of them."""
    for contender in contenders:
        seconds_of(contender)  # This compiles.
    seconds = [[seconds_of(contender) for contender in contenders] for _ in range(rounds)]
    return list(map(statistics.median, zip(*seconds, strict=True)))


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def process_bytes(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_bytes(work: Callable[[], object], device: torch.device) -> int:
    """What one call adds at its peak: to the process's resident memory, or to a GPU's tensors."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return torch.cuda.max_memory_allocated() - before
    CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = process_bytes("VmRSS")
    work()
    return process_bytes("VmHWM") - before
