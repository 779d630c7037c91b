"""Compiled loops for the sums of ReLU(x_j + e_ij), which never store a message."""

from numpy import ndarray

from graphgps_ext.kernels.cpu.lanes import LANES, like, load, store, where
from graphgps_ext.kernels.cpu.products import RowArrays, claim_chunk
from graphgps_ext.kernels.jit import kernel


@kernel
def sums(counter: ndarray, incoming: RowArrays, x: ndarray, edge: ndarray, out: ndarray) -> None:
    offsets, sources, edges = incoming
    start, stop = claim_chunk(counter, len(x))
    while start < stop:
        for node in range(start, stop):
            for channel in range(0, x.shape[1], LANES):
                total = like(x, 0)
                for k in range(offsets[node], offsets[node + 1]):
                    message = load(x, (sources[k], channel)) + load(edge, (edges[k], channel))
                    total += where(message <= 0, 0, message)  # This way round, NaN stays.
                store(out, (node, channel), total)
        start, stop = claim_chunk(counter, len(x))


@kernel
def gradients(
    counter: ndarray,
    outgoing: RowArrays,
    x: ndarray,
    edge: ndarray,
    grad: ndarray,
    out: tuple[ndarray, ndarray],
) -> None:
    (offsets, targets, edges), (grad_x, grad_edge) = outgoing, out
    start, stop = claim_chunk(counter, len(x))
    while start < stop:
        for node in range(start, stop):
            for channel in range(0, x.shape[1], LANES):
                own, total = load(x, (node, channel)), like(x, 0)
                for k in range(offsets[node], offsets[node + 1]):
                    is_open = own + load(edge, (edges[k], channel)) > 0
                    passed = where(is_open, load(grad, (targets[k], channel)), 0)
                    store(grad_edge, (edges[k], channel), passed)
                    total += passed
                store(grad_x, (node, channel), total)
        start, stop = claim_chunk(counter, len(x))
