"""The parts of a single graph, under `train.sampler cluster`."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.precomputed import added_by, updated
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.registry import selected_transforms

if TYPE_CHECKING:
    from graphgps_ext.datasets.partition import Partition


def is_cut(config: Config, graphs: Sequence[Data], stage: str) -> bool:
    """Tell whether "train" or "val" sees parts. As in GraphGym, a set of graphs is never cut."""
    return len(graphs) == 1 and config[f"{stage}.sampler"] == "cluster"


def check_part_count(config: Config, graph: Data) -> None:
    if config.train.train_parts > graph.num_nodes:
        raise InputError(
            f"train.train_parts is {config.train.train_parts:,}, but the graph has only "
            f"{graph.num_nodes:,} nodes. Lower it, or set the samplers to full_batch."
        )


class Parts:
    """A graph that is cut. The config must be lent to make this, and to join its parts."""

    def __init__(self, config: Config, graph: Data) -> None:
        check_part_count(config, graph)
        self.graph, self.count = copy.copy(graph), config.train.train_parts
        self.transforms = selected_transforms()
        self.evaluates_parts = config.val.sampler == "cluster"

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
        """Make a graph of some parts. The cut changes distances, so it precomputes only now."""
        graph = self.partition.subgraph(parts)
        for transform in self.transforms:
            graph = updated(graph, added_by(transform, graph))
        return graph
