"""The velocity, acceleration, jerk and effort limits of a timed curve, with or without a clock."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array, finite
from brachis.bodies.body import Body
from brachis.compiled.hermite import expanded, piece_at
from brachis.compiled.jit import inline, kernel
from brachis.compiled.lanes import WIDTH, Lanes, highest, in_lanes, load, maximum, whole_lanes
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.spline import Path
from brachis.terms.curve_states import parts, states_at
from brachis.terms.efforts import STRAINED, Drive, drive_of, overload
from brachis.terms.limits import RATES, least_seconds
from brachis.terms.term import Violation

PRECISION = 1e-4  # of a limit: a rate's true peak is at most this far above the one that is found
ROUNDING = 1e-7
TICK = 1e-3  # seconds in which a controller makes a jump in acceleration
COARSE, FINE = 0.04, 0.008  # seconds between probes of effort
FEWEST_PARTS, MOST_PARTS = 4, 100  # of a polynomial piece, near a limit
DEGREE = 9  # a cubic of a cubic


class Limits(NamedTuple):
    """What a motion may use: `rates` (3, D) are velocity, acceleration and jerk.

    `full` are those before any scaling.
    """

    names: tuple[str, ...]
    rates: Array
    full: Array
    drive: Drive | None

    def shares(self, curve: Curve, borders: Array) -> Array:
        """(3, D, S), each rate's peak over its limit between `borders`, which hold all breaks."""
        return _shares(*parts(curve), *parts(curve.clock), borders, self.rates)[
            ..., : len(borders) - 1
        ]

    def effort_shares(self, curve: Curve, borders: Array) -> tuple[Array, Array]:
        """Times (N,), which include `borders`, and the signed shares (N, D) of effort then.

        They are close together only where an effort is near its limit.
        """
        assert self.drive
        times = borders
        if (wide := times[1:] - times[:-1] > COARSE).any():
            times = _divided(times, wide, COARSE)
        shares = self.drive.shares(*states_at(curve, times), resting=False)[:, 0]
        if np.abs(shares).max() > STRAINED:
            high = np.abs(shares).max(axis=1) > STRAINED
            times = _divided(times, high[1:] | high[:-1], FINE, FEWEST_PARTS)
            shares = self.drive.shares(*states_at(curve, times), resting=False)[:, 0]
        return times, shares

    def least_duration(self, path: Path) -> float:
        """The fewest seconds in which `path`, at an even pace, keeps to them."""
        least = least_seconds(path.basis.pieces, path.points, self.rates)
        return self.drive.least_duration(path, least) if self.drive else least

    def violations(self, curve: Curve, first: float, last: float) -> list[Violation]:
        """The worst of each kind between two times, in seconds."""
        borders = curve.breaks(np.array([first, last]))
        shares, found = self.shares(curve, borders), []
        if np.isfinite(self.rates[2]).any():
            sudden = (jumps(curve, borders) / (TICK * self.rates[2])).T
            shares[2] = np.maximum.reduce([shares[2], sudden[:, :-1], sudden[:, 1:]])
        for order, excess in enumerate(shares - 1, 1):
            joint, piece = divmod(int(excess.argmax()), len(borders) - 1)
            if (amount := float(excess[joint, piece])) > ROUNDING:
                name, time = self.names[joint], float(borders[piece : piece + 2].mean())
                message = f"{name} passes its {RATES[order]} by {100 * amount:.3g}%"
                found.append(Violation(message, time, amount, joint=name))
        if self.drive:
            times, efforts = self.effort_shares(curve, borders)
            found += filter(None, [overload(self.drive, efforts, times, 1)])
        return found


NO_LIMITS = Limits((), np.empty((0, 0)), np.empty((0, 0)), None)
_usual: WeakKeyDictionary[Body, Limits] = WeakKeyDictionary()


def limits_of(body: Body, speed: float | None = None) -> Limits:
    """A robot's, with velocity and acceleration scaled by `speed`, or else as its file says."""
    if speed is not None and not 0 < finite(speed, "speed", ()) <= 1:
        raise InputError(f"speed is a share of the limits, above 0 and at most 1, not {speed!r}.")
    if speed is None and (known := _usual.get(body)):
        return known
    full = np.array(body.rate_limits)
    factors = (*(body.rate_scaling if speed is None else (speed, speed)), 1.0)
    limits = Limits(body.names, full * np.array(factors)[:, None], full, drive_of(body))
    return _usual.setdefault(body, limits) if speed is None else limits


