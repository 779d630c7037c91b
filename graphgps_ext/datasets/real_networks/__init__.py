"""Benchmarks on real networks: power grids, roads and RNA. Each is made once, and cached."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.datasets.cached_graphs import CachedGraphs
from graphgps_ext.datasets.real_networks import openvaccine, tntp
from graphgps_ext.datasets.real_networks.dc_reference import describe_dc_errors
from graphgps_ext.datasets.real_networks.roads import road_graph
from graphgps_ext.datasets.user_files.parsing.opening import read_bytes
from graphgps_ext.errors import InputError, needing_extra

VERSION = 1  # of the graphs that the recipes give
ATTRIBUTES = "x", "edge_index", "edge_attr", "y"
GRID_STATES = 2000


def load_power_flow(name: str, _: Path, caches: Sequence[Path]) -> CachedGraphs:
    if not (name.isascii() and name.isidentifier()):
        raise InputError(f"'{name}' is no name of a grid in pandapower.networks, such as case118.")

    def make() -> list[Data]:
        with needing_extra("power"):
            from graphgps_ext.datasets.real_networks.power_flow import power_flow_graphs

        return power_flow_graphs(name, GRID_STATES)

    file = f"power-flow-{name.lower()}-{VERSION}.bin"
    return CachedGraphs(file, caches, (*ATTRIBUTES, "dc_angle"), make).split_80_10_10()


def load_roads(name: str, root: Path, caches: Sequence[Path]) -> CachedGraphs:
    path = tntp.find_network(name, root)
    attributes = *ATTRIBUTES, "train_mask", "val_mask", "test_mask"
    file = f"roads-{digest([path])}-{VERSION}.bin"
    return CachedGraphs(file, caches, attributes, lambda: [road_graph(tntp.read_links(path))])


def load_openvaccine(_: str, root: Path, caches: Sequence[Path]) -> CachedGraphs:
    paths = openvaccine.find_files(root / "OpenVaccine")
    file = f"openvaccine-{digest(paths)}-{VERSION}.bin"
    graphs = CachedGraphs(file, caches, ATTRIBUTES, lambda: openvaccine.rna_graphs(*paths))
    first_test = len(graphs) - len(openvaccine.private_ids(paths[2]))
    return graphs.split_at(first_test * 9 // 10, first_test)


def digest(paths: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(map(read_bytes, paths))).hexdigest()[:32]


class RealBenchmark(NamedTuple):
    load: Callable[[str, Path, Sequence[Path]], CachedGraphs]  # of dataset.name, .dir and caches
    known_names: Sequence[str]  # Others may work too.
    task: str  # dataset.task
    settings: Mapping[str, str] = {}  # those that `compare` cannot infer from the labels
    # Says how the field's own method scores, given the graphs and the training and test rows.
    reference: Callable[[Sequence[Data], Tensor, Tensor], str] | None = None


# By dataset.format.
REAL_BENCHMARKS = {
    "PowerFlow": RealBenchmark(
        load_power_flow, ("case118", "case1354pegase"), "graph", reference=describe_dc_errors
    ),
    "Roads": RealBenchmark(load_roads, list(tntp.CITIES), "node"),
    "OpenVaccine": RealBenchmark(
        load_openvaccine,
        ("OpenVaccine",),
        "graph",
        {"metric_best": "mcrmse", "model.loss_fun": "mse"},
    ),
}


def real_benchmark(format_name: str) -> RealBenchmark | None:
    """Find a benchmark by its dataset.format, in any letter case."""
    return {key.lower(): one for key, one in REAL_BENCHMARKS.items()}.get(format_name.lower())
