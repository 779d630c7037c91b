"""Copying one graph's matrix into a thread's scratch memory, in the order that solves fastest.

Nodes are renumbered by degree. Runs of equally long rows let the processor predict where each
row ends, which is otherwise the largest cost on sparse graphs.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.cpu.jit import helper, inlined
from graphgps_ext.kernels.cpu.lanes import lanes_pointer
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.cpu.spans import Span, spread_heads

# Nodes move only within windows, so that a large graph keeps the locality of its numbering.
WINDOW = 1024
# Longer rows share the last class.
DEGREE_CLASSES = 64


class Layout(NamedTuple):
    nodes: ndarray  # [N], the batch's number for each local node
    places: ndarray  # [N], the inverse, counted from the graph's first node
    offsets: ndarray  # [N + 1]
    neighbours: ndarray  # [E], in local numbers
    weight: ndarray  # [E], for a span of one head
    lane_weight: ndarray  # [E, 16], for a span of several
    class_starts: ndarray  # [DEGREE_CLASSES + 1]


@inlined
def degree_class(offsets: ndarray, node: int) -> np.int64:
    return np.int64(min(offsets[node + 1] - offsets[node], DEGREE_CLASSES - 1))


@helper
def copy_structure(rows: RowArrays, first: int, stop: int, layout: Layout) -> None:
    offsets, neighbours, _ = rows
    starts = layout.class_starts
    for low in range(first, stop, WINDOW):
        window = range(low, min(low + WINDOW, stop))
        for degree in range(len(starts)):
            starts[degree] = 0
        starts[0] = low - first
        for node in window:
            starts[degree_class(offsets, node) + 1] += 1
        for degree in range(DEGREE_CLASSES):
            starts[degree + 1] += starts[degree]
        for node in window:
            place = starts[degree_class(offsets, node)]
            starts[degree_class(offsets, node)] += 1
            layout.nodes[place], layout.places[node - first] = node, place

    filled = layout.offsets[0] = 0
    for place, node in enumerate(layout.nodes[: stop - first]):
        for k in range(offsets[node], offsets[node + 1]):
            layout.neighbours[filled] = layout.places[neighbours[k] - first]
            filled += 1
        layout.offsets[place + 1] = filled


@helper
def copy_weights(rows: RowArrays, size: int, weight: ndarray, span: Span, layout: Layout) -> None:
    offsets, _, edges = rows
    filled, lane_weight = 0, lanes_pointer(layout.lane_weight)
    for node in layout.nodes[:size]:
        for k in range(offsets[node], offsets[node + 1]):
            if span.heads == 1:
                layout.weight[filled] = weight[edges[k], span.head]
            else:
                lane_weight[filled] = spread_heads(weight, edges[k], span)
            filled += 1
