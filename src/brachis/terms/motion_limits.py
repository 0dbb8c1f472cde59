"""The velocity, acceleration, jerk and effort limits of a timed curve, with or without a clock."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array, finite
from brachis.bodies.body import Body
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.spline import Path
from brachis.terms.curve_states import parts, states_at
from brachis.terms.drive import STRAINED, Drive, drive_of, overload
from brachis.terms.limits import RATES, least_seconds
from brachis.terms.rate_peaks import peak_shares
from brachis.terms.term import Violation

ROUNDING = 1e-7
TICK = 1e-3  # seconds in which a controller makes a jump in acceleration
COARSE, FINE = 0.04, 0.008  # seconds between probes of effort
FEWEST_PARTS, MOST_PARTS = 4, 100  # of a polynomial piece, near a limit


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
        return peak_shares(*parts(curve), *parts(curve.clock), borders, self.rates)[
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
