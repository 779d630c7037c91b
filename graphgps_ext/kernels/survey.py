"""What the host must know of a structure to launch Triton's kernels on it."""

from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.kernels.structure import Structure

LONGEST_PLAIN_ROW = 32  # A node with more edges is a hub.
MOST_SMALL = 512  # A graph is small up to this many nodes, unless it has a hub.


class Facts(NamedTuple):
    incoming_hubs: int = 0
    outgoing_hubs: int = 0
    most_nodes: int = 0

    @property
    def has_hubs(self) -> bool:
        return self.incoming_hubs + self.outgoing_hubs > 0

    @property
    def kind(self) -> str:
        """The trial times each kind of batch."""
        if self.has_hubs:
            return "hubs"
        return "large graphs" if self.most_nodes > MOST_SMALL else "small graphs"


def survey(graph: Structure, starts: Tensor) -> Tensor:
    lengths = torch.stack([graph.incoming.offsets, graph.outgoing.offsets]).diff()
    return torch.cat([(lengths > LONGEST_PLAIN_ROW).sum(1), starts.diff().amax(0, keepdim=True)])
