"""What makes a layer one of PyG's: its forms of input, its extra output, and its explainers."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Union

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from graphgps_ext.common.compat import as_coo, is_tracing, uncompiled
from graphgps_ext.errors import InputError
from graphgps_ext.kernels import SparseGraph, deferred
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.indices import check_edge_shape, check_range

Features = Union[Tensor, tuple[Tensor, Tensor]]
NEGATIVE_WEIGHT = "edge_weight must be finite and not negative."


class Inputs(NamedTuple):
    """A layer's inputs as one graph. Two node sets are joined, with the `sources` in front."""

    x: Tensor
    edge_index: Tensor
    edge_attr: Tensor | None
    edge_weight: Tensor | None
    sources: int | None = None


class PyGLayer(MessagePassing):
    """The base of our layers, which PyG's tools recognise. Its `propagate` is not used."""

    def __init__(self) -> None:
        super().__init__(aggr=None)

    def _set_jittable_templates(self, *_: Any, **__: Any) -> None:
        """Do nothing, where PyG would compile `propagate` into a temporary file."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        PyGLayer.__init__(self)  # A pickle may be from a release in which this was a plain module.
        self.__dict__.update(state)

    def explainers_mask(self, graph: SparseGraph) -> Tensor | None:
        """Return a factor [E, 1] for the message on each edge of `graph`. Added loops get 1."""
        if not self._explain or self._edge_mask is None:
            return None
        mask = self._edge_mask.sigmoid() if self._apply_sigmoid else self._edge_mask
        check_later((mask >= 0) & (mask <= 1), "An explainer's edge mask must lie in [0, 1].")
        if graph.has_added_loops:
            mask = mask if graph.kept is None else mask.index_select(0, graph.kept)
            mask = torch.cat([mask, mask.new_ones(graph.num_nodes)])
        return mask[:, None]

    def edge_factors(self, given: Inputs, graph: SparseGraph) -> Tensor | None:
        """Multiply the edge weights and an explainer's mask, as [E, 1], for a graph as given."""
        mask = self.explainers_mask(graph)
        if given.edge_weight is None:
            return mask
        return given.edge_weight[:, None] * (1 if mask is None else mask)

    def show_attention(self, given: Inputs, graph: SparseGraph, weight: Tensor) -> None:
        """Show the weight of each given edge to hooks such as `AttentionExplainer`'s."""
        for hook in getattr(self, "_message_forward_hooks", {}).values():
            own = weight[: graph.num_edges - graph.num_nodes * graph.has_added_loops]
            if graph.kept is not None:
                own = own.new_zeros(given.edge_index.size(1), own.size(1)).index_copy(
                    0, graph.kept, own
                )
            hook(self, ({"alpha": own},), None)


def read_inputs(
    x: Features,
    edge_index: Any,
    edge_attr: Tensor | None,
    edge_weight: Tensor | None,
    batch: Tensor | None = None,
) -> Inputs:
    sources, targets = x if isinstance(x, (tuple, list)) else (x, x)
    if not (isinstance(sources, Tensor) and isinstance(targets, Tensor)):
        raise InputError("x must be a tensor, or a pair of the sources' and the targets' features.")
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        edge_index, values = read_adjacency(edge_index, [len(targets), len(sources)])
        if values is not None and values.dim() > 1:
            if edge_attr is not None:
                raise InputError("Edge features were given both in the adjacency and as edge_attr.")
            edge_attr = values
        elif values is not None:
            edge_weight = values if edge_weight is None else values * edge_weight
    if edge_weight is not None and edge_weight.shape != edge_index.shape[1:]:
        raise InputError(
            f"edge_weight must have the shape [edges] = {list(edge_index.shape[1:])}, "
            f"not {list(edge_weight.shape)}."
        )
    if batch is not None and sources is not targets:
        raise InputError("batch describes one node set, but x is a pair of two. Leave it out.")
    given = Inputs(sources, edge_index, edge_attr, edge_weight)
    return given if sources is targets else joined(given, targets)


