"""A batch's k-hop sample, checked and divided by hop and sample."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.common.compat import constant_when_traced, is_tracing, operator, unwrapped
from graphgps_ext.errors import InputError, check_between
from graphgps_ext.kernels.cache import derived_from_input
from graphgps_ext.kernels.indices import (
    INTEGER_TYPES,
    blocks_of,
    check_edge_shape,
    check_edges,
    check_range,
)
from graphgps_ext.nn.pyg_layer import warn_ignored
from graphgps_ext.transforms import KHopSample
from graphgps_ext.transforms.pyg_attributes import STALE

LABELS = 256  # Hops and samples are numbered in one byte.


class Sample(NamedTuple):
    """What `KHopSample` adds to a graph."""

    khop_edge_index: Tensor | None
    khop_hop: Tensor | None
    khop_sample: Tensor | None


def shared_hops(
    sample: Sample, edge_index: Tensor, num_nodes: int, max_hops: int, heads: int | None = None
) -> list[tuple[Tensor, ...]]:
    """Return the edges of each sample of hops 2 and up. Every layer gets the same tensors.

    A tracer cannot know the number of samples, so it gets one for each of the `heads`.
    """
    if max_hops == 1:
        return []
    pairs, hop, number = sample
    if pairs is None or hop is None or number is None:
        raise InputError(
            "HoGA needs a k-hop sample, and this graph has none. Apply "
            f"graphgps_ext.KHopSample(max_hops={max_hops}) to each graph, for example as a "
            "dataset's pre_transform, and pass on khop_edge_index, khop_hop and khop_sample. "
            "Or build HoGAConv with sampler=True."
        )
    if is_tracing() and heads is not None:
        where = pairs, hop, number, edge_index, num_nodes, max_hops
        return [tuple(head_pairs(*where, k, h) for h in range(heads)) for k in range(max_hops - 1)]

    def build(*parts: Tensor) -> list[tuple[Tensor, ...]]:
        hops = divide(parts[0], parts[1], parts[2], num_nodes, max_hops)
        if not any(edges.numel() for edges in hops[-1]):
            warn_if_too_short(unwrapped(edge_index), num_nodes, max_hops)
        return hops

    return derived_from_input([pairs, hop, number], (divide, num_nodes, max_hops), build)


def some_pairs(like: Tensor, *_: object) -> Tensor:
    return like.new_empty(2, torch.library.get_ctx().new_dynamic_size(), dtype=torch.long)


@operator(some_pairs)
def head_pairs(
    pairs: Tensor,
    hop: Tensor,
    number: Tensor,
    edge_index: Tensor,
    num_nodes: int,
    max_hops: int,
    place: int,
    head: int,
) -> Tensor:
    """Return the pairs that one head attends to, in the hop at this place from hop 2 on."""
    samples = shared_hops(Sample(pairs, hop, number), edge_index, num_nodes, max_hops)[place]
    own = samples[head % len(samples)]
    return own.to(torch.long, memory_format=torch.contiguous_format, copy=True)


def some_sample(like: Tensor, *_: object) -> tuple[Tensor, Tensor, Tensor]:
    count = (pairs := some_pairs(like)).size(1)
    return pairs, like.new_empty(count, dtype=torch.uint8), like.new_empty(count, dtype=torch.uint8)


@operator(some_sample)
def drawn_sample(edge_index: Tensor, num_nodes: int, sampler: str) -> tuple[Tensor, Tensor, Tensor]:
    """Do `own_sample`, for a sampler whose settings are given in JSON."""
    sample: Any = own_sample(KHopSample(**json.loads(sampler)), edge_index, num_nodes)
    return tuple(part.clone() for part in sample)


@constant_when_traced
def settings_text(sampler: KHopSample) -> str:
    return json.dumps(asdict(sampler))


def warn_if_too_short(edge_index: Tensor, num_nodes: int, max_hops: int) -> None:
    """Warn of a sample that lacks its last hop, unless a few draws show that the graph does too."""
    probe = KHopSample(max_hops, method="random", max_edges=32)
    if (probe(Data(edge_index=edge_index, num_nodes=num_nodes)).khop_hop == max_hops).any():
        warnings.warn(
            f"The layer has max_hops={max_hops}, but its sample has no pairs at that distance, "
            f"although the graph does. Use KHopSample(max_hops={max_hops}).",
            stacklevel=2,
        )


def own_sample(sampler: KHopSample, edge_index: Tensor, num_nodes: int) -> Sample:
    """Sample from the edges alone, block by block, so that layers and batch mates do not matter."""
    if is_tracing():
        return Sample(*drawn_sample(edge_index, num_nodes, settings_text(sampler)))

    def draw(edges: Tensor) -> Sample:
        check_edges(edges, num_nodes)
        ends = edges.cpu().long()
        block = blocks_of(ends, num_nodes)
        sizes, of_edge = block.bincount(), block[ends[0]]
        by_block = ends[:, of_edge.argsort(stable=True)]
        by_block = by_block.split(of_edge.bincount(minlength=len(sizes)).tolist(), dim=1)
        parts, first = [no_sample(ends)], 0
        for size, own in zip(sizes.tolist(), by_block):
            if size > 2:
                graph = sampler(Data(edge_index=own - first, num_nodes=size))
                parts.append(
                    Sample(graph.khop_edge_index + first, graph.khop_hop, graph.khop_sample)
                )
            first += size
        return Sample(*(torch.cat(part, dim=-1).to(edges.device) for part in zip(*parts)))

    return derived_from_input([edge_index], (repr(sampler), num_nodes), draw)


def no_sample(edge_index: Tensor) -> Sample:
    labels = edge_index.new_empty(0, dtype=torch.uint8)
    return Sample(edge_index.new_empty(2, 0, dtype=torch.long), labels, labels)


def find_edge_attr(sample: Sample, edge_attr: Tensor | None) -> tuple[Sample, Tensor | None]:
    """Find the edge features, which PyG's callers pass where our layers take the sampled pairs."""
    third, hop, number = sample
    if third is None or hop is not None or number is not None:
        return sample, edge_attr
    if edge_attr is not None:
        warn_ignored("khop_edge_index", "it needs khop_hop and khop_sample.")
    return Sample(None, None, None), third if edge_attr is None else edge_attr


