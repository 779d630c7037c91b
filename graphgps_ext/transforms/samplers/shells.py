"""Every node's shells: the nodes at each exact distance, told apart by their shortest paths."""

from numpy import ndarray

from graphgps_ext.kernels.cpu.jit import helper, kernel
from graphgps_ext.transforms.samplers.random_numbers import below
from graphgps_ext.transforms.samplers.search import Search, shell_edges

# A shell is whole if at most this many edges leave the one before it. Otherwise it is drawn.
MOST_EDGES, DRAWS = 128, 32
FIRST_SEED = 2**32
NODES_AT_ONCE = 4096  # Their buffer must fit the worst case.


@kernel
def list_shells(
    search: Search,
    nodes: tuple[int, int],
    max_hops: int,
    paths: ndarray,
    random: ndarray,
    pairs: ndarray,
) -> int:
    """Fill `pairs` with (member, node), each as node × kinds + kind, and return their number.

    Kind 0 is distance 1. Distance k has kind 2k - 3 for one shortest path, and 2k - 2 for several.
    `nodes` is a range. `paths` is all 0, and counts them up to 2.
    """
    queue, kinds, count = search.queue, 2 * max_hops - 1, 0
    for node in range(nodes[0], nodes[1]):
        queue[0], paths[node], search.reached[node] = node, 1, True
        start, stop = 0, 1
        for hop in range(1, max_hops + 1):
            is_whole = hop == 1 or shell_edges(search, start, stop) <= MOST_EDGES
            if is_whole:
                start, stop = stop, grow_whole(search, paths, start, stop)
            else:
                # A difference of node numbers is the same wherever the graph stands in a batch.
                random[0] = FIRST_SEED + node - queue[1]
                start, stop = stop, grow_drawn(search, paths, start, stop, random)
            for member in queue[start:stop]:
                search.reached[member] = True
                kind = max(2 * hop - 4 + paths[member], 0)
                pairs[count, 0], pairs[count, 1] = member * kinds + kind, node * kinds + kind
                count += 1
            if not is_whole:  # Past a shell with gaps, no distance is certain.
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


@helper
def grow_drawn(search: Search, paths: ndarray, start: int, stop: int, random: ndarray) -> int:
    """Random steps out of the shell. Their ends count as having one shortest path."""
    offsets, neighbours, _, queue = search
    end = stop
    for _ in range(DRAWS):
        node = queue[start + below(random, stop - start)]
        other = neighbours[offsets[node] + below(random, offsets[node + 1] - offsets[node])]
        if not paths[other]:
            queue[end], paths[other] = other, 1
            end += 1
    return end