@uncompiled
def read_adjacency(adjacency: Any, shape: list[int]) -> tuple[Tensor, Tensor | None]:
    """Read a sparse adjacency matrix, in which a row is a target, as everywhere in PyG."""
    if not (isinstance(adjacency, Tensor) or hasattr(adjacency, "coo")):
        raise InputError(f"edge_index must be a tensor, not a {type(adjacency).__name__}.")
    if (found := [adjacency.size(0), adjacency.size(1)]) != shape:
        raise InputError(
            f"The adjacency must have the shape [targets, sources] = {shape}, not {found}."
        )
    if not isinstance(adjacency, Tensor):  # It is torch_sparse's.
        target, source, values = adjacency.coo()
        return torch.stack([source, target]), values
    entries = as_coo(adjacency)
    edge_index = entries.indices().flip(0).long()
    # With the same tensor again, layers share the structure.
    earlier = derived([adjacency], read_adjacency, edge_index.clone)
    return earlier if torch.equal(earlier, edge_index) else edge_index, entries.values()


@uncompiled
def joined(given: Inputs, targets: Tensor) -> Inputs:
    sources, edge_index = given.x, given.edge_index
    if sources.shape[1:] != targets.shape[1:]:
        raise InputError(
            "This layer treats two node sets as one graph, so their features must be equally wide, "
            f"not {sources.size(1)} and {targets.size(1)}. Project them to one width first."
        )
    check_edge_shape(edge_index, len(sources) + len(targets))
    for ends, nodes in zip(edge_index, (sources, targets)):
        check_range(torch.stack(ends.aminmax()).tolist() if len(ends) else [], len(nodes))
    shifted = torch.stack([edge_index[0].long(), edge_index[1].long() + len(sources)])
    return given._replace(x=torch.cat([sources, targets]), edge_index=shifted, sources=len(sources))


def with_attention(
    out: Tensor, given: Inputs, graphs: Sequence[SparseGraph], weights: Sequence[Tensor]
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Return the result of `return_attention_weights`. Between two node sets it has no loops."""
    edge_index = torch.cat([torch.stack([g.source, g.target]) for g in graphs], dim=1).long()
    weight = torch.cat(list(weights))
    if given.sources is not None:
        real = edge_index[0] != edge_index[1]
        source, target = edge_index[:, real]
        edge_index, weight = torch.stack([source, target - given.sources]), weight[real]
    return out, (edge_index, weight)


def score_offsets(given: Inputs, graph: SparseGraph, dtype: torch.dtype) -> Tensor | None:
    """Return the logarithms [E, 1] of the edge weights.

    A loop that the layer has added weighs 1.
    """
    if (weight := given.edge_weight) is not None:
        weight = weight.to(dtype)
        check_later((weight >= 0) & (weight < torch.inf), NEGATIVE_WEIGHT)
    elif graph.is_traced and graph.has_added_loops:  # The given loops must get the weight 0.
        weight = torch.ones_like(given.edge_index[0], dtype=dtype)
    else:
        return None
    if graph.has_added_loops:
        loops = weight.new_ones(graph.num_nodes)
        if graph.kept is not None or graph.is_traced:  # A node's own loops keep their weight.
            source, target = given.edge_index.long().unbind()
            is_loop, zeros = (source == target).to(dtype), torch.zeros_like(loops)
            own = zeros.index_add(0, target, weight * is_loop)
            if given.edge_weight is not None:
                loops = torch.where(zeros.index_add(0, target, is_loop) > 0, own, loops)
            weight = weight * (1 - is_loop) if graph.kept is None else weight[graph.kept.long()]
        weight = torch.cat([weight, loops])
    # The logarithm's gradient at 0 would be NaN.
    logs = torch.where(weight > 0, weight, 1).log().masked_fill(weight == 0, -torch.inf)
    return logs[:, None]


def check_later(holds: Tensor, message: str) -> None:
    """Raise an error unless `holds`. On a GPU, a training step does not wait for the answer."""
    if is_tracing():
        torch._assert_async(holds.all(), message)
    else:
        post_check(holds, message)


@uncompiled
def post_check(holds: Tensor, message: str) -> None:
    def check(all_hold: Tensor) -> None:
        if not all_hold:
            raise InputError(message)

    deferred.post(check, holds.all())
    if not torch.is_grad_enabled():
        deferred.flush()


def warn_ignored(name: str, reason: str) -> None:
    warnings.warn(f"{name} is ignored: {reason}", stacklevel=4)
