"""Nested dissection: an order of elimination in which many small dense blocks are independent.

Nodes are merged into groups, in rounds that each halve their number. An edge between two groups
makes one of its ends wait until the round that merges them. Several rounds make a *level*. There
each group is a *front*: its *inner* nodes are eliminated together, which changes only the entries
among its *outer* nodes, the neighbours that still wait. It all depends on the structure alone.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_matrix
from torch import Tensor

from graphgps_ext.kernels.jit import kernel

ROUNDS_PER_LEVEL = 3
HUB_STEP = 16  # Of an edge's two ends, the one waits whose degree is higher by about this much.
MOST_NUMBERS = 2**28  # in the fronts of one matrix: 2 GB


class Level(NamedTuple):
    """Fronts that are padded to one shape: inner nodes first, then outer ones."""

    fronts: int
    inner: int
    outer: int
    entries: Tensor  # where this level's edges lie in its flattened fronts
    outer_slots: Tensor  # [fronts × outer]
    rows_above: Tensor  # [fronts, outer, 1], where each outer node's row starts in the next level
    columns_above: Tensor  # [fronts, 1, outer]


class Fronts(NamedTuple):
    """A vector has a *slot* for each inner place of each front, level by level."""

    levels: list[Level]
    slots: Tensor  # [N]
    edges: Tensor  # [E], level by level


class Cost(NamedTuple):
    """The size and the work of factorising one matrix."""

    numbers: float
    flops: float

    @classmethod
    def of(cls, inner: ndarray, outer: ndarray) -> Cost:
        inner, size = inner.astype(float), (inner + outer).astype(float)
        return cls(float(np.sum(size**2)), float(np.sum(2 * inner * size**2)))


class Dissection(NamedTuple):
    cost: Cost  # without padding
    padded_cost: Cost
    fronts: Fronts | None  # None if they would be too large


class Members(NamedTuple):
    """A level's fronts, as matrices [fronts, N] of each member's place in its part, from 1 on."""

    front_of: ndarray  # [N], or -1 where nothing of a group is left
    inner: csr_matrix
    outer: csr_matrix

    @property
    def shape(self) -> tuple[int, int, int]:
        inner, outer = (int(np.diff(part.indptr).max()) for part in (self.inner, self.outer))
        return self.inner.shape[0], max(inner, 1), outer

    def places(self, fronts: ndarray, nodes: ndarray) -> ndarray:
        if not len(nodes):
            return nodes
        shifted = self.outer + self.shape[1] * self.outer.sign()
        return np.asarray((self.inner + shifted)[fronts, nodes]).ravel() - 1


def dissect(source: Tensor, target: Tensor, graph_of_node: Tensor) -> Dissection:
    """Plan on the host, for at least one node. The fronts are on the device of the arguments."""
    sources, targets, graphs = (x.cpu().numpy() for x in (source, target, graph_of_node))
    adjacency = adjacency_of(sources, targets, len(graphs))
    groups = merge_in_rounds(adjacency, graphs)
    waits = waiting_rounds(adjacency, groups)

    # A mesh needs larger groups than a molecule before most of their nodes are inner ones.
    first = ROUNDS_PER_LEVEL + (adjacency.nnz > 3 * len(graphs))
    last = int(waits.max())  # A single round that is left over joins the level before it.
    rounds = np.array([*range(first, last - 1, ROUNDS_PER_LEVEL), last])
    level_of = np.searchsorted(rounds, waits)
    levels = list_members(adjacency, level_of, groups[rounds])
    sizes = np.hstack([[np.diff(one.inner.indptr), np.diff(one.outer.indptr)] for one in levels])
    shapes = np.array([one.shape for one in levels])
    padded = Cost.of(*np.repeat(shapes[:, 1:], shapes[:, 0], axis=0).T)
    fronts = None
    if padded.numbers <= MOST_NUMBERS:
        fronts = lay_out(levels, level_of, sources, targets, source.device)
    return Dissection(Cost.of(*sizes), padded, fronts)


def adjacency_of(source: ndarray, target: ndarray, nodes: int) -> csr_matrix:
    """Return it symmetric, and without loops."""
    one_way = pattern(source[source != target], target[source != target], (nodes, nodes))
    return one_way + one_way.T


def pattern(rows: ndarray, columns: ndarray, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(rows), np.int32), (rows, columns)), shape)


def merge_in_rounds(adjacency: csr_matrix, graphs: ndarray) -> ndarray:
    """Return each node's group after each round, from round 0 until no edge is cut."""
    groups, links = [np.arange(len(graphs), dtype=np.int32)], adjacency
    while links.nnz:
        merged = np.full(len(graphs), -1, np.int32)
        lonely = np.full(len(graphs) + int(graphs[-1]) + 1, -1, np.int32)
        count = match((links.indptr, links.indices, links.data), graphs, lonely, merged)
        groups.append(merged[groups[-1]])
        merged_graphs = np.empty(count, graphs.dtype)
        merged_graphs[merged] = graphs
        rows, columns = np.repeat(merged, np.diff(links.indptr)), merged[links.indices]
        cut, graphs = rows != columns, merged_graphs
        links = csr_matrix((links.data[cut], (rows[cut], columns[cut])), (count, count))
    return np.stack(groups)


