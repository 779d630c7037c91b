"""Going through the graph whose edges are the pairs at one distance."""

from numpy import ndarray

from graphgps_ext.kernels.jit import helper, kernel
from graphgps_ext.transforms.samplers.random_numbers import draw_into
from graphgps_ext.transforms.samplers.search import Search, forget, reach


@kernel
def traverse(
    search: Search,
    farthest: ndarray,
    hop: int,
    depth_first: bool,
    random: ndarray,
    roots: ndarray,
    visited: ndarray,
    pending: ndarray,
    steps: ndarray,
) -> int:
    """Fill `steps` with the edges of random search trees, and return their number.

    `roots` lists all nodes. When they have all been visited, a new round begins.
    """
    count, usable = 0, len(roots)
    while count < len(steps) and usable:
        for root in roots[:usable]:
            visited[root] = False
        place = 0
        while place < usable and count < len(steps):
            pending[0] = draw_into(roots, place, usable, random)
            if not visited[pending[0]]:
                added, free = 0, steps[count:]
                if farthest[pending[0]] >= hop:
                    added = grow_tree(search, hop, depth_first, random, visited, pending, free)
                count += added
                if not added:  # No node lies at this distance from it.
                    usable -= 1
                    roots[place] = roots[usable]
                    continue
            place += 1
    return count


@helper
def grow_tree(
    search: Search,
    hop: int,
    depth_first: bool,
    random: ndarray,
    visited: ndarray,
    pending: ndarray,
    steps: ndarray,
) -> int:
    """Grow a tree from the root `pending[0]`. `pending[head:tail]` is the stack or the queue."""
    visited[pending[0]] = True
    count, head, tail = 0, 0, 1
    while head < tail and count < len(steps):
        node = pending[tail - 1 if depth_first else head]
        fresh = list_unvisited(search, node, hop, visited)
        for place in range(min(fresh, 1 if depth_first else len(steps) - count)):
            other = draw_into(search.queue, place, fresh, random)
            steps[count, 0], steps[count, 1] = node, other
            visited[other], pending[tail] = True, other
            count, tail = count + 1, tail + 1
        if not depth_first:
            head += 1
        elif not fresh:
            tail -= 1
    return count


@helper
def list_unvisited(search: Search, node: int, hop: int, visited: ndarray) -> int:
    """Put the unvisited nodes at distance `hop` at the front of the queue, and count them."""
    start, stop = reach(search, node, hop)
    forget(search, stop)
    fresh = 0
    for other in search.queue[start:stop]:
        search.queue[fresh] = other
        fresh += not visited[other]
    return fresh


@kernel
def list_all(search: Search, farthest: ndarray, hop: int, steps: ndarray) -> int:
    """Fill `steps` with every pair, once. If it comes back full, there may be more."""
    count = 0
    for node in range(len(search.reached)):
        start, stop = reach(search, node, hop) if farthest[node] >= hop else (0, 0)
        forget(search, stop)
        for other in search.queue[start:stop]:
            if count == len(steps):
                return count
            steps[count, 0], steps[count, 1] = node, other
            count += node < other
    return count
