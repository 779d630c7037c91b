"""Kernels for Σ ReLU(x_j + edge) and its gradients. No message is ever stored."""

import triton
import triton.language as tl

from graphgps_ext.kernels.triton.blocks import Value, at, block_of, both, place_at, row_sums


@triton.jit(do_not_specialize=["nodes"])
def message_sums(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    x: Value, features: Value, out: Value, width: Value, LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    row, writes, walk = block_of(tl.program_id(0), 0, nodes, offsets, hubs, LANES)
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    total = tl.zeros((LANES, WIDTH), x.dtype.element_ty)
    for step in range(walk[3]):
        place, exists = place_at(walk, step)
        neighbour, edge = tl.load(neighbours + place, exists, 0), tl.load(edges + place, exists, 0)
        mask = both(exists, columns < width)
        mixed = tl.load(x + at(neighbour, width, columns), mask, 0)
        mixed += tl.load(features + at(edge, width, columns), mask, 0)
        total += tl.where(mixed < 0, 0, mixed)  # A maximum would drop a NaN.
    tl.store(out + at(row, width, columns), row_sums(walk, total), both(writes, columns < width))


@triton.jit(do_not_specialize=["nodes"])
def message_gradients(
    offsets: Value, neighbours: Value, edges: Value, hubs: Value, nodes: Value,
    x: Value, features: Value, grad: Value, grad_x: Value, grad_features: Value, width: Value,
    LANES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Compute the gradients of the message sums, over the edges that leave each node."""
    row, writes, walk = block_of(tl.program_id(0), 0, nodes, offsets, hubs, LANES)
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    own = tl.load(x + at(row, width, columns), both(row < nodes, columns < width), 0)
    total = tl.zeros_like(own)
    for step in range(walk[3]):
        place, exists = place_at(walk, step)
        neighbour, edge = tl.load(neighbours + place, exists, 0), tl.load(edges + place, exists, 0)
        there, mask = at(edge, width, columns), both(exists, columns < width)
        is_open = own + tl.load(features + there, mask, 0) > 0
        passed = tl.where(is_open, tl.load(grad + at(neighbour, width, columns), mask, 0), 0)
        tl.store(grad_features + there, passed, mask)
        total += passed
    tl.store(grad_x + at(row, width, columns), row_sums(walk, total), both(writes, columns < width))
