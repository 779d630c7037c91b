"""The walk over pairs at one distance. Without features, its choices are uniform.

A step has three ways to draw from the same distribution, and tries the cheapest first. A way gives
up only after whole rejected proposals, so the result stays exact.
"""

from numpy import ndarray

from graphgps_ext.kernels.jit import helper, inlined, kernel
from graphgps_ext.transforms.samplers.history import HIGHEST_SCORE, WalkHistory, move, score
from graphgps_ext.transforms.samplers.random_numbers import below, uniform
from graphgps_ext.transforms.samplers.search import (
    Search,
    forget,
    grow,
    is_next,
    reach,
    shell_edges,
)

NONE = -1
SHORT_LIST = 24


@kernel
def walk(
    search: Search,
    history: WalkHistory,
    farthest: ndarray,
    hop: int,
    jump_probability: float,
    random: ndarray,
    starts: ndarray,
    sums: ndarray,
    steps: ndarray,
) -> int:
    """Fill the rows of `steps`, and return their number. `starts` lists all nodes."""
    count, usable, node, previous = 0, len(starts), NONE, 0
    while count < len(steps) and usable:
        place = NONE
        if node == NONE or uniform(random) < jump_probability:
            if node != NONE:
                move(history, previous, node)
                previous = node
            place = below(random, usable)
            node = starts[place]

        start, stop = reach(search, node, hop - 1) if farthest[node] >= hop else (0, 0)
        if has_next(search, start, stop):
            move(history, previous, node)
            previous, node = node, step(search, history, start, stop, random, sums)
            steps[count, 0], steps[count, 1] = previous, node
            count += 1
        else:
            # Only a jump finds such a node, since a step can always be taken back.
            forget(search, stop)
            usable -= 1
            starts[place], node = starts[usable], NONE
    return count


@helper
def has_next(search: Search, start: int, stop: int) -> bool:
    if stop == len(search.reached):
        return False
    for node in search.queue[start:stop]:
        for other in search.neighbours[search.offsets[node] : search.offsets[node + 1]]:
            if not search.reached[other]:
                return True
    return False


@helper
def step(
    search: Search, history: WalkHistory, start: int, stop: int, random: ndarray, sums: ndarray
) -> int:
    """Choose from the shell after `queue[start:stop]`, and end the search."""
    chosen, end = propose_any_node(search, history, start, stop, random), stop
    if chosen == NONE:
        end = grow(search, start, stop)
        chosen = propose_listed(history, search.queue[stop:end], random)
    if chosen == NONE:
        chosen = scan(history, search.queue[stop:end], random, sums)
    forget(search, end)
    return chosen


@inlined
def accepts(history: WalkHistory, node: int, random: ndarray) -> bool:
    return HIGHEST_SCORE * uniform(random) < score(history, node)


@helper
def propose_any_node(
    search: Search, history: WalkHistory, start: int, stop: int, random: ndarray
) -> int:
    """Try to hit the next shell without listing it, where it may hold much of the graph."""
    nodes, listing_cost = len(search.reached), shell_edges(search, start, stop)
    tries = listing_cost // (2 * len(search.neighbours) // nodes + 16)
    if tries * listing_cost > 8 * nodes:
        for _ in range(tries):
            node = below(random, nodes)
            if is_next(search, node) and accepts(history, node, random):
                return node
    return NONE


@helper
def propose_listed(history: WalkHistory, candidates: ndarray, random: ndarray) -> int:
    if len(candidates) > SHORT_LIST:
        for _ in range(len(candidates) // 4):
            node = candidates[below(random, len(candidates))]
            if accepts(history, node, random):
                return node
    return NONE


@helper
def scan(history: WalkHistory, candidates: ndarray, random: ndarray, sums: ndarray) -> int:
    total = 0.0
    for place, node in enumerate(candidates):
        total += score(history, node)
        sums[place] = total
    if total == 0:
        return candidates[below(random, len(candidates))]
    mark, place = uniform(random) * total, 0
    while sums[place] <= mark and sums[place] < total:
        place += 1
    return candidates[place]
