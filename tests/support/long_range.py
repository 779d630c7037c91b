"""Small stand-ins for the generated benchmarks, put where a run looks for them."""

from functools import partial
from unittest.mock import patch

from graphgps_ext.datasets import load_benchmark, long_range

SMALL = {
    "distance": partial(long_range.marked_trees, 40, 10, 20),
    "distance-large": partial(long_range.marked_trees, 40, 20, 40),
    "lrim-16-hard": partial(long_range.ising_grids, 20),
    "glora-12": partial(long_range.glora_graphs, 40, 12),
}


def write_small(directory, *names):
    briefly = patch.multiple(long_range.ising, BURN_IN=0, SWEEPS_APART=2, SAMPLES_PER_CHAIN=1)
    with patch.dict(long_range.BENCHMARKS, SMALL), briefly:
        for name in names or SMALL:
            load_benchmark("generated", name, str(directory))
