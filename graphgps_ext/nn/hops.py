"""A batch's k-hop sample, checked and divided by hop and sample."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.errors import InputError, check_between
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.indices import INTEGER_TYPES, check_edge_shape, check_range

LABELS = 256  # Hops and samples are numbered in one byte.


class Sample(NamedTuple):
    """What `KHopSample` adds to a graph."""

    khop_edge_index: Tensor | None
    khop_hop: Tensor | None
    khop_sample: Tensor | None


def shared_hops(sample: Sample, num_nodes: int, max_hops: int) -> list[tuple[Tensor, ...]]:
    """The edges of each sample of hops 2 and up. Every layer gets the same tensors."""
    if max_hops == 1:
        return []
    edge_index, hop, number = sample
    if edge_index is None or hop is None or number is None:
        raise InputError(
            "HoGA needs a k-hop sample, and this graph has none. Apply "
            f"graphgps_ext.KHopSample(max_hops={max_hops}) to each graph, for example as a "
            "dataset's pre_transform, and pass on khop_edge_index, khop_hop and khop_sample."
        )
    return derived(
        [edge_index, hop, number],
        (divide, num_nodes, max_hops),
        lambda: divide(edge_index, hop, number, num_nodes, max_hops),
    )


def divide(
    edge_index: Tensor, hop: Tensor, sample: Tensor, num_nodes: int, max_hops: int
) -> list[tuple[Tensor, ...]]:
    """Hops beyond `max_hops` are left out, so one sample serves an ablation over the hops."""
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