def _divided(times: Array, gaps: Array, step: float, fewest: int = 1) -> Array:
    """`times`, with those `gaps` between them cut into parts of at most `step`, and `fewest`."""
    counts = np.ones(len(times) - 1, np.int64)
    counts[gaps] = np.ceil(np.diff(times)[gaps] / step).clip(fewest, MOST_PARTS)
    places = np.concatenate([[0], counts.cumsum()])
    return np.interp(np.arange(places[-1] + 1), places, times)


def jumps(curve: Curve, borders: Array) -> Array:
    """(S + 1, D), the jumps in acceleration at `borders`. Beyond an end at rest it is zero."""
    inset = 1e-7 * np.diff(borders)
    times = np.concatenate([borders[:-1] + inset, borders[1:] - inset])
    _, velocities, accelerations = states_at(curve, times)
    leaving, arriving = accelerations[: len(inset)], accelerations[len(inset) :]
    before, after = (accelerations[k] * (np.abs(velocities[k]).max() > 1e-6) for k in (0, -1))
    return np.abs(np.vstack([leaving, after]) - np.vstack([before, arriving]))


@kernel
def _shares(
    knots: Array,
    values: Array,
    slopes: Array,
    ticks: Array,
    places: Array,
    paces: Array,
    borders: Array,
    limits: Array,
) -> Array:
    """Each stretch is one polynomial p(u). Probes 1/m apart miss its peak by under |p″|/8m²."""
    count, size = len(borders) - 1, limits.shape[1]
    shares, given = np.empty((3, size, whole_lanes(count))), np.empty((2, 4 * WIDTH))
    (clock, path), terms = in_lanes(given), in_lanes(np.empty((DEGREE + 1) * WIDTH))
    powers, peaks = in_lanes(np.zeros((3, (DEGREE + 1) * WIDTH))), in_lanes(shares)
    pieces, starts = np.empty(WIDTH, np.int64), np.empty((2, WIDTH))
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            at = min(first + lane, count - 1)
            begin, width = borders[at], borders[at + 1] - borders[at]
            tick = piece_at(ticks, begin + width / 2)
            place, a, b, c = expanded(ticks, places, paces, tick, 0, begin)
            a, b, c = a * width, b * width**2 / 2, c * width**3 / 6
            piece = pieces[lane] = piece_at(knots, place + a / 2 + b / 4 + c / 8)
            quickness = abs(a + b + c) / width / (knots[piece + 1] - knots[piece])
            starts[0, lane], starts[1, lane] = place, quickness
            for k, value in enumerate((1 / width, a, b, c)):
                given[0, k * WIDTH + lane] = value
        powers[0, 1], powers[0, 2], powers[0, 3] = clock[1], clock[2], clock[3]
        for n in range(1, 3):
            for k in range(2, DEGREE + 1):
                below = powers[n - 1]
                powers[n, k] = clock[1] * below[k - 1] + clock[2] * below[k - 2]
                powers[n, k] += clock[3] * below[max(k - 3, 0)]
        for d in range(size):
            for lane in range(WIDTH):
                state = expanded(knots, values, slopes, pieces[lane], d, starts[0, lane])
                for k in range(4):
                    given[1, k * WIDTH + lane] = state[k]
            for k in range(DEGREE + 1):
                terms[k] = path[1] * powers[0, k] + path[2] * 0.5 * powers[1, k]
                terms[k] += path[3] * (1 / 6) * powers[2, k]
            rounding = abs(path[0]) * 1e-14  # on a very short piece it would pass for jerk
            for order in range(3):
                rounding = rounding * load(starts, 1)
                most = _next_peak(terms[: DEGREE + 1 - order], clock[0], limits[order, d])
                peaks[order, d, first // WIDTH] = maximum(most - rounding, 0.0) / limits[order, d]
    return shares


@inline
def _next_peak(terms: Array, rate: Lanes, limit: float) -> Lanes:
    """Differentiate a polynomial in place, by u and times `rate`; and find its peak from 0 to 1."""
    top, bend, most = len(terms) - 2, 0.0, 0.0
    for k in range(top + 1):
        terms[k] = terms[k + 1] * rate * (k + 1)
        bend += abs(terms[k]) * (k * (k - 1))
    count = 1 + int(min(np.sqrt(highest(bend) / limit / (8 * PRECISION)), 200))
    for probe in range(count + 1 if limit < np.inf else 0):
        total, u = terms[top], probe / count
        for k in range(top - 1, -1, -1):
            total = total * u + terms[k]
        most = maximum(most, abs(total))
    return most
