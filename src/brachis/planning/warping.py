"""Meeting a constraint by going along a motion sooner or later, which leaves its shape alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.planning.knots import Layout, required_knots
from brachis.planning.reference import RAMP, conditioned_on, smoothness
from brachis.spline import Path, even_basis, even_moments
from brachis.terms.equations import Condition
from brachis.terms.term import NOWHERE

PIECES, FASTEST = 32, 3.0
SAME_PACE = 0.05
CLOCK = Path(even_basis(PIECES), even_basis(PIECES).centres[:, None].copy(), 1)


def warped(shape: Path, conditions: Sequence[Condition], passing: bool = False) -> Path:
    """`shape`, slowed or hurried to what the velocities among `conditions` ask along its way.

    If `passing`, it also comes nearest to each via of only some coordinates at that via's moment.
    """
    velocities: dict[tuple[float, float], Array] = {}
    places: dict[float, float] = {}
    for _, first, last, order, values in conditions:
        if order == 1:
            velocities[first, last] = np.fmax(velocities.get((first, last), np.nan), values)
        elif order == 0 and not np.isnan(values).any():
            places |= {first: first, last: last}
        elif order == 0 and passing and first == last:
            places.setdefault(first, _nearest(shape, values, first))
    paces = {span: _pace(shape, values, sum(span) / 2) for span, values in velocities.items()}
    punctual = all(at == place for at, place in places.items())
    if punctual and all(abs(pace - 1) < SAME_PACE for pace in paces.values()):
        return shape
    places = {0: 0, 1: 1} | places
    timing = [Condition("", at, at, 0, np.array([place])) for at, place in places.items()]
    timing += [Condition("", *span, 1, np.array([pace])) for span, pace in sorted(paces.items())]
    plain = len(places) == 2 and list(paces) == [(0, 0), (1, 1)]
    required = NOWHERE if plain else required_knots(timing, (), PIECES)
    layout = Layout(PIECES, required, smoothness(1, None, punctual, RAMP / 2))
    warp = conditioned_on(CLOCK, timing, (), layout).mean

    def poses(moments: Array) -> Array:
        along = np.maximum.accumulate(warp.at(moments)[:, 0].clip(0, 1))
        along[0], along[-1] = 0, 1
        return shape.at(along)

    return shape.with_points(shape.basis.fit(poses))


def _pace(shape: Path, velocity: Array, moment: float) -> float:
    """How many times as fast the motion must go; 1 if the velocity is not about most of it."""
    own, given = shape.at(np.array([moment]), 1)[0], ~np.isnan(velocity)
    square = own[given] @ own[given]
    if square <= own @ own / 2:
        return 1.0
    return min(max(velocity[given] @ own[given] / square, 0.0), FASTEST)


def _nearest(shape: Path, values: Array, moment: float) -> float:
    """When `shape` comes nearest to `values`; of several such moments, the one nearest `moment`."""
    moments = even_moments(10_001)[1:-1]
    misses = np.nansum(np.square(shape.at(moments) - values), axis=1)
    return float(moments[(misses + 1e-4 * misses.max() * (moments - moment) ** 2).argmin()])
