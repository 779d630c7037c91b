"""The heuristic's score (Eq. 7), at a cost that follows the non-zero features, not the width."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.jit import helper, inlined
from graphgps_ext.transforms.samplers.features import SparseFeatures

HIGHEST_SCORE = 2.0
# Parallel vectors score 0 only up to rounding, which must not steer the walk.
ROUNDING = 1e-12
SMALLEST_SCALE = 1e-100
SCALE, SQUARED_NORM, CURRENT_SHARE, PAST_SHARE = range(4)


class WalkHistory(NamedTuple):
    """The current node's features, and x̂ = scale · past, so that discounting x̂ is one product."""

    features: SparseFeatures
    gamma: float
    current: ndarray  # [width]
    past: ndarray  # [width]
    numbers: ndarray  # SCALE, SQUARED_NORM of x̂, and the two vectors' factors in the score


def new_history(features: SparseFeatures, gamma: float) -> WalkHistory:
    current, past = np.zeros((2, features.width))
    return WalkHistory(features, float(gamma), current, past, np.array([1.0, 0, 0, 0]))


@inlined
def column(features: SparseFeatures, node: int, k: int) -> np.uint32:
    return features.columns[k] if len(features.columns) else np.uint32(k - features.offsets[node])


@inlined
def inverse(norm: float) -> float:
    return 1 / norm if norm > 0 else 0.0


@helper
def move(history: WalkHistory, previous: int, node: int) -> None:
    """Make `node` the current one, and add it to x̂."""
    features, gamma, current, past, numbers = history
    if not features.width:
        return
    for k in range(features.offsets[previous], features.offsets[previous + 1]):
        current[column(features, previous, k)] = 0

    scale, overlap = numbers[SCALE] * gamma, 0.0
    if scale < SMALLEST_SCALE:
        for at in range(features.width):
            past[at] *= scale
        scale = 1.0
    for k in range(features.offsets[node], features.offsets[node + 1]):
        at, value = column(features, node, k), features.values[k]
        overlap += scale * past[at] * value
        current[at] = value
        past[at] += value / scale

    parts = gamma**2 * numbers[SQUARED_NORM] + features.norms[node] ** 2
    squared_norm = parts + 2 * overlap if parts + 2 * overlap > ROUNDING * parts else 0.0
    numbers[SCALE], numbers[SQUARED_NORM] = scale, squared_norm
    numbers[CURRENT_SHARE] = gamma * inverse(features.norms[node])
    numbers[PAST_SHARE] = (1 - gamma) * scale * inverse(squared_norm**0.5)


@inlined
def score(history: WalkHistory, node: int) -> float:
    """Return γ f(x_i, x_j) + (1 - γ) f(x̂, x_j), where f is one minus the cosine."""
    features, _, current, past, numbers = history
    if not features.width:
        return HIGHEST_SCORE
    with_current = with_past = 0.0
    for k in range(features.offsets[node], features.offsets[node + 1]):
        at = column(features, node, k)
        with_current += current[at] * features.values[k]
        with_past += past[at] * features.values[k]
    likeness = numbers[CURRENT_SHARE] * with_current + numbers[PAST_SHARE] * with_past
    result = 1 - likeness * inverse(features.norms[node])
    return result if result > ROUNDING else 0.0
