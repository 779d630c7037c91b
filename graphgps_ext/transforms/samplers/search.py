"""Breadth-first search, truncated at a distance, in memory proportional to the nodes."""

from typing import NamedTuple

from numpy import ndarray

from graphgps_ext.kernels.jit import helper, inlined, kernel, prefetch


class Search(NamedTuple):
    """An undirected graph, and one thread's scratch memory."""

    offsets: ndarray  # [N + 1]
    neighbours: ndarray
    reached: ndarray  # [N], all False between searches
    queue: ndarray  # [N + 1], the reached nodes by distance; a range of one distance is a shell


@inlined
def shell_edges(search: Search, start: int, stop: int) -> int:
    total = 0
    for node in search.queue[start:stop]:
        # Their neighbours are read next, and in a large graph each list is a cache miss.
        prefetch(search.neighbours, search.offsets[node])
        total += search.offsets[node + 1] - search.offsets[node]
    return total


@inlined
def is_next(search: Search, node: int) -> bool:
    """Tell whether `node` lies in the shell after the last one reached."""
    if search.reached[node]:
        return False
    for k in range(search.offsets[node], search.offsets[node + 1]):
        if search.reached[search.neighbours[k]]:
            return True
    return False


@helper
def grow(search: Search, start: int, stop: int) -> int:
    """Append the shell after `queue[start:stop]`, and return where it ends."""
    offsets, neighbours, reached, queue = search
    end = stop
    if shell_edges(search, start, stop) > max(2 * len(reached), len(neighbours) // 8):
        # From a shell this large, it is faster to let each other node look for a way in.
        for node in range(len(reached)):
            if is_next(search, node):
                queue[end] = node
                end += 1
        for node in queue[stop:end]:
            reached[node] = True
        return end

    for node in queue[start:stop]:
        for other in neighbours[offsets[node] : offsets[node + 1]]:
            # Without a branch, which the processor could not predict.
            queue[end] = other
            end += not reached[other]
            reached[other] = True
    return end


@helper
def reach(search: Search, node: int, distance: int) -> tuple[int, int]:
    """Search from `node`, and return the range of the queue that lies at exactly `distance`."""
    search.queue[0], search.reached[node] = node, True
    start, stop = 0, 1
    for _ in range(distance):
        start, stop = stop, grow(search, start, stop)
    return start, stop


@inlined
def forget(search: Search, stop: int) -> None:
    for node in search.queue[:stop]:
        search.reached[node] = False


@kernel
def bound_distances(search: Search, centres: ndarray, farthest: ndarray) -> None:
    """Fill `farthest` with a distance that no node exceeds from each node, in linear time.

    Any two nodes are joined by way of their component's first node in `centres`.
    """
    offsets, neighbours, reached, queue = search
    for centre in centres:
        if not reached[centre]:
            queue[0], reached[centre], farthest[centre], place, stop = centre, True, 0, 0, 1
            while place < stop:
                node, place = queue[place], place + 1
                for other in neighbours[offsets[node] : offsets[node + 1]]:
                    if not reached[other]:
                        queue[stop], reached[other] = other, True
                        farthest[other], stop = farthest[node] + 1, stop + 1
            radius = farthest[queue[stop - 1]]
            for node in queue[:stop]:
                farthest[node] += radius
