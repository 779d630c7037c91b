"""Compiled loops for edge scores, their softmax and the gradients of both.

An empty array stands for a term that is absent, so that one compiled loop serves every form.
"""

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.cpu.lanes import LANES, Lanes, lane_sum, like, load, maximum, store, where
from graphgps_ext.kernels.cpu.products import CHUNK, RowArrays, claim_chunk
from graphgps_ext.kernels.interface import NEGATIVE_SLOPE
from graphgps_ext.kernels.jit import inlined, kernel

TermArrays = tuple[ndarray, ndarray, ndarray, ndarray]


@inlined
def edge_term(features: ndarray, index: tuple[int, int, int], additive: bool) -> Lanes:
    return load(features, index) if len(features) else like(features, not additive)


@kernel
def scores(
    counter: ndarray, source: ndarray, target: ndarray, terms: TermArrays, out: ndarray
) -> None:
    query, key, features, vector = terms
    _, heads, channels = query.shape
    additive = len(vector) > 0
    start, stop = claim_chunk(counter, len(out))
    while start < stop:
        for edge in range(start, stop):
            for head in range(heads):
                total = like(query, 0)
                for channel in range(0, channels, LANES):
                    q = load(query, (target[edge], head, channel))
                    k = load(key, (source[edge], head, channel))
                    e = edge_term(features, (edge, head, channel), additive)
                    if additive:
                        mixed = q + k + e
                        activated = maximum(mixed, NEGATIVE_SLOPE * mixed)
                        total += load(vector, (head, channel)) * activated
                    else:
                        total += q * k * e
                out[edge, head] = lane_sum(total)
        start, stop = claim_chunk(counter, len(out))


@kernel
def score_gradients(
    counter: ndarray, rows: RowArrays, terms: TermArrays, grad: ndarray, out: tuple[ndarray, ...]
) -> None:
    """Compute the gradients of the rows' own term, the edge term and the vector (by chunk).

    Scores are symmetric in query and key, so the transposed rows give the key's gradient.
    """
    offsets, neighbours, edges = rows
    own, other, features, vector = terms
    grad_own, grad_features, grad_vector = out
    nodes, heads, channels = own.shape
    additive = len(vector) > 0
    start, stop = claim_chunk(counter, nodes)
    while start < stop:
        for row in range(start, stop):
            for head in range(heads):
                for channel in range(0, channels, LANES):
                    q = load(own, (row, head, channel))
                    a = load(vector, (head, channel)) if additive else q
                    own_sum = vector_sum = like(own, 0)
                    for place in range(offsets[row], offsets[row + 1]):
                        at = edges[place], head, channel
                        g = like(own, grad[edges[place], head])
                        k = load(other, (neighbours[place], head, channel))
                        e = edge_term(features, at, additive)
                        if additive:
                            mixed = q + k + e
                            g = where(mixed > 0, g, NEGATIVE_SLOPE * g)
                            own_sum += g * a
                            vector_sum += g * mixed
                        else:
                            own_sum += g * k * e
                        if len(grad_features):
                            store(grad_features, at, g * a if additive else g * q * k)
                    store(grad_own, (row, head, channel), own_sum)
                    if len(grad_vector):
                        slot = start // CHUNK, head, channel
                        store(grad_vector, slot, load(grad_vector, slot) + vector_sum)
        start, stop = claim_chunk(counter, nodes)


@kernel
def softmax(
    counter: ndarray, rows: RowArrays, scores: ndarray, weight: ndarray, log_sum: ndarray
) -> None:
    offsets, _, edges = rows
    nodes, heads = log_sum.shape
    start, stop = claim_chunk(counter, nodes)
    while start < stop:
        for row in range(start, stop):
            row_edges = edges[offsets[row] : offsets[row + 1]]
            for head in range(heads):
                peak = np.finfo(scores.dtype).min
                for edge in row_edges:
                    peak = max(peak, scores[edge, head])
                total = 0.0
                for edge in row_edges:
                    weight[edge, head] = np.exp(scores[edge, head] - peak)
                    total += weight[edge, head]
                log_sum[row, head] = peak + np.log(total)
                share = 1 / total if total != 0 else 0.0
                for edge in row_edges:
                    weight[edge, head] *= share
        start, stop = claim_chunk(counter, nodes)


@kernel
def softmax_gradient(
    counter: ndarray, rows: RowArrays, weight: ndarray, grad_log: ndarray, out: ndarray
) -> None:
    offsets, _, edges = rows
    nodes = len(offsets) - 1
    start, stop = claim_chunk(counter, nodes)
    while start < stop:
        for row in range(start, stop):
            row_edges = edges[offsets[row] : offsets[row + 1]]
            for head in range(0, out.shape[1], LANES):
                total = like(out, 0)
                for edge in row_edges:
                    total += load(grad_log, (edge, head))
                for edge in row_edges:
                    at = edge, head
                    store(out, at, load(grad_log, at) - load(weight, at) * total)
        start, stop = claim_chunk(counter, nodes)
