"""What the host must know of a structure to launch the other kernels on it."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.structure import Structure
from graphgps_ext.kernels.triton.blocks import LONGEST_PLAIN_ROW, Value
from graphgps_ext.kernels.triton.launch import launch

NODES_AT_ONCE = 1024


class Facts(NamedTuple):
    incoming_hubs: int
    outgoing_hubs: int
    most_work: int  # the nodes and edges of the largest graph
    most_nodes: int


def survey(graph: Structure, starts: Tensor) -> Tensor:
    facts = starts.new_zeros(len(Facts._fields), dtype=torch.int32)
    offsets, nodes = (graph.incoming.offsets, graph.outgoing.offsets), graph.num_nodes
    grid = (triton.cdiv(max(nodes, len(starts)), NODES_AT_ONCE),)
    launch(count_work, grid, *offsets, starts, facts, nodes, len(starts) - 1, NODES_AT_ONCE)
    return facts


def hubs_of(graph: Structure, transposed: bool) -> Tensor:
    """The rows that get a block each, in order."""
    offsets, count = graph.rows(transposed).offsets, Facts(*graph.facts)[transposed]

    def find() -> Tensor:
        if not count:
            return offsets.new_empty(0, dtype=torch.long)
        is_plain = (offsets.diff() <= LONGEST_PLAIN_ROW.value).view(torch.uint8)
        return is_plain.sort(stable=True).indices[:count]

    return derived([offsets], hubs_of, find)


@triton.jit
def count_hubs(offsets: Value, node: Value, exists: Value) -> Value:
    length = tl.load(offsets + node + 1, exists, 0) - tl.load(offsets + node, exists, 0)
    return tl.sum((length > LONGEST_PLAIN_ROW).to(tl.int32))


@triton.jit(do_not_specialize=["nodes", "graphs"])
def count_work(
    incoming: Value, outgoing: Value, starts: Value, facts: Value, nodes: Value, graphs: Value,
    LANES: tl.constexpr,
) -> None:  # fmt: skip
    """Each lane looks at one node and at one graph."""
    index = tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)
    tl.atomic_add(facts, count_hubs(incoming, index, index < nodes))
    tl.atomic_add(facts + 1, count_hubs(outgoing, index, index < nodes))
    first = tl.load(starts + index, index < graphs, 0)
    stop = tl.load(starts + index + 1, index < graphs, 0)
    work = (stop - first).to(tl.int32) + tl.load(incoming + stop) - tl.load(incoming + first)
    tl.atomic_max(facts + 2, tl.max(work))
    tl.atomic_max(facts + 3, tl.max((stop - first).to(tl.int32)))
