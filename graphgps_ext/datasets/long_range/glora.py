"""GLoRa, after Zhou, Kharlamov and Kostylev (ICLR 2025).

Does a directed path without a hole lead from the source to the target? A node's first feature is 1
at the source. Its second is 1 at an ordinary node and 0 at a hole. All other entries are noise.
"""

from __future__ import annotations

from random import Random

import torch
from torch_geometric.data import Data

FEWEST_CHAINS, MOST_CHAINS = 5, 10
NOISE = [hundredths / 100 for hundredths in (*range(-700, -200), *range(300, 800))]


def glora_graphs(count: int, depth: int) -> list[Data]:
    """Make GLoRa's graphs, of alternating classes. The label belongs to each one's last node."""
    random = Random(depth)
    return [glora_graph(depth, index % 2, random) for index in range(count)]


def glora_graph(depth: int, label: int, random: Random) -> Data:
    holes = None
    while holes is None:
        main, chains, edges = skeleton(depth, random)
        holes = draw_holes(main, chains, label, random)
    size = chains[-1].stop
    x = [[random.choice(NOISE), float(node not in holes)] for node in range(size)]
    x[0] = [1.0, random.choice(NOISE)]
    shift = size - len(main)
    edge_index = (torch.tensor(edges).T.contiguous() + shift) % size
    return Data(torch.tensor(x).roll(shift, 0), edge_index, y=torch.tensor([label]))


def skeleton(depth: int, random: Random) -> tuple[range, list[range], list[tuple[int, int]]]:
    """Return the nodes of the main path and of each side chain, and all edges.

    A chain is an inner piece of a path like the main one. It leaves and rejoins the graph at nodes
    that are as far along their own paths as its missing neighbours were along this one.
    """
    length = random.randint(2 * depth // 3, depth)
    progress = [(step, length) for step in range(length + 1)]
    main, chains = range(length + 1), []
    edges = list(zip(main, main[1:]))
    for _ in range(random.randint(FEWEST_CHAINS, MOST_CHAINS)):
        length = random.randint(2 * depth // 3, depth)
        low, high = sorted(random.randint(1, length - 1) for _ in range(2))
        before, after = (random.choice(level(progress, k, length)) for k in (low - 1, high + 1))
        chains.append(range(len(progress), len(progress) + high - low + 1))
        progress += [(step, length) for step in range(low, high + 1)]
        route = [before, *chains[-1], after]
        edges += zip(route, route[1:])
    return main, chains, edges


def level(progress: list[tuple[int, int]], step: int, length: int) -> list[int]:
    """Return the nodes at `step / length` of their paths, with halves rounded up."""
    return [
        node
        for node, (own_step, own_length) in enumerate(progress)
        if own_step == (2 * own_length * step + length) // (2 * length)
    ]


def draw_holes(main: range, chains: list[range], label: int, random: Random) -> set[int] | None:
    """Draw the holes, or return None if there is no room for them.

    One in each chain, and as many more in both classes. None if there is no room for them.
    """
    side = range(main.stop, chains[-1].stop)
    count = min(len(chains) + random.randint(2, 3), len(side))
    if count == len(chains):  # Only an unbroken path could have so few.
        return None
    holes, open_to_holes = {random.choice(chain) for chain in chains}, list(side)
    if not label:
        holes.add(random.choice(main[1:-1]))
        open_to_holes += main[1:-1]
    return holes.union(
        random.sample([n for n in open_to_holes if n not in holes], count - len(holes))
    )
