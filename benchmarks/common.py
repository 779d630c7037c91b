"""Data and tables, shared by the benchmarks."""

import argparse
from collections.abc import Iterable, Iterator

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
