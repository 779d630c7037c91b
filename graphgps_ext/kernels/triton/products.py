"""Kernels for the sparse product, edge scores and their gradients."""

import triton
import triton.language as tl

from graphgps_ext.kernels.interface import NEGATIVE_SLOPE
from graphgps_ext.kernels.triton.blocks import (
    Value,
    at,
    block_of,
    both,
    head_columns,
    place_at,
    row_sums,
)

SLOPE = tl.constexpr(NEGATIVE_SLOPE)


@triton.jit
def leaky(mixed: Value, value: Value) -> Value:
    """Return `value` times the slope of the LeakyReLU at `mixed`."""
    return tl.where(mixed > 0, value, value * tl.full((), SLOPE, value.dtype))


@triton.jit(do_not_specialize=["nodes"])
def product(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    weight: Value, x: Value, alphas: Value, v: Value, out: Value, heads: Value, channels: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Compute (1 - alpha) A x + alpha v, where None counts as 0."""
    row, writes, walk = block_of(tl.program_id(0), 0, nodes, offsets, hubs, LANES)
    head, columns, inside = head_columns(tl.program_id(1), channels, WIDTH)
    total = tl.zeros((LANES, WIDTH), x.dtype.element_ty)
    for step in range(walk[3]):
        place, exists = place_at(walk, step)
        neighbour, edge = tl.load(neighbours + place, exists, 0), tl.load(edges + place, exists, 0)
        factor = tl.load(weight + edge.to(tl.int64) * heads + head, exists, 0)
        values = tl.load(x + at(neighbour, heads * channels, columns), both(exists, inside), 0)
        total += factor[:, None] * values
    here, mask = at(row, heads * channels, columns), both(writes, inside)
    total = row_sums(walk, total)
    if alphas is not None:
        alpha = tl.load(alphas + columns, inside, 0)[None, :]
        total *= 1 - alpha
        if v is not None:
            total += alpha * tl.load(v + here, mask, 0)
    tl.store(out + here, total, mask)


@triton.jit(do_not_specialize=["nodes", "count"])
def step_gradients(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    weight: Value, x: Value, v: Value, alphas: Value, grad: Value,
    grad_v: Value, grad_weight: Value, grad_alpha: Value,
    count: Value, heads: Value, channels: Value, LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Differentiate a step: by span for the weights and, given `v`, by block for alpha.

    Without `grad_v` to fill, `grad` is the gradient of v, and not that of the result.
    """
    block, width = tl.program_id(0), heads * channels
    row, writes, walk = block_of(block, 0, nodes, offsets, hubs, LANES)
    head, columns, inside = head_columns(tl.program_id(1), channels, WIDTH)
    here, alpha = at(row, width, columns), tl.load(alphas + columns, inside, 1)[None, :]
    g = tl.load(grad + here, both(row < nodes, inside), 0)
    if grad_v is None:
        g = g / alpha
    else:
        tl.store(grad_v + here, g * alpha, both(writes, inside))
    span = (tl.program_id(1) % tl.cdiv(channels, WIDTH)).to(tl.int64)
    passed, spread = g * (1 - alpha), tl.zeros_like(g)
    for step in range(walk[3]):
        place, exists = place_at(walk, step)
        neighbour, edge = tl.load(neighbours + place, exists, 0), tl.load(edges + place, exists, 0)
        values = tl.load(x + at(neighbour, width, columns), both(exists, inside), 0)
        tl.store(
            grad_weight + (span * count + edge) * heads + head, tl.sum(passed * values, 1), exists
        )
        if v is not None:
            spread += (
                tl.load(weight + edge.to(tl.int64) * heads + head, exists, 0)[:, None] * values
            )
    if v is not None:
        mask = both(writes, inside)
        terms = tl.where(mask, (tl.load(v + here, mask, 0) - row_sums(walk, spread)) * g, 0)
        tl.store(grad_alpha + block.to(tl.int64) * width + columns, tl.sum(terms, 0), inside)


# The alignment of `target` changes with the number of edges, and would cost a second compilation.
@triton.jit(do_not_specialize=["source", "target", "count"])
def scores(
    source: Value, target: Value, count: Value,
    query: Value, key: Value, features: Value, vector: Value,
    out: Value, heads: Value, channels: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Compute the scores, with a lane for each edge. `features` and `vector` may be None."""
    edge, head = tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES), tl.program_id(1)
    exists, width = edge < count, heads * channels
    i, j = tl.load(target + edge, exists, 0), tl.load(source + edge, exists, 0)
    total = tl.zeros((LANES, WIDTH), query.dtype.element_ty)
    for low in range(0, channels, WIDTH):
        channel = low + tl.arange(0, WIDTH)
        columns, mask = head * channels + channel, both(exists, channel < channels)
        q = tl.load(query + at(i, width, columns), mask, 0)
        k = tl.load(key + at(j, width, columns), mask, 0)
        mixed = q * k if vector is None else q + k
        if features is not None:
            e = tl.load(features + at(edge, width, columns), mask, 0)
            mixed = mixed * e if vector is None else mixed + e
        if vector is not None:
            mixed = leaky(mixed, mixed) * tl.load(vector + columns, channel < channels, 0)[None, :]
        total += mixed
    tl.store(out + edge * heads + head, tl.sum(total, 1), exists)


@triton.jit(do_not_specialize=["nodes"])
def score_gradients(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    own: Value, other: Value, features: Value, vector: Value, grad: Value,
    grad_own: Value, grad_features: Value, grad_vector: Value, heads: Value, channels: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Differentiate the scores by the rows' own term, and by any edge term and vector.

    Scores are symmetric in query and key, so the transposed rows give the key's gradient.
    """
    block, width = tl.program_id(0), heads * channels
    row, writes, walk = block_of(block, 0, nodes, offsets, hubs, LANES)
    head, columns, inside = head_columns(tl.program_id(1), channels, WIDTH)
    q = tl.load(own + at(row, width, columns), both(row < nodes, inside), 0)
    if vector is not None:
        a = tl.load(vector + columns, inside, 0)[None, :]
    own_sum, vector_sum = tl.zeros_like(q), tl.zeros_like(q)
    for step in range(walk[3]):
        place, exists = place_at(walk, step)
        neighbour, edge = tl.load(neighbours + place, exists, 0), tl.load(edges + place, exists, 0)
        mask = both(exists, inside)
        g = tl.load(grad + edge.to(tl.int64) * heads + head, exists, 0)[:, None]
        k = tl.load(other + at(neighbour, width, columns), mask, 0)
        if features is not None:
            e = tl.load(features + at(edge, width, columns), mask, 0)
        if vector is not None:
            mixed = q + k if features is None else q + k + e
            sloped = leaky(mixed, g)
            to_edge = sloped * a
            own_sum += to_edge
            vector_sum += sloped * mixed
        else:
            to_edge = g * k * q
            own_sum += g * k if features is None else g * k * e
        if grad_features is not None:  # It is the memory of `features`.
            tl.debug_barrier()
            tl.store(grad_features + at(edge, width, columns), to_edge, mask)
    tl.store(grad_own + at(row, width, columns), row_sums(walk, own_sum), both(writes, inside))
    if grad_vector is not None:
        tl.store(grad_vector + block.to(tl.int64) * width + columns, tl.sum(vector_sum, 0), inside)