def divide(
    edge_index: Tensor, hop: Tensor, sample: Tensor, num_nodes: int, max_hops: int
) -> list[tuple[Tensor, ...]]:
    """Divide a sample by hop, leaving out those beyond `max_hops`, so that it serves ablations."""
    check_edge_shape(edge_index, num_nodes, "khop_edge_index")
    for name, labels in ("khop_hop", hop), ("khop_sample", sample):
        if labels.shape != edge_index.shape[1:] or labels.dtype not in INTEGER_TYPES:
            raise InputError(
                f"{name} must hold one integer for each of the {edge_index.size(1)} sampled "
                f"pairs, not {labels.dtype} {list(labels.shape)}."
            )
    if not len(hop):
        return [(edge_index.clone(),) for _ in range(max_hops - 1)]

    groups, order = sample.long().add(hop, alpha=LABELS).sort(stable=True)
    every_group = torch.arange(2 * LABELS, (max_hops + 1) * LABELS + 1, device=hop.device)
    extremes = torch.stack([*edge_index.aminmax(), *hop.aminmax(), *sample.aminmax()])
    numbers = torch.cat([extremes, torch.searchsorted(groups, every_group)]).tolist()  # One wait.
    nodes, hops, samples, starts = numbers[:2], numbers[2:4], numbers[4:6], numbers[6:]
    try:
        check_range(nodes, num_nodes, "khop_edge_index")
    except InputError as error:
        if nodes[1] >= STALE:
            raise InputError(
                "The sample is out of range, since the graph was cut or renumbered after it was "
                "drawn. After that step, apply KHopSample again."
            ) from None
        raise InputError(f"{error} If the graph was cut, apply KHopSample again.") from None
    for name, (lowest, highest), least in ("khop_hop", hops, 2), ("khop_sample", samples, 0):
        if lowest < least or highest >= LABELS:
            raise InputError(f"{name} must lie between {least} and 255, as KHopSample sets it.")

    pairs = edge_index.index_select(1, order)
    return [
        tuple(pairs[:, starts[group] : starts[group + 1]] for group in range(k, k + samples[1] + 1))
        for k in range(0, (max_hops - 1) * LABELS, LABELS)
    ]


def hop_weights(beta: Sequence[float] | None, max_hops: int) -> tuple[float, ...]:
    check_between(1, 255, max_hops=max_hops)
    if beta is None:
        return tuple(1 / hop for hop in range(1, max_hops + 1))
    usable = all(isinstance(number, Real) and 0 <= float(number) < math.inf for number in beta)
    if len(beta) != max_hops or not usable or not any(beta):
        raise InputError(
            f"beta must list one weight for each of the {max_hops} hops, none negative and not "
            f"all 0, unlike {list(beta)}."
        )
    return tuple(map(float, beta))
