"""The parts of a single graph, under `train.sampler cluster`."""

import copy
from collections.abc import Sequence

from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym import hoga
from graphgps_ext.graphgym.sampling import needs_sample
from graphgps_ext.graphgym.shared import check_built_in
from graphgps_ext.nn.hops import Sample

SAMPLERS = "full_batch", "cluster"


def is_cut(graphs: Sequence[Data], stage: str) -> bool:
    """As in GraphGym, a sampler does not apply to a set of several graphs."""
    return len(graphs) == 1 and cfg[stage].sampler == "cluster"


def check_samplers() -> None:
    check_built_in("train.sampler", cfg.train.sampler, SAMPLERS)
    check_built_in("val.sampler", cfg.val.sampler, SAMPLERS)
    if cfg.val.sampler == "cluster" != cfg.train.sampler:
        raise InputError("val.sampler cluster needs train.sampler cluster.")


def check_part_count(graph: Data) -> None:
    if cfg.train.train_parts > graph.num_nodes:
        raise InputError(
            f"train.train_parts is {cfg.train.train_parts:,}, but the graph has only "
            f"{graph.num_nodes:,} nodes. Lower it, or set the samplers to full_batch."
        )


class Parts:
    def __init__(self, graph: Data) -> None:
        from graphgps_ext.datasets.partition import Partition  # It loads Numba.

        check_part_count(graph)
        graph = copy.copy(graph)
        for name in Sample._fields:
            del graph[name]
        self.partition = Partition(graph, cfg.train.train_parts)
        self.sample = hoga.transform() if needs_sample() else None

    def join(self, parts: list[int]) -> Data:
        """Distances change with the cut, so HoGA's sample is drawn after it."""
        graph = self.partition.subgraph(parts)
        return graph if self.sample is None else self.sample(graph)
