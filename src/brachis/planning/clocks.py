"""The fastest clock s(t) for a path q(s), within velocity, acceleration, jerk and effort limits.

With x = ṡ², and primes by s:

    velocity = q′·√x    acceleration = q″·x + q′·x′/2    jerk = √x·(q‴·x + 3q″·x′/2 + q′·x″/2)

`solvers/pace.py` finds x. The clock is the C² cubic spline through the times that follow from it.
It is then checked as it will run, and wherever it passes a limit, that is tightened there.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.hermite import through
from brachis.curve import Curve
from brachis.solvers.pace import fastest_pace
from brachis.solvers.pace_cells import MOVING, cut_into_cells
from brachis.solvers.pace_rows import limit_rows, passings
from brachis.terms.curve_states import parts, states_at
from brachis.terms.drive import STRAINED, USABLE
from brachis.terms.motion_limits import Limits

# Shares of the velocity, acceleration, jerk and effort limits to aim for, and to accept. What is
# left serves a controller's curve, and a replan from any state on the way.
AIMS, ACCEPTED = np.array([0.998, 0.994, 0.97, 0.988]), np.array([0.9995, 0.998, 0.995, USABLE])
BULGES = 0.93, 0.985  # in the cells after the first, acceleration peaks between the sites
POWERS = np.array([1, 2, 3, 1])  # of the pace, by which they grow; gravity's part does not
ROUNDS, SLIGHT = 12, 1.004  # solves; and a slowing of the whole that is not worth another


class Caps(NamedTuple):
    """The pace ṡ is at most `paces` at `places` on the path, and in proportion between them."""

    places: Array
    paces: Array


def fastest(
    path: Curve,
    span: tuple[float, float],
    limits: Limits,
    paces: tuple[Array | None, Array | None] = (None, None),
    caps: Caps | None = None,
) -> Curve | None:
    """`path` over `span` with a clock from time 0; or None if no timing fits.

    At each end it is at rest, unless `paces` gives ṡ and s̈ there.
    """
    given = np.array([(0.0, 0.0) if pace is None else pace for pace in paces])
    borders, tangents, ends = cut_into_cells(*parts(path), *span, limits.rates, given[:, 0].copy())
    shares, moving = AIMS[:, None].repeat(len(borders) - 1, 1), (ends == MOVING).tolist()
    for (cell, share), end in product(enumerate(BULGES, 1), (0, 1)):
        shares[1, ~cell if end else cell] *= 1 if moving[end] else share
    ceilings = np.interp(borders, *caps) ** 2 if caps else np.full(len(borders), np.inf)
    loads, best, drive = np.empty((0, 1)), None, limits.drive
    for attempt in range(ROUNDS):
        gradients, bounds, jerk_sites, sites, widths, points, free = limit_rows(
            borders, tangents, ends, given, limits.rates, shares, loads, ceilings
        )
        if not fastest_pace(gradients, bounds, jerk_sites, sites, widths, points, free):
            return best
        times, rates = passings(sites, widths, points, ends)
        if not times[-1] < np.inf:
            return best
        clock = Curve(*through(times, borders, rates))
        timed = Curve(path.knots, path.values, path.slopes, clock)
        used, accepted = _used(limits, timed, clock.knots), ACCEPTED
        for end in compress((0, 1), moving):  # an end that is given may use all of a limit
            accepted = np.maximum(accepted, used[:, -end].clip(0, 1))
        excess = used / accepted[:, None]
        if (slower := float((excess.max(axis=1) ** (1 / POWERS)).max())) <= 1:
            return timed
        if not any(moving) and excess[3].max() <= 1:
            best = slowed(timed, slower)
            if slower < SLIGHT ** (1 + attempt):
                return best
        if drive and not len(loads) and excess[3].max() > 1:
            places = np.interp(
                np.arange(2 * len(borders) - 2) / 2, np.arange(len(borders)), borders
            )
            poses, slopes, bends = states_at(path, places)
            efforts, excess[3] = drive.shares(poses, 0 * poses, slopes, slopes, bends), 0
            loads = efforts.reshape(len(borders) - 1, -1).T.copy()
        # The clock has a knot more in each end's cell.
        excess = np.maximum.reduceat(excess, np.r_[0, 2 : len(borders)], axis=1)
        excess[:, 1:-1] = np.maximum.reduce([excess[:, :-2], excess[:, 1:-1], excess[:, 2:]])
        shares /= np.where(excess > 1, np.minimum(excess, 2) * ACCEPTED[:, None] / AIMS[:, None], 1)
    return best


def _used(limits: Limits, timed: Curve, borders: Array) -> Array:
    """(4, S), the share of each kind of limit between `borders`. Efforts count only near theirs."""
    used = np.zeros((4, len(borders) - 1))
    limits.shares(timed, borders).max(axis=1, out=used[:3])
    if limits.drive:
        times, efforts = limits.effort_shares(timed, borders)
        if np.abs(efforts).max() > STRAINED:
            efforts, starts = np.abs(efforts).max(axis=1), np.searchsorted(times, borders[:-1])
            used[3] = np.maximum.reduceat(np.maximum(efforts[1:], efforts[:-1]), starts)
    return used


def slowed(timed: Curve, factor: float) -> Curve:
    """A curve with a clock, taking `factor` times as long."""
    clock = timed.clock
    assert clock
    return replace(timed, clock=Curve(clock.knots * factor, clock.values, clock.slopes / factor))
