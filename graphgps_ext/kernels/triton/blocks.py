"""Dividing a sparse matrix into blocks of about equal work, and multiplying by one block.

A block is either a run of rows, one in each lane, or a single *hub*, whose edges all lanes share.
So no lane walks a long row while the others wait, and no sum needs an atomic.

No mask in these kernels has a scalar condition as an operand: Triton's interpreter would give it
the type of the numbers that were compared, and then refuse it.

A kernel that overwrites what it has loaded puts a barrier in between. Triton may give the load and
the store of one entry to different warps, or have several warps load it.
"""

from typing import TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgps_ext.kernels import survey
from graphgps_ext.kernels.cache import derived
from graphgps_ext.kernels.structure import Structure

# For annotations: a pointer, number, tile or tuple inside a kernel.
Value: TypeAlias = tl.tensor

LONGEST_PLAIN_ROW = tl.constexpr(survey.LONGEST_PLAIN_ROW)


def hubs_of(graph: Structure, transposed: bool) -> Tensor:
    """Return the rows that get a block each, in order."""
    offsets, count = graph.rows(transposed).offsets, survey.Facts(*graph.facts)[transposed]

    def find() -> Tensor:
        if not count:
            return offsets.new_empty(0, dtype=torch.long)
        is_plain = (offsets.diff() <= survey.LONGEST_PLAIN_ROW).view(torch.uint8)
        return is_plain.sort(stable=True).indices[:count]

    return derived([offsets], hubs_of, find)


@triton.jit
def block_of(
    task: Value, first: Value, stop: Value, offsets: Value, hubs: Value, LANES: tl.constexpr
) -> Value:
    """Return a task's block of the rows `first` to `stop`. Runs are numbered before hubs.

    Returns each lane's row, whether that lane writes the row's result, and its walk over the edges.
    """
    lane = tl.arange(0, LANES)
    runs = tl.cdiv(stop - first, LANES)
    is_hub = task >= runs
    hub = tl.load(hubs + (task - runs), is_hub, 0)
    row = tl.where(is_hub, hub, first + task * LANES + lane).to(tl.int64)
    begin = tl.load(offsets + row, row < stop, 0)
    length = tl.load(offsets + row + 1, row < stop, 0) - begin
    is_mine = (row < stop) & (length <= tl.where(is_hub, length, LONGEST_PLAIN_ROW))
    length = tl.where(is_mine, length, 0)
    lead, stride = tl.where(is_hub, lane, 0), tl.where(is_hub, LANES, 1)
    walk = begin + lead, length - lead, stride, tl.cdiv(tl.max(length), stride)
    return row, is_mine & (lead == 0), walk


@triton.jit
def place_at(walk: Value, step: Value) -> Value:
    """Return where each lane's edge of this step lies in the rows, and whether it has one."""
    begin, length, stride, _ = walk
    return begin + step * stride, step * stride < length


@triton.jit
def row_sums(walk: Value, tile: Value) -> Value:
    """Give every lane of a hub the sum over all of them."""
    if walk[2] > 1:
        tile = tl.broadcast_to(tl.sum(tile, 0)[None, :], tile.shape)
    return tile


@triton.jit
def row_peaks(walk: Value, tile: Value) -> Value:
    if walk[2] > 1:
        tile = tl.broadcast_to(tl.max(tile, 0)[None, :], tile.shape)
    return tile


@triton.jit
def head_columns(program: Value, channels: Value, WIDTH: tl.constexpr) -> Value:
    """Return the head, the columns and their mask for this program's span of channels."""
    spans = tl.cdiv(channels, WIDTH)
    head, channel = program // spans, program % spans * WIDTH + tl.arange(0, WIDTH)
    return head, head * channels + channel, channel < channels


@triton.jit
def at(rows: Value, row_length: Value, columns: Value) -> Value:
    """Return the offsets of a tile in a matrix, which may have more than 2³¹ entries."""
    return rows.to(tl.int64)[:, None] * row_length + columns[None, :]


@triton.jit
def both(rows: Value, columns: Value) -> Value:
    return rows[:, None] & columns[None, :]
