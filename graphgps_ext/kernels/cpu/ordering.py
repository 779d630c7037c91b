"""Planning Gaussian elimination on each graph of a batch, from its structure alone."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from graphgps_ext.kernels.cpu.memory import arrays
from graphgps_ext.kernels.cpu.products import RowArrays
from graphgps_ext.kernels.jit import helper, inlined, kernel
from graphgps_ext.kernels.structure import Structure

MOST_NODES = 2**15  # The search keeps a bit for each pair of nodes: 134 MB at this size.
# For each node and edge of a graph. Past these, iterating is about as quick.
MOST_ENTRIES, MOST_UPDATES = 4, 48
GONE = 2**30  # the degree of an eliminated node


class Ordering(NamedTuple):
    """A graph's nodes take places from 0 in the order of their elimination.

    The column of a place has an entry for each later place that it is joined to at its turn. An
    entry t stands for two numbers of the matrix: 2t below the diagonal, and 2t + 1 above it.
    """

    is_planned: ndarray  # [G]
    places: ndarray  # [N]
    columns: ndarray  # [N + 1], the first entry of each place, counted over the batch
    rows: ndarray  # the later place of each entry, rising within a column
    slots: ndarray  # [E], which of its graph's numbers an edge adds to, unless it is a loop
    first_update: ndarray  # [G]
    updates: ndarray  # for each pair of entries in a column, the graph's entry that joins them


def plan_elimination(graph: Structure) -> Ordering:
    incoming, offsets = arrays(graph.incoming), arrays(graph.graph_offsets)
    nodes = np.diff(offsets)
    is_small = nodes <= MOST_NODES
    size = int((nodes + np.diff(incoming[0][offsets]))[is_small].sum())
    largest = int(nodes[is_small].max(initial=0))
    ordering = Ordering(
        is_planned=is_small,
        places=np.empty(graph.num_nodes, np.uint32),
        columns=np.zeros(graph.num_nodes + 1, np.int64),
        rows=np.empty(MOST_ENTRIES * size, np.uint32),
        slots=np.empty(graph.num_edges if size else 0, np.uint32),
        first_update=np.empty(graph.num_graphs, np.int64),
        updates=np.empty(MOST_UPDATES * size, np.uint32),
    )
    joined = np.empty((largest, -(-largest // 64)), np.uint64)
    order_graphs(offsets, incoming, ordering, joined, np.empty(largest, np.int32))
    return ordering


@kernel
def order_graphs(
    offsets: ndarray, incoming: RowArrays, ordering: Ordering, joined: ndarray, degree: ndarray
) -> None:
    """`joined` is room for one graph's adjacency, as bits."""
    updates = 0
    for graph in range(len(ordering.is_planned)):
        first, stop = np.int64(offsets[graph]), np.int64(offsets[graph + 1])
        if ordering.is_planned[graph]:
            read_graph(incoming, first, stop, joined, degree)
            size = stop - first + np.int64(incoming[0][stop] - incoming[0][first])
            ordering.is_planned[graph] = eliminate(first, stop, size, ordering, joined, degree)
        if ordering.is_planned[graph]:
            sort_columns(first, stop, ordering)
            find_slots(incoming, first, stop, ordering)
            ordering.first_update[graph] = updates
            updates = list_updates(first, stop, ordering, updates)
        else:
            ordering.columns[stop] = ordering.columns[first]


@inlined
def join(joined: ndarray, degree: ndarray, one: int, other: int) -> None:
    word, bit = other >> 6, np.uint64(1) << np.uint64(other & 63)
    if one != other:
        degree[one] += (joined[one, word] & bit) == 0
        joined[one, word] |= bit


@helper
def read_graph(
    incoming: RowArrays, first: int, stop: int, joined: ndarray, degree: ndarray
) -> None:
    offsets, neighbours, _ = incoming
    for node in range(stop - first):
        degree[node] = 0
        for word in range((stop - first + 63) >> 6):
            joined[node, word] = 0
    for node in range(first, stop):
        for other in neighbours[offsets[node] : offsets[node + 1]]:
            join(joined, degree, node - first, other - first)
            join(joined, degree, other - first, node - first)


@helper
def eliminate(
    first: int, stop: int, size: int, ordering: Ordering, joined: ndarray, degree: ndarray
) -> bool:
    """By least degree, in sweeps. Lists nodes, not yet places. False if it costs too much."""
    nodes, columns, rows = stop - first, ordering.columns, ordering.rows
    place, end, updates = 0, columns[first], np.int64(0)
    while place < nodes:
        least = GONE
        for node in range(nodes):
            least = min(least, degree[node])
        for node in range(nodes):
            if degree[node] > max(least, 2):
                continue
            start, count = end, np.int64(degree[node])
            updates += count * (count - 1) // 2
            entries = start + count - columns[first]
            if updates > MOST_UPDATES * size or entries > MOST_ENTRIES * size:
                return False
            for word in range((nodes + 63) >> 6):
                bits = joined[node, word]
                while bits:
                    rows[end] = 64 * word + np.int64(trailing_zeros(bits))
                    bits, end = bits & (bits - np.uint64(1)), end + 1
            for one in rows[start:end]:
                joined[one, node >> 6] ^= np.uint64(1) << np.uint64(node & 63)
                degree[one] -= 1
                for other in rows[start:end]:
                    join(joined, degree, np.int64(one), np.int64(other))
            degree[node], ordering.places[first + node] = GONE, place
            place += 1
            columns[first + place] = end
    return True


@helper
def sort_columns(first: int, stop: int, ordering: Ordering) -> None:
    columns, rows = ordering.columns, ordering.rows
    for column in range(first, stop):
        for entry in range(columns[column], columns[column + 1]):
            place, at = ordering.places[first + rows[entry]], entry
            while at > columns[column] and rows[at - 1] > place:
                rows[at], at = rows[at - 1], at - 1
            rows[at] = place


@inlined
def find_entry(rows: ndarray, start: int, place: int) -> int:
    while rows[start] != place:
        start += 1
    return start


@helper
def find_slots(incoming: RowArrays, first: int, stop: int, ordering: Ordering) -> None:
    offsets, neighbours, edges = incoming
    for node in range(first, stop):
        for k in range(offsets[node], offsets[node + 1]):
            row, column = ordering.places[node], ordering.places[neighbours[k]]
            if row != column:
                start = ordering.columns[first + min(row, column)]
                entry = find_entry(ordering.rows, start, max(row, column))
                ordering.slots[edges[k]] = 2 * (entry - ordering.columns[first]) + (row < column)


@helper
def list_updates(first: int, stop: int, ordering: Ordering, count: int) -> int:
    columns, rows = ordering.columns, ordering.rows
    for column in range(first, stop):
        for entry in range(columns[column], columns[column + 1]):
            target = columns[first + rows[entry]]
            for later in range(entry + 1, columns[column + 1]):
                target = find_entry(rows, target, rows[later])
                ordering.updates[count] = target - columns[first]
                count += 1
    return count
