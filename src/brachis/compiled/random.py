"""Random numbers for kernels. The state is one integer, so seeding costs nothing."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline
from brachis.compiled.lanes import Lanes, floor, lane_numbers


def random_state(seed: int) -> Array:
    return np.array([seed], np.uint64)


@inline
def uniform(state: Array) -> float:
    """A number in [0, 1), by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inline
def uniform_lanes(state: Array) -> Lanes:
    """The fractions of a + k·b, for uniform a and b. Any two lanes are independent."""
    sums = lane_numbers() * uniform(state) + uniform(state)
    return sums - floor(sums)


@inline
def normal_pair(state: Array) -> tuple[float, float]:
    """Two independent standard normal numbers, by Marsaglia's polar method."""
    while True:
        x, y = 2 * uniform(state) - 1, 2 * uniform(state) - 1
        square = x * x + y * y
        if 0 < square < 1:
            factor = np.sqrt(-2 * np.log(square) / square)
            return x * factor, y * factor