@kernel
def match(links: tuple[ndarray, ...], graphs: ndarray, lonely: ndarray, merged: ndarray) -> int:
    """Pair each group with the free neighbour that it shares most edges with, and count the pairs.

    Those that have none pair up by their first neighbour, as a hub's leaves must, or by graph.
    """
    (offsets, neighbours, weights), count = links, 0
    for group in range(len(merged)):
        if merged[group] >= 0:
            continue
        start, stop, partner, most = offsets[group], offsets[group + 1], group, 0
        for k in range(start, stop):
            if merged[neighbours[k]] < 0 and weights[k] > most:
                partner, most = neighbours[k], weights[k]
        key = neighbours[start] if stop > start else len(merged) + graphs[group]
        if partner == group and lonely[key] >= 0:
            merged[group], lonely[key] = lonely[key], -1
            continue
        if partner == group:
            lonely[key] = count
        merged[group] = merged[partner] = count
        count += 1
    return count


def waiting_rounds(adjacency: csr_matrix, groups: ndarray) -> ndarray:
    """Return the round until which each node waits. Late rounds go first, and spare early ones."""
    entries = adjacency.tocoo()
    one, other = (ends[entries.row < entries.col] for ends in (entries.row, entries.col))
    merged_edges = []
    for group in groups[1:]:
        is_cut = group[one] != group[other]
        merged_edges.append((one[~is_cut], other[~is_cut]))
        one, other = one[is_cut], other[is_cut]
    waits, hub_class = np.zeros(groups.shape[1], int), np.diff(adjacency.indptr) // HUB_STEP
    for before, (one, other) in reversed(list(enumerate(merged_edges))):
        is_open = waits[one] + waits[other] == 0
        one, other = one[is_open], other[is_open]
        lead = np.sign(groups[before, one] - groups[before, other])
        waits[np.where(2 * (hub_class[one] - hub_class[other]) + lead > 0, one, other)] = before + 1
    return waits


def list_members(adjacency: csr_matrix, level_of: ndarray, groups: ndarray) -> list[Members]:
    entries, levels = adjacency.tocoo(), []
    rises = level_of[entries.row] < level_of[entries.col]
    low, high = entries.row[rises], entries.col[rises]
    for level, group in enumerate(groups):
        inner = np.flatnonzero(level_of == level)
        crosses = (level_of[low] <= level) & (level_of[high] > level)
        is_front = np.bincount(group[np.append(inner, low[crosses])], minlength=group.max() + 1) > 0
        front_of = (is_front * is_front.cumsum() - 1)[group]
        shape = max(is_front.sum(), 1), len(group)
        parts = (
            pattern(front_of[inner], inner, shape),
            pattern(front_of[low[crosses]], high[crosses], shape),
        )
        for part in parts:
            part.data = 1 + np.arange(part.nnz) - np.repeat(part.indptr[:-1], np.diff(part.indptr))
        levels.append(Members(front_of, *parts))
    return levels


def lay_out(
    levels: list[Members], level_of: ndarray, source: ndarray, target: ndarray, device: torch.device
) -> Fronts:
    """Place nodes and edges in fronts. An edge goes with the end that is eliminated first."""
    first_slots = np.cumsum([0, *(one.shape[0] * one.shape[1] for one in levels)])
    slots = np.empty(len(level_of), int)
    for first_slot, one in zip(first_slots, levels):
        inner = one.inner.tocoo()
        slots[inner.col] = first_slot + inner.row * one.shape[1] + inner.data - 1
    owner = np.where(level_of[source] <= level_of[target], source, target)
    edges = [np.flatnonzero(level_of[owner] == level) for level in range(len(levels))]

    def tensor(array: ndarray) -> Tensor:
        return torch.from_numpy(array.astype(np.int32)).to(device)

    laid_out = []
    for level, (one, own) in enumerate(zip(levels, edges)):
        (count, inner, outer), fronts = one.shape, one.front_of[owner[own]]
        rows, columns = (one.places(fronts, ends[own]) for ends in (target, source))
        entries = (fronts * (inner + outer) + rows) * (inner + outer) + columns
        # Padding adds zeros to its own front, so that a NaN stays in its graph.
        outer_slots = np.repeat(first_slots[level] + inner * np.arange(count)[:, None], outer, 1)
        rows_above, columns_above = np.zeros((2, count, outer), int)
        if outer:
            above, members = levels[level + 1], one.outer.tocoo()
            parent_of, has_front = np.zeros(count, int), one.front_of >= 0
            parent_of[one.front_of[has_front]] = above.front_of[has_front]
            size, parents = sum(above.shape[1:]), parent_of[members.row]
            at, places = (members.row, members.data - 1), above.places(parents, members.col)
            outer_slots[at], columns_above[at] = slots[members.col], places
            rows_above[at] = (parents * size + places) * size
        arrays = entries, outer_slots.ravel(), rows_above[:, :, None], columns_above[:, None]
        laid_out.append(Level(count, inner, outer, *map(tensor, arrays)))
    return Fronts(laid_out, tensor(slots), tensor(np.concatenate(edges)))
