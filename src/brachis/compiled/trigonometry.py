"""Sine and cosine together, for numbers and for lanes, with no call into the C library."""

import math
from typing import Any

from brachis.compiled.jit import inline
from brachis.compiled.lanes import floor

_PI_HEAD = 3.140625  # has few bits, so that its multiples are exact
_PI_TAIL = 9.676535897932384626e-4


def _series(terms: int) -> tuple[tuple[float, float], ...]:
    """Taylor coefficients of sin(x)/x and cos(x) in x², the highest first."""
    return tuple(
        ((-1) ** k / math.factorial(2 * k + 1), (-1) ** k / math.factorial(2 * k))
        for k in reversed(range(terms))
    )


FLOAT32_SERIES, FLOAT64_SERIES = _series(7), _series(11)


@inline
def sin_cos(angle: Any, series: tuple[tuple[float, float], ...]) -> tuple[Any, Any]:
    """By a series about the nearest multiple of π, to the precision that it is named for."""
    turns = floor(angle * (1 / math.pi) + 0.5)
    x = angle - turns * _PI_HEAD - turns * _PI_TAIL
    sign = 1.0 - 2.0 * (turns - 2.0 * floor(turns * 0.5))
    square = x * x
    sin, cos = square * series[0][0] + series[1][0], square * series[0][1] + series[1][1]
    for sin_term, cos_term in series[2:]:
        sin, cos = sin * square + sin_term, cos * square + cos_term
    return sign * x * sin, sign * cos
