"""Means over each node's shells. They are found on the host, once for all the layers of a batch."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor

from graphgps_ext.common.compat import (
    HAS_OPERATORS,
    in_func_transform,
    operator,
    uncompiled,
    unwrapped,
)
from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph, shared_graph
from graphgps_ext.kernels.cache import derived, derived_from_input
from graphgps_ext.kernels.formulas import at, summed
from graphgps_ext.kernels.indices import MAX_SIZE
from graphgps_ext.kernels.portable.matrix import bags

MOST_HOPS = 16


def shell_kinds(max_hops: int) -> int:
    """Count the kinds: neighbours, and at each further distance those with one path or several."""
    return 2 * max_hops - 1


class Lists(NamedTuple):
    members: Tensor
    starts: Tensor


class ListMeans(NamedTuple):
    """The mean of the rows that each list names, or 0 for an empty list."""

    lists: Lists
    transposed: Lists
    sizes: Tensor  # [lists, 1]

    @classmethod
    def of(cls, matrix: csr_matrix, device: torch.device) -> ListMeans:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        both_ways = matrix, matrix.tocsc()
        lists, transposed = (Lists(tensor(m.indices), tensor(m.indptr[:-1])) for m in both_ways)
        return cls(lists, transposed, tensor(np.diff(matrix.indptr)[:, None]))

    def __call__(self, x: Tensor) -> Tensor:
        if not in_func_transform():
            return _Sums.apply(x, self.lists, self.transposed) / self.sizes.clamp(min=1)
        owners = torch.repeat_interleave(self.sizes[:, 0], output_size=len(self.lists.members))
        return summed(at(x, self.lists.members), owners, len(self.sizes)) / self.sizes.clamp(min=1)

    def transpose(self, x: Tensor) -> Tensor:
        return bags(x / self.sizes.clamp(min=1), *self.transposed)


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, lists: Lists, transposed: Lists) -> Tensor:
        ctx.adjoint = transposed, lists
        return bags(x.contiguous(), *lists)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _Sums.apply(grad, *ctx.adjoint), None, None


class Shells(NamedTuple):
    """A batch's shells. With a copy of each node for every kind, one product serves all kinds."""

    listed: ListMeans
    step: ListMeans | None  # over the neighbours, if some shells are too large to be listed


def shell_means(graph: Any, x: Tensor, max_hops: int, edge_weight: Tensor | None = None) -> Tensor:
    """Return each kind's mean of its own C channels, for x [N, kinds × C].

    In place of a shell that is too large, it is the mean after one random step from the shell
    before. An edge of weight 0 is absent.
    """
    if not graph.is_traced:
        return eager_means(graph, x, max_hops, edge_weight)
    return traced_means(x, graph.given, edge_weight, max_hops, False)


@uncompiled
def eager_means(graph: SparseGraph, x: Tensor, max_hops: int, edge_weight: Tensor | None) -> Tensor:
    listed, step = present_shells(graph, max_hops, edge_weight)
    rows, kinds = x if step is None else torch.cat([x, step(x)]), shell_kinds(max_hops)
    return listed(rows.reshape(len(rows) * kinds, x.size(1) // kinds)).view(x.shape)


@operator(lambda x, *_: x.new_empty(x.shape))
def traced_means(
    x: Tensor, edge_index: Tensor, edge_weight: Tensor | None, max_hops: int, transposed: bool
) -> Tensor:
    """Apply `shell_means`, which is linear in x, or its transpose."""
    graph = shared_graph(edge_index, len(x), backend="cpu" if x.is_cpu else "portable")
    if not transposed:
        return eager_means(graph, x, max_hops, edge_weight)
    (listed, step), kinds = present_shells(graph, max_hops, edge_weight), shell_kinds(max_hops)
    rows = listed.transpose(x.reshape(len(x) * kinds, x.size(1) // kinds)).view(-1, x.size(1))
    return rows if step is None else rows[: len(x)] + step.transpose(rows[len(x) :])


def keep_for_gradient(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[1:3])
    ctx.max_hops, ctx.transposed = inputs[3:]


def gradient(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return traced_means(grad, *ctx.saved_tensors, ctx.max_hops, not ctx.transposed), *[None] * 4


if HAS_OPERATORS:
    traced_means.register_autograd(gradient, setup_context=keep_for_gradient)


def present_shells(graph: SparseGraph, max_hops: int, edge_weight: Tensor | None) -> Shells:
    """Return the shells of the graph without its edges of weight 0."""
    if edge_weight is None or (is_present := unwrapped(edge_weight != 0)).all():
        return shells_of(graph, max_hops)
    given, key = [graph.source, edge_weight], (Shells, max_hops)
    return derived_from_input(given, key, lambda *_: find_shells(graph, max_hops, is_present))


def shells_of(graph: SparseGraph, max_hops: int, found: Shells | None = None) -> Shells:
    """Return the graph's remembered shells. The first call finds them, unless they are `found`."""
    key = Shells, max_hops
    return derived([graph.source], key, lambda: found or find_shells(graph, max_hops))


def find_shells(graph: SparseGraph, max_hops: int, is_present: Tensor | None = None) -> Shells:
    from graphgps_ext.transforms.samplers import GraphSampler  # It loads Numba.

    edge_index, nodes = torch.stack([graph.source, graph.target]), graph.num_nodes
    edge_index = edge_index if is_present is None else edge_index[:, is_present]
    sizes, members = GraphSampler(edge_index, nodes, None).shells(max_hops)
    if max(len(members), 2 * sizes.size) > MAX_SIZE:
        raise InputError("The shells of this batch are too large. Split it, or lower max_hops.")
    has_stand_ins, kinds = members.max(initial=-1) >= sizes.size, sizes.shape[1]
    offsets = np.append(0, sizes.cumsum())
    shape = sizes.size, sizes.size * (1 + has_stand_ins)
    listed = csr_matrix((np.ones(len(members), bool), members, offsets), shape)
    step = (
        ListMeans.of(listed[::kinds, : sizes.size : kinds], graph.device) if has_stand_ins else None
    )
    return Shells(ListMeans.of(listed, graph.device), step)
