"""The fastest clock s(t) for a path q(s), within velocity, acceleration, jerk and effort limits.

With x = ṡ², and primes by s:

    velocity = q′·√x    acceleration = q″·x + q′·x′/2    jerk = √x·(q‴·x + 3q″·x′/2 + q′·x″/2)

`solvers/pace.py` finds x. The clock is the C² cubic spline through the times that follow from it.
It is then checked as it will run, and wherever it passes a limit, that is tightened there.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.banded import least_squares
from brachis.curve import Curve
from brachis.solvers.pace import fastest_pace
from brachis.solvers.pace_cells import MOVING, cut_into_cells
from brachis.solvers.pace_rows import limit_rows, passings
from brachis.spline import Basis, Path
from brachis.terms.curve_states import parts, states_at
from brachis.terms.efforts import USABLE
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
    shares = np.tile(AIMS[:, None], len(borders) - 1)
    for cell, share in enumerate(BULGES, 1):
        shares[1, np.array([cell, -1 - cell])[ends != MOVING]] *= share
    ceilings = np.interp(borders, *caps) ** 2 if caps else np.full(len(borders), np.inf)
    loads, best, drive = np.zeros((0, 3, path.values.shape[1])), None, limits.drive
    for attempt in range(ROUNDS):
        gradients, bounds, jerk_sites, sites, widths, points, free = limit_rows(
            borders, tangents, ends, given, limits.rates, shares, loads, ceilings
        )
        if not fastest_pace(gradients, bounds, jerk_sites, sites, widths, points, free):
            return best
        clock = _clock(borders, *passings(sites, widths, points, ends))
        timed, used = replace(path, clock=clock), np.zeros((4, len(clock.knots) - 1))
        used[:3] = limits.shares(timed, clock.knots).max(axis=2).T
        if drive:
            times, efforts = limits.effort_shares(timed, clock.knots)
            efforts, starts = np.abs(efforts).max(axis=1), np.searchsorted(times, clock.knots[:-1])
            used[3] = np.maximum.reduceat(np.maximum(efforts[1:], efforts[:-1]), starts)
        # Where an end is given, it may use all of a limit.
        accepted = np.maximum(
            ACCEPTED, used[:, [0, -1]][:, ends == MOVING].max(axis=1, initial=0).clip(0, 1)
        )
        excess = used / accepted[:, None]
        if (slower := float((excess.max(axis=1) ** (1 / POWERS)).max())) <= 1:
            return timed
        if MOVING not in ends and excess[3].max() <= 1:
            best = slowed(timed, slower)
            if slower < SLIGHT ** (1 + attempt):
                return best
        if drive and not len(loads) and excess[3].max() > 1:
            places = np.interp(
                np.arange(2 * len(borders) - 2) / 2, np.arange(len(borders)), borders
            )
            poses, slopes, bends = states_at(path, places)
            loads, excess[3] = drive.shares(poses, 0 * poses, slopes, slopes, bends), 0
        # The clock has a knot more in each end's cell.
        excess = np.maximum.reduceat(excess, np.r_[0, 2 : len(borders)], axis=1)
        excess[:, 1:-1] = np.maximum.reduce([excess[:, :-2], excess[:, 1:-1], excess[:, 2:]])
        shares /= np.where(excess > 1, np.minimum(excess, 2) * ACCEPTED[:, None] / AIMS[:, None], 1)
    return best


def slowed(timed: Curve, factor: float) -> Curve:
    """A curve with a clock, taking `factor` times as long."""
    clock = timed.clock
    assert clock
    return replace(timed, clock=Curve(clock.knots * factor, clock.values, clock.slopes / factor))


def _clock(borders: Array, times: Array, rates: Array) -> Curve:
    """The spline through `borders` at `times`, with ṡ and s̈ (2, 2) at its ends."""
    duration, moments = times[-1], times / times[-1]
    basis = Basis(np.concatenate([[0, moments[1] / 2], moments[1:-1], [(moments[-2] + 1) / 2, 1]]))
    orders = np.zeros(len(times) + 4, np.int64)
    orders[[0, 1, -2, -1]] = 1, 2, 1, 2
    rates = rates * (duration, duration**2)
    wanted = np.concatenate([rates[0], borders - borders[0], rates[1]])[:, None]
    first, weights = basis.rows(np.concatenate([[0, 0], moments, [1, 1]]), orders)
    sizes = np.abs(weights).max(axis=1, keepdims=True)
    points = least_squares(first, weights / sizes, wanted / sizes, basis.count)[1]
    clock = Path(basis, points + borders[0], 1).curve(duration)
    clock.values[2:-2, 0], clock.values[[0, -1], 0] = borders[1:-1], borders[[0, -1]]
    clock.slopes[[0, -1], 0] = rates[:, 0] / duration
    return clock
