"""Copying one graph's matrix into a thread's scratch memory, in the order that solves fastest.

Nodes are renumbered by degree. Runs of equally long rows let the processor predict where each
row ends, which is otherwise the largest cost on sparse graphs.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.cpu.lanes import lanes_pointer
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.cpu.spans import Span, spread_heads
from graphgps_ext.kernels.cpu.team import Team, first_row, mark_watched, wait
from graphgps_ext.kernels.jit import helper, inlined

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
    watched: ndarray  # [N], for a team
    class_starts: ndarray  # [DEGREE_CLASSES + 1], each thread's own


@inlined
def degree_class(offsets: ndarray, node: int) -> np.int64:
    return np.int64(min(offsets[node + 1] - offsets[node], DEGREE_CLASSES - 1))


@helper
def copy_structure(
    rows: RowArrays, first: int, stop: int, layout: Layout, team: Team
) -> tuple[int, int]:
    """Copy this team member's share of the rows, and return their range."""
    offsets, neighbours, _ = rows
    for low in range(first + team.member * WINDOW, stop, team.size * WINDOW):
        sort_window(offsets, first, low, min(low + WINDOW, stop), layout)
    layout.offsets[0] = 0
    wait(team)
    low = first_row(layout.offsets, stop - first, team.member, team.size)
    high = first_row(layout.offsets, stop - first, team.member + 1, team.size)
    filled = layout.offsets[low]
    for node in layout.nodes[low:high]:
        for k in range(offsets[node], offsets[node + 1]):
            layout.neighbours[filled] = layout.places[neighbours[k] - first]
            filled += 1
    if team.size > 1:
        mark_watched(team, layout.offsets, layout.neighbours, stop - first, layout.watched)
    return low, high


@helper
def sort_window(offsets: ndarray, first: int, low: int, high: int, layout: Layout) -> None:
    starts = layout.class_starts
    for degree in range(len(starts)):
        starts[degree] = 0
    starts[0] = low - first
    for node in range(low, high):
        starts[degree_class(offsets, node) + 1] += 1
    for degree in range(DEGREE_CLASSES):
        starts[degree + 1] += starts[degree]
    for node in range(low, high):
        place = starts[degree_class(offsets, node)]
        starts[degree_class(offsets, node)] += 1
        layout.nodes[place], layout.places[node - first] = node, place
    filled = np.int64(offsets[low] - offsets[first])
    for place in range(low - first, high - first):
        node = layout.nodes[place]
        filled += np.int64(offsets[node + 1] - offsets[node])
        layout.offsets[place + 1] = filled


@helper
def copy_weights(
    rows: RowArrays, low: int, high: int, weight: ndarray, span: Span, layout: Layout
) -> None:
    offsets, _, edges = rows
    filled, lane_weight = layout.offsets[low], lanes_pointer(layout.lane_weight)
    for node in layout.nodes[low:high]:
        for k in range(offsets[node], offsets[node + 1]):
            if span.heads == 1:
                layout.weight[filled] = weight[edges[k], span.head]
            else:
                lane_weight[filled] = spread_heads(weight, edges[k], span)
            filled += 1
