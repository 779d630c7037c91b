"""Dividing the heads and channels among vectors of 16 lanes."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.cpu.lanes import (
    LANES,
    Lanes,
    lane_numbers,
    like,
    load_at,
    store_at,
    where,
)
from graphgps_ext.kernels.jit import inlined


class Span(NamedTuple):
    """Channels from `channel` on, `width` of them, in each of `heads` heads from `head` on."""

    head: int
    heads: int
    channel: int
    width: int


def plan_spans(heads: int, channels: int, share: bool) -> ndarray:
    """Return a row for each `Span`. With `share`, 5 heads of 19 channels take 6 vectors, not 10."""
    whole, rest = divmod(channels, LANES)
    spans = [Span(head, 1, k * LANES, LANES) for head in range(heads) for k in range(whole)]
    if rest:
        step = LANES // rest if share else 1
        for head in range(0, heads, step):
            spans.append(Span(head, min(step, heads - head), whole * LANES, rest))
    return np.array(spans, np.int64).reshape(-1, len(Span._fields))


@inlined
def load_span(array: ndarray, row: int, span: Span) -> Lanes:
    lanes = load_at(array, (row, span.head, span.channel), 0)
    for k in range(1, span.heads):
        lanes += load_at(array, (row, span.head + k, span.channel), k * span.width)
    return lanes


@inlined
def store_span(array: ndarray, row: int, span: Span, lanes: Lanes) -> None:
    for k in range(span.heads):
        store_at(array, (row, span.head + k, span.channel), k * span.width, lanes)


@inlined
def spread_heads(array: ndarray, row: int, span: Span) -> Lanes:
    """Give each lane the number of its head, from an array [rows, heads]."""
    lanes = like(array, array[row, span.head])
    for k in range(1, span.heads):
        lanes = where(lane_numbers() > k * span.width - 1, array[row, span.head + k], lanes)
    return lanes
