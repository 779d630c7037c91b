"""Planning Gaussian elimination on each graph of a batch, from its structure alone."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.cpu.memory import arrays
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.jit import helper, inlined, kernel
from graphgps_ext.kernels.structure import Structure

MOST_NODES = 2**16  # The plan lists every update, so larger graphs are left to a library.
# For each node and edge of a graph, of which 8 for a node count. Past these, others are as quick.
MOST_PAIRS, MOST_UPDATES = 4, 48
GONE = 2**30  # the degree of an eliminated node


class Ordering(NamedTuple):
    """A graph's nodes take its places in the order of their elimination.

    The column of a place has an entry for each later node that it is joined to at its turn. Two
    joined nodes have two numbers in the matrix, in the *slots* s and s ^ 1.
    """

    is_planned: ndarray  # [G]
    nodes: ndarray  # [N], the node at each place
    columns: ndarray  # [N + 1], the first entry of each place
    rows: ndarray  # the later node of each entry
    slots: ndarray  # the slot in that row and column
    edge_slots: ndarray  # [E], unless the edge is a loop
    first_update: ndarray  # [G]
    updates: ndarray  # for two entries of a column, the slot in the later's row


class Pairs(NamedTuple):
    """One graph's joined nodes, as a hash table and as a linked list of each column's slots."""

    table: ndarray
    row_of: ndarray
    next_slot: ndarray
    last_slot: ndarray
    degree: ndarray
    counts: ndarray  # the number of slots, and the table's mask


def plan_elimination(graph: Structure) -> Ordering:
    incoming, offsets = arrays(graph.incoming), arrays(graph.graph_offsets)
    nodes, edges = np.diff(offsets), np.diff(incoming[0][offsets])
    sizes = np.minimum(nodes + edges, 8 * nodes + 2048)
    sizes *= (nodes <= MOST_NODES) & (edges <= MOST_PAIRS * sizes)
    total, slots = int(sizes.sum()), 2 * MOST_PAIRS * int(sizes.max())
    ordering = Ordering(
        is_planned=(sizes > 0) & (total * MOST_PAIRS < 2**31),
        nodes=np.empty(graph.num_nodes, np.uint32),
        columns=np.zeros(graph.num_nodes + 1, np.int64),
        rows=np.empty(MOST_PAIRS * total, np.uint32),
        slots=np.empty(MOST_PAIRS * total, np.uint32),
        edge_slots=np.empty(graph.num_edges if total else 0, np.uint32),
        first_update=np.empty(graph.num_graphs, np.int64),
        updates=np.empty(MOST_UPDATES * total, np.uint32),
    )
    lengths = 2 * slots, slots, slots, nodes.max(), nodes.max(), 2
    pairs, left = Pairs(*(np.empty(n, np.int32) for n in lengths)), np.empty(nodes.max(), np.int32)
    order_graphs(offsets, sizes, incoming, ordering, pairs, left)
    return ordering


@kernel
def order_graphs(
    offsets: ndarray,
    sizes: ndarray,
    incoming: RowArrays,
    plan: Ordering,
    pairs: Pairs,
    left: ndarray,
) -> None:
    updates = 0
    for graph, size in enumerate(sizes):
        first, stop, end = np.int64(offsets[graph]), np.int64(offsets[graph + 1]), -1
        if plan.is_planned[graph]:
            read_graph(incoming, first, stop, size, plan, pairs)
            end = plan_graph(first, stop, size, updates, plan, pairs, left)
        plan.is_planned[graph], plan.first_update[graph] = end >= 0, updates
        updates = max(updates, end)
        if end < 0:
            plan.columns[stop] = plan.columns[first]


@inlined
def slot_of(pairs: Pairs, row: int, column: int) -> int:
    """Join two nodes of the graph, unless they are joined already."""
    table, row_of, next_slot, last_slot, degree, counts = pairs
    low, high = np.int64(min(row, column)), np.int64(max(row, column))
    at = ((low * 0x9E3779B1 + high * 0x85EBCA6B) >> 11) & counts[1]
    while table[at] >= 0 and (row_of[table[at]] != high or row_of[table[at] + 1] != low):
        at = (at + 1) & counts[1]
    if table[at] < 0:
        table[at] = counts[0]
        for own, other in (low, high), (high, low):
            row_of[counts[0]], next_slot[counts[0]] = other, last_slot[own]
            last_slot[own] = counts[0]
            degree[own] += 1
            counts[0] += 1
    return table[at] + (row < column)


@helper
def read_graph(
    incoming: RowArrays, first: int, stop: int, size: int, plan: Ordering, pairs: Pairs
) -> None:
    (offsets, neighbours, edges), length = incoming, 1
    while length < 2 * MOST_PAIRS * size:
        length *= 2
    for at in range(length):
        pairs.table[at] = -1
    for node in range(stop - first):
        pairs.last_slot[node], pairs.degree[node] = -1, 0
    pairs.counts[0], pairs.counts[1] = 0, length - 1
    for node in range(first, stop):
        for k in range(offsets[node], offsets[node + 1]):
            if neighbours[k] != node:
                slot = slot_of(pairs, node - first, neighbours[k] - first)
                plan.edge_slots[edges[k]] = 2 * plan.columns[first] + slot


@helper
def plan_graph(
    first: int, stop: int, size: int, update: int, plan: Ordering, pairs: Pairs, left: ndarray
) -> int:
    """Order a graph by least degree. Return the end of its updates, or -1 if it costs too much."""
    degree, rows, place, count = pairs.degree, plan.rows, first, stop - first
    base, end, last_update = (
        2 * plan.columns[first],
        plan.columns[first],
        update + MOST_UPDATES * size,
    )
    for node in range(count):
        left[node] = node
    while count:
        least, sweep, count = GONE, left[:count], 0
        for node in sweep:
            least = min(least, degree[node])
        if update + len(sweep) * least * least // 8 > last_update:  # It could not finish.
            return -1
        for node in sweep:
            joins = np.int64(degree[node]) * (degree[node] - 1) // 2
            if degree[node] > max(least, 2):
                left[count], count = node, count + 1
                continue
            if update + joins > last_update or pairs.counts[0] // 2 + joins > MOST_PAIRS * size:
                return -1
            start, slot = end, pairs.last_slot[node]
            while slot >= 0:
                other = pairs.row_of[slot]
                if degree[other] != GONE:
                    rows[end], plan.slots[end], end = first + other, base + slot, end + 1
                    degree[other] -= 1
                slot = pairs.next_slot[slot]
            for entry in range(start, end):
                for later in range(entry + 1, end):
                    joined = slot_of(pairs, rows[later] - first, rows[entry] - first)
                    plan.updates[update], update = base + joined, update + 1
            degree[node], plan.nodes[place], place = GONE, first + node, place + 1
            plan.columns[place] = end
    return update
