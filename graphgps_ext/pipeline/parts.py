"""The parts of a single graph, under `train.sampler cluster`."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.datasets.precomputed import added_by, updated
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.registry import selected_transforms
from graphgps_ext.pipeline.host_hints import check_built_in

if TYPE_CHECKING:
    from graphgps_ext.datasets.partition import Partition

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
        check_part_count(graph)
        self.graph, self.count = copy.copy(graph), cfg.train.train_parts
        self.transforms = selected_transforms()
        self.evaluates_parts = cfg.val.sampler == "cluster"

    @cached_property
    def partition(self) -> "Partition":
        from graphgps_ext.datasets.partition import Partition  # It loads Numba.

        return Partition(self.graph, self.count)

    def with_masks(self, masks: dict[str, Tensor]) -> "Parts":
        partition = copy.copy(self.partition)
        partition.graph = updated(copy.copy(self.graph), masks)
        parts = copy.copy(self)
        parts.partition = partition
        return parts

    def join(self, parts: list[int]) -> Data:
        """Distances change with the cut, so what the layers need is computed after it."""
        graph = self.partition.subgraph(parts)
        for transform in self.transforms:
            graph = updated(graph, added_by(transform, graph))
        return graph
