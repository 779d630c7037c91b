"""Every node's shells: the nodes at each exact distance, told apart by their shortest paths."""

from numpy import ndarray

from graphgps_ext.kernels.jit import helper, kernel
from graphgps_ext.transforms.samplers.search import Search, shell_edges

# A shell is listed if at most this many edges leave the one before it.
MOST_EDGES = 128
NODES_AT_ONCE = 4096  # Their buffer must fit the worst case.


@kernel
def list_shells(
    search: Search, first: int, max_hops: int, paths: ndarray, sizes: ndarray, members: ndarray
) -> int:
    """List the shells of the nodes from `first` on, kind by kind, and return the members' number.

    Kind 0 is distance 1. Distance k has kind 2k - 3 for one shortest path, and 2k - 2 for several.
    A shell that is too large is a node's last. In its place, kind 2k - 3 has the members of the
    shell before it, with the number of nodes added to each. That stands for their neighbours.

    `sizes` is [nodes, kinds], and a member is listed as node × kinds + kind. `paths` counts
    shortest paths up to 2. It and `sizes` come as zeros.
    """
    queue, kinds, count = search.queue, sizes.shape[1], 0
    for node in range(first, first + len(sizes)):
        queue[0], paths[node], search.reached[node] = node, 1, True
        start, stop = 0, 1
        for hop in range(1, max_hops + 1):
            is_listed = hop == 1 or shell_edges(search, start, stop) <= MOST_EDGES
            if is_listed:
                start, stop = stop, grow_whole(search, paths, start, stop)
            shift = 0 if is_listed else len(paths)
            for several in range(1 + (is_listed and hop > 1)):
                kind, before = max(2 * hop - 3, 0) + several, count
                for member in queue[start:stop]:
                    search.reached[member] = True
                    members[count] = (member + shift) * kinds + kind
                    count += (paths[member] == 1 + several) | (not is_listed)
                sizes[node - first, kind] = count - before
            if not is_listed:
                break
        for member in queue[:stop]:
            paths[member], search.reached[member] = 0, False
    return count


@helper
def grow_whole(search: Search, paths: ndarray, start: int, stop: int) -> int:
    offsets, neighbours, reached, queue = search
    end = stop
    for node in queue[start:stop]:
        for other in neighbours[offsets[node] : offsets[node + 1]]:
            queue[end] = other
            end += paths[other] == 0
            paths[other] = min(paths[other] + paths[node] * (not reached[other]), 2)
    return end
