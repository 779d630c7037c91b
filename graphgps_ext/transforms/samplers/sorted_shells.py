"""The pairs of `list_shells` by sorting: on a GPU, all nodes search at once."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from graphgps_ext.transforms.samplers.shells import MOST_EDGES


class Shell(NamedTuple):
    """One distance, for all nodes in their order. Members are in the order of their discovery."""

    node: Tensor
    member: Tensor
    has_several_paths: Tensor


def sorted_shells(edge_index: Tensor, num_nodes: int, max_hops: int) -> Tensor:
    """[2, P]. Pairs that share an end are in the order that `list_shells` gives them."""
    search, kinds = SortingSearch(edge_index.long(), num_nodes), 2 * max_hops - 1
    shells = [(1, search.shell)]
    shells += [(hop, shell) for hop in range(2, max_hops + 1) for shell in search.grow()]
    pairs = [
        torch.stack([shell.member, shell.node]) * kinds
        + (shell.has_several_paths + max(2 * hop - 3, 0))
        for hop, shell in shells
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
        self.keys_before = self.key(nodes, nodes)

    def key(self, node: Tensor, member: Tensor) -> Tensor:
        return member.add(node, alpha=self.num_nodes)

    def grow(self) -> tuple[Shell, Shell]:
        """Return the next shells, and what stands in for those that are too large."""
        node, end, several, stand_ins = self.steps()
        # A step leads back, sideways or on, so only two shells need to be ruled out.
        keys = self.key(self.shell.node, self.shell.member)
        ordered, order = torch.cat([self.keys_before, keys, self.key(node, end)]).sort(stable=True)
        repeats = pad(ordered[1:] == ordered[:-1], (1, 1))
        places = order.clone().scatter_(0, order, torch.arange(len(order), device=order.device))
        places = places[len(self.keys_before) + len(keys) :]
        (new,) = repeats[places].logical_not_().nonzero(as_tuple=True)
        node, several = node[new], several[new] | repeats[places[new] + 1]
        self.keys_before, self.shell = keys, Shell(node, end[new], several)
        return self.shell, stand_ins

    def steps(self) -> tuple[Tensor, Tensor, Tensor, Shell]:
        """List the steps out of the shell: whose each is, its end, and if several paths lead to it.

        The nodes that have too many take none, and get the stand-ins that are returned last.
        """
        shell, degree = self.shell, self.degree[self.shell.member]
        starts, edge_starts = torch.searchsorted(shell.node, self.bounds), starts_of(degree)
        is_crowded = (edge_starts[starts].diff() > MOST_EDGES)[shell.node]
        firsts = starts_of(counts := degree.masked_fill(is_crowded, 0))
        total, crowded = torch.stack([firsts[-1], is_crowded.sum()]).tolist()

        via = torch.repeat_interleave(counts, output_size=total)
        edge = (
            torch.arange(total, device=via.device) + (self.offsets[shell.member] - firsts[:-1])[via]
        )
        left = is_crowded.nonzero()[:, 0] if crowded else via[:0]
        stand_ins = Shell(shell.node[left], shell.member[left] + self.num_nodes, ~is_crowded[left])
        return shell.node[via], self.neighbours[edge], shell.has_several_paths[via], stand_ins


def starts_of(sizes: Tensor) -> Tensor:
    return pad(sizes.cumsum(0), (1, 0))
