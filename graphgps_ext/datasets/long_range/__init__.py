"""Generated long-range benchmarks. Each is made from a fixed seed, once, and kept in the cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from torch_geometric.data import Data

from graphgps_ext.datasets.cached_graphs import CachedGraphs
from graphgps_ext.datasets.long_range.distance import marked_trees
from graphgps_ext.datasets.long_range.glora import glora_graphs
from graphgps_ext.datasets.long_range.ising import ising_grids

VERSION = 1  # of the graphs that the generators give
ATTRIBUTES = "x", "edge_index", "y"
BENCHMARKS: dict[str, Callable[[], list[Data]]] = {
    "distance": partial(marked_trees, 2000, 50, 90),
    "distance-large": partial(marked_trees, 2000, 100, 180),
    "lrim-16-hard": partial(ising_grids, 10_000),
    **{f"glora-{depth}": partial(glora_graphs, 10_000, depth) for depth in range(3, 16)},
}


def load_generated(name: str, caches: Sequence[Path]) -> CachedGraphs:
    return CachedGraphs(
        f"{name}-{VERSION}.bin", caches, ATTRIBUTES, BENCHMARKS[name]
    ).split_80_10_10()
