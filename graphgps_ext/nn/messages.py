"""Summed messages from a node's neighbours."""

from __future__ import annotations

from torch import Tensor

from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.functional import message_sums, propagate, working_dtype


def summed_messages(
    graph: SparseGraph, sent: Tensor, edge: Tensor | None, weight: Tensor | None
) -> Tensor:
    """Return Σ weight · ReLU(sent_j + edge) over each node's edges j → i, in float32 or better."""
    sent = sent.to(working_dtype(sent))
    weight = None if weight is None else weight.to(sent.dtype)
    if edge is not None:
        return message_sums(graph, sent, edge.to(sent.dtype), weight)
    weight = sent.new_ones(graph.num_edges, 1) if weight is None else weight
    return propagate(graph, weight, sent.relu()[:, None]).squeeze(1)
