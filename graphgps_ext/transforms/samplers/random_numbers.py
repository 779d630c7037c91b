"""Random numbers from SplitMix64, whose whole state is one integer that the caller owns."""

import numpy as np
from numpy import ndarray

from graphgps_ext.kernels.jit import inlined

INCREMENT, FACTOR, NEXT_FACTOR = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
SHIFT, NEXT_SHIFT, LAST_SHIFT = 30, 27, 31


def random_state(*seeds: int) -> ndarray:
    return np.random.SeedSequence(seeds).generate_state(1, np.uint64)


@inlined
def uniform(state: ndarray) -> float:
    state[0] += np.uint64(INCREMENT)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(SHIFT))) * np.uint64(FACTOR)
    bits = (bits ^ (bits >> np.uint64(NEXT_SHIFT))) * np.uint64(NEXT_FACTOR)
    return np.int64((bits ^ (bits >> np.uint64(LAST_SHIFT))) >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: ndarray, size: int) -> int:
    return int(uniform(state) * size)


@inlined
def draw_into(items: ndarray, place: int, stop: int, state: ndarray) -> int:
    """Swap a random one of `items[place:stop]` into `place`, as one step of a shuffle."""
    other = place + below(state, stop - place)
    items[place], items[other] = items[other], items[place]
    return items[place]
