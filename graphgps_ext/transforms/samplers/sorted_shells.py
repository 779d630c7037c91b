"""The pairs of `list_shells`, draws included, by sorting: on a GPU, all nodes search at once."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from graphgps_ext.transforms.samplers.random_numbers import INCREMENT, LAST_SHIFT, MIXES
from graphgps_ext.transforms.samplers.shells import DRAWS, FIRST_SEED, MOST_EDGES


class Shell(NamedTuple):
    """One distance, for all nodes in their order. Members are in the order of their discovery."""

    node: Tensor
    member: Tensor
    has_several_paths: Tensor


def sorted_shells(edge_index: Tensor, num_nodes: int, max_hops: int) -> Tensor:
    """[2, P]. Pairs that share an end are in the order that `list_shells` gives them."""
    search, kinds = SortingSearch(edge_index.long(), num_nodes), 2 * max_hops - 1
    shells = [search.shell, *(search.grow() for _ in range(1, max_hops))]
    pairs = [
        torch.stack([shell.member, shell.node]) * kinds
        + (shell.has_several_paths + max(2 * hop - 3, 0))
        for hop, shell in enumerate(shells, 1)
    ]
    return torch.cat(pairs, dim=1)


class SortingSearch:
    def __init__(self, edge_index: Tensor, num_nodes: int) -> None:
        self.num_nodes, (source, target) = num_nodes, edge_index
        self.bounds = torch.arange(num_nodes + 1, device=edge_index.device)
        keys = torch.cat([self.key(source, target), self.key(target, source)]).unique()
        rows, self.neighbours = keys.div(num_nodes, rounding_mode="floor"), keys % num_nodes
        self.offsets = torch.searchsorted(rows, self.bounds)
        self.degree, nodes = self.offsets.diff(), self.bounds[:-1]
        (others,) = (rows != self.neighbours).nonzero(as_tuple=True)
        self.shell = Shell(rows[others], self.neighbours[others], torch.zeros_like(others).bool())
        self.nearest, self.keys_before = self.shell, self.key(nodes, nodes)
        self.is_exact = torch.ones_like(nodes, dtype=torch.bool)  # No shell has been drawn.

    def key(self, node: Tensor, member: Tensor) -> Tensor:
        return member.add(node, alpha=self.num_nodes)

    def grow(self) -> Shell:
        """A step leads back, sideways or on, so only two shells need to be ruled out."""
        node, end, several = self.steps()
        keys = self.key(self.shell.node, self.shell.member)
        ordered, order = torch.cat([self.keys_before, keys, self.key(node, end)]).sort(stable=True)
        repeats = pad(ordered[1:] == ordered[:-1], (1, 1))
        places = order.clone().scatter_(0, order, torch.arange(len(order), device=order.device))
        places = places[len(self.keys_before) + len(keys) :]
        (new,) = repeats[places].logical_not_().nonzero(as_tuple=True)
        node, several = node[new], several[new] | repeats[places[new] + 1]
        self.keys_before, self.shell = keys, Shell(node, end[new], several & self.is_exact[node])
        return self.shell

    def steps(self) -> tuple[Tensor, Tensor, Tensor]:
        """Out of the shell: whose each is, its end, and whether several paths lead to its start."""
        shell, degree = self.shell, self.degree[self.shell.member]
        starts, edge_starts = torch.searchsorted(shell.node, self.bounds), starts_of(degree)
        first_edge = edge_starts[starts]
        edges = first_edge.diff() * self.is_exact
        is_drawn = edges > MOST_EDGES
        counts, self.is_exact = edges.masked_fill(is_drawn, DRAWS), self.is_exact & ~is_drawn
        firsts = starts_of(counts)
        total, any_drawn = torch.stack([firsts[-1], is_drawn.any()]).tolist()

        node = torch.repeat_interleave(counts, output_size=total)
        number = torch.arange(total, device=node.device) - firsts[node]
        edge = first_edge[node] + number
        via = torch.searchsorted(edge_starts, edge, right=True) - 1
        edge -= edge_starts[via]
        if any_drawn:
            (drawn,) = is_drawn[node].nonzero(as_tuple=True)
            owner = node[drawn]
            first_share, second_share = self.draws(owner, number[drawn])
            via[drawn] = chosen = starts[owner] + (first_share * starts.diff()[owner]).long()
            edge[drawn] = (second_share * degree[chosen]).long()
        end = self.neighbours[self.offsets[shell.member][via] + edge]
        return node, end, shell.has_several_paths[via]

    def draws(self, node: Tensor, number: Tensor) -> Tensor:
        """The two numbers in [0, 1) that `grow_drawn` takes for each step."""
        neighbour = self.nearest.member[torch.searchsorted(self.nearest.node, node)]
        calls = torch.stack([2 * number + 1, 2 * number + 2])
        bits = FIRST_SEED + node - neighbour + calls * as_signed(INCREMENT)
        for shift, factor in MIXES:
            bits = (bits ^ shifted(bits, shift)) * as_signed(factor)
        return shifted(bits ^ shifted(bits, LAST_SHIFT), 11).double() * 2.0**-53


def starts_of(sizes: Tensor) -> Tensor:
    return pad(sizes.cumsum(0), (1, 0))


def as_signed(number: int) -> int:
    return number - 2**64 * (number >= 2**63)


def shifted(bits: Tensor, count: int) -> Tensor:
    """As if they had no sign."""
    return (bits >> count) & (2 ** (64 - count) - 1)
