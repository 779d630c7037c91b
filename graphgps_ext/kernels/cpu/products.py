"""Compiled loops that group edges and multiply by the sparse matrix."""

from numpy import ndarray

from graphgps_ext.kernels.cpu.lanes import LANES, like, load, store
from graphgps_ext.kernels.jit import claim, inlined, kernel

RowArrays = tuple[ndarray, ndarray, ndarray]

# Rows or edges per task. Fixed, so that no sum depends on the number of threads.
CHUNK = 256


@inlined
def claim_chunk(counter: ndarray, size: int) -> tuple[int, int]:
    """Return the next range below `size`, which is empty when none is left."""
    start = claim(counter) * CHUNK
    return start, min(start + CHUNK, size)


@kernel
def counting_sort(ends: ndarray, other_ends: ndarray, rows: RowArrays) -> None:
    offsets, neighbours, edges = rows
    for end in ends:
        offsets[end] += 1
    for row in range(1, len(offsets)):
        offsets[row] += offsets[row - 1]
    # Filling each row from its back leaves `offsets` at the row starts.
    for edge in range(len(ends) - 1, -1, -1):
        offsets[ends[edge]] -= 1
        place = offsets[ends[edge]]
        neighbours[place], edges[place] = other_ends[edge], edge


@kernel
def product(counter: ndarray, rows: RowArrays, weight: ndarray, x: ndarray, out: ndarray) -> None:
    offsets, neighbours, edges = rows
    nodes, heads, channels = out.shape
    start, stop = claim_chunk(counter, nodes)
    while start < stop:
        for row in range(start, stop):
            for head in range(heads):
                # Two vectors at once share the index loads and overlap their latencies.
                for low in range(0, channels, 2 * LANES):
                    high = low + LANES
                    first = second = like(x, 0)
                    for k in range(offsets[row], offsets[row + 1]):
                        factor = weight[edges[k], head]
                        first += factor * load(x, (neighbours[k], head, low))
                        if high < channels:
                            second += factor * load(x, (neighbours[k], head, high))
                    store(out, (row, head, low), first)
                    if high < channels:
                        store(out, (row, head, high), second)
        start, stop = claim_chunk(counter, nodes)
