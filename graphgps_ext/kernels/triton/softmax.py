"""Kernels for the softmax over each node's incoming edges, and its gradient."""

import triton
import triton.language as tl

from graphgps_ext.kernels.triton.blocks import (
    Value,
    at,
    block_of,
    both,
    place_at,
    row_peaks,
    row_sums,
)

MASKED = tl.constexpr(float("-inf"))


@triton.jit
def edge_tile(walk: Value, step: Value, edges: Value, heads: Value, head: Value) -> Value:
    """Return the offsets of this step's edges in a tensor [E, H], and their mask."""
    place, exists = place_at(walk, step)
    return at(tl.load(edges + place, exists, 0), heads, head), both(exists, head < heads)


@triton.jit(do_not_specialize=["nodes"])
def softmax(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    scores: Value, weight: Value, log_sum: Value, heads: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    row, writes, walk = block_of(tl.program_id(0), 0, nodes, offsets, hubs, LANES)
    head = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    peak = tl.full((LANES, WIDTH), MASKED, scores.dtype.element_ty)
    for step in range(walk[3]):
        tile, mask = edge_tile(walk, step, edges, heads, head)
        peak = tl.maximum(peak, tl.load(scores + tile, mask, MASKED))
    peak = row_peaks(walk, peak)
    peak = tl.where(peak == MASKED, 0, peak)

    # In float32 the weights around a hub would add up to visibly more than 1.
    total = tl.zeros((LANES, WIDTH), tl.float64)
    for step in range(walk[3]):
        tile, mask = edge_tile(walk, step, edges, heads, head)
        total += tl.exp(tl.load(scores + tile, mask, MASKED) - peak).to(tl.float64)
    rounded = row_sums(walk, total).to(peak.dtype)
    tl.store(log_sum + at(row, heads, head), peak + tl.log(rounded), both(writes, head < heads))

    share = tl.where(rounded == 0, 0, 1 / rounded)
    for step in range(walk[3]):
        tile, mask = edge_tile(walk, step, edges, heads, head)
        tl.store(weight + tile, tl.exp(tl.load(scores + tile, mask, MASKED) - peak) * share, mask)


@triton.jit(do_not_specialize=["nodes"])
def softmax_gradient(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    weight: Value, grad_log: Value, out: Value, heads: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    _, _, walk = block_of(tl.program_id(0), 0, nodes, offsets, hubs, LANES)
    head = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    total = tl.zeros((LANES, WIDTH), weight.dtype.element_ty)
    for step in range(walk[3]):
        tile, mask = edge_tile(walk, step, edges, heads, head)
        total += tl.load(grad_log + tile, mask, 0)
    total = row_sums(walk, total)
    for step in range(walk[3]):
        tile, mask = edge_tile(walk, step, edges, heads, head)
        change = tl.load(grad_log + tile, mask, 0) - tl.load(weight + tile, mask, 0) * total
        tl.store(out + tile, change, mask)
