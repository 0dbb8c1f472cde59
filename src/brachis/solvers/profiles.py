"""Each joint's own way from one moving state to another, within its rate limits.

A joint changes to a cruising velocity as fast as it may, cruises, and changes to the goal's
velocity. Each change is three phases of constant jerk, so a profile has seven. All end together.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inner, kernel
from brachis.spline import Basis, Path

PHASES = 7
GENTLEST = 0.05  # of its acceleration limit, for a joint that has time to spare
LONGER, HALVINGS = 1.3, 7  # in the search for the least duration
# Phases last whole ticks, in seconds. On a shorter piece, rounding would show in the acceleration.
TICK, SPARE_TICKS = 2e-5, 8


def direct(states: Array, limits: Array, duration: float | None = None) -> Path | None:
    """From the position, velocity and acceleration `states[0]` (3, D) to `states[1]`.

    It takes `duration` seconds, or else the fewest. None if the `limits` (3, D) leave no way.
    """
    phases = np.empty((states.shape[2], 2, PHASES))
    if not (seconds := _synchronise(states, limits, duration or 0.0, phases)):
        return None
    ticks = _on_ticks(states, phases, seconds)
    basis = Basis(np.unique(ticks) / ticks[0, -1])
    points = basis.fit(lambda moments: _poses(states[0], phases, moments * seconds))
    points[0], points[-1] = states[:, 0]
    for end, near in enumerate((slice(1, 3), slice(-3, -1))):  # a rest is one bit for bit
        points[near] = np.where(states[end, 1:].any(axis=0), points[near], states[end, 0])
    return Path(basis, points, states.shape[2], seconds)


def stop(state: Array, limits: Array) -> tuple[Array, Array]:
    """Where (D,) each joint comes to rest from `state` (3, D), and how soon (D,) it can."""
    return _stop(state, limits)


@inner
def _change(
    v: float, a: float, target: float, most: float, jerk: float, phases: Array
) -> tuple[float, float]:
    """To the velocity `target`, unaccelerated: the seconds and the way. Fills `phases` (2, 3)."""
    sign = 1.0 if target >= v + a * abs(a) / (2 * jerk) else -1.0
    own, rise = sign * a, sign * (target - v)
    peak = min(np.sqrt(max(jerk * rise + own * own / 2, 0.0)), most)
    first, last = abs(peak - own) / jerk, peak / jerk
    held = (rise - (own + peak) * first / 2 - peak * last / 2) / peak if peak == most else 0.0
    phases[0, 0], phases[0, 1], phases[0, 2] = first, max(held, 0.0), last
    phases[1, 0], phases[1, 1], phases[1, 2] = sign * np.copysign(jerk, peak - own), 0, -sign * jerk
    way = 0.0
    for k in range(3):
        t, j = phases[0, k], phases[1, k]
        way, v, a = way + t * (v + t * (a / 2 + t * j / 6)), v + t * (a + t * j / 2), a + t * j
    return first + max(held, 0.0) + last, way


@inner
def _overshoot(
    ends: Array, cruise: float, most: float, jerk: float, duration: float, phases: Array
) -> float:
    """How far past its goal a joint ends. The cruise's time in `phases` may be negative."""
    leaving, out = _change(ends[0, 1], ends[0, 2], cruise, most, jerk, phases[:, :3])
    # The arrival is a departure from the goal, run backward.
    arriving, back = _change(-ends[1, 1], ends[1, 2], -cruise, most, jerk, phases[:, :3:-1])
    phases[0, 3], phases[1, 3] = duration - leaving - arriving, 0.0
    for k in range(4, PHASES):
        phases[1, k] = -phases[1, k]
    return ends[0, 0] + out + cruise * max(phases[0, 3], 0.0) - back - ends[1, 0]


@inner
def _cruise(
    ends: Array, top: float, most: float, jerk: float, duration: float, phases: Array
) -> float:
    """The velocity that ends on the goal, by the Illinois rule; or NaN if there is none."""
    low, high = -top, top
    under, over = (
        _overshoot(ends, low, most, jerk, duration, phases),
        _overshoot(ends, high, most, jerk, duration, phases),
    )
    side, cruise = 0, 0.0
    for _ in range(100 if under <= 0 <= over else 0):
        miss = _overshoot(ends, cruise, most, jerk, duration, phases)
        if abs(miss) <= 1e-15 * (1 + abs(ends[1, 0])) or high - low < 1e-15 * top:
            return cruise if phases[0, 3] >= SPARE_TICKS * TICK else np.nan
        if miss > 0:
            high, over, under, side = cruise, miss, under / 2 if side > 0 else under, 1
        else:
            low, under, over, side = cruise, miss, over / 2 if side < 0 else over, -1
        cruise = (low * over - high * under) / (over - under)
    return np.nan


@kernel
def _synchronise(states: Array, limits: Array, duration: float, phases: Array) -> float:
    """Fill `phases` (D, 2, 7) with seconds and jerks. Returns the duration, or 0."""
    size, seconds = states.shape[2], duration or 1e-3
    for _ in range(200):
        fitted = seconds
        for d in range(size):
            ends, (top, most, jerk) = states[:, :, d], limits[:, d]
            low, high, halvings = seconds, np.inf, HALVINGS
            while halvings and seconds < 1e6:
                if np.isnan(_cruise(ends, top, most, jerk, seconds, phases[d])):
                    low = seconds
                else:
                    high = seconds
                if duration and low == seconds != high:
                    return 0.0
                halvings = 0 if high == low else halvings - (high < np.inf)
                guess = max(LONGER * low, abs(ends[1, 0] - ends[0, 0]) / top)
                seconds = high if not halvings else guess if high == np.inf else (low + high) / 2
        if seconds == fitted or seconds >= 1e6:
            break
    for d in range(size):
        ends, (top, most, jerk) = states[:, :, d], limits[:, d]
        needed = _cruise(ends, top, most, jerk, seconds, phases[d])
        if np.isnan(needed):
            return 0.0
        low, high = GENTLEST, 1.0
        for _ in range(HALVINGS):  # as gently as will do, without overshooting to come back
            share = np.sqrt(low * high)
            onward = _cruise(ends, top, share * most, share * jerk, seconds, phases[d]) * needed
            settled = ends[0, 1] + ends[0, 2] * abs(ends[0, 2]) / (2 * share * jerk)
            low, high = (low, share) if onward >= 0 and abs(settled) <= top else (share, high)
        _cruise(ends, top, high * most, high * jerk, seconds, phases[d])
    return seconds


@kernel
def _on_ticks(states: Array, phases: Array, duration: float) -> Array:
    """Round `phases` up to whole ticks, and return those (D, 8) at which they begin and end.

    The end state is linear in the two peaks of acceleration, which are set anew to meet it.
    """
    total = max(int(duration / TICK), SPARE_TICKS)
    tick, ticks = duration / total, np.zeros((len(phases), PHASES + 1), np.int64)
    levels, reached = np.zeros((3, PHASES + 1)), np.empty((3, 2))
    for d in range(len(phases)):
        ticks[d, PHASES] = total
        for k in range(3):
            ticks[d, k + 1] = ticks[d, k] + 1 + int(phases[d, 0, k] / tick)
            ticks[d, PHASES - 1 - k] = ticks[d, PHASES - k] - 1 - int(phases[d, 0, -1 - k] / tick)
        levels[0, 0], levels[0, PHASES] = states[0, 2, d], states[1, 2, d]
        levels[1, 1] = levels[1, 2] = levels[2, 5] = levels[2, 6] = 1.0
        for part in range(3):
            q, v = 0.0, states[0, 1, d] * (part == 0)
            for k in range(PHASES):
                t = phases[d, 0, k] = (ticks[d, k + 1] - ticks[d, k]) * tick
                a, b = levels[part, k], levels[part, k + 1]
                q, v = q + t * (v + t * (2 * a + b) / 6), v + t * (a + b) / 2
            reached[part, 0], reached[part, 1] = q, v
        way = states[1, 0, d] - states[0, 0, d] - reached[0, 0]
        gain, (a, b), (c, e) = states[1, 1, d] - reached[0, 1], reached[1], reached[2]
        first, second = (
            (way * e - gain * c) / (a * e - b * c),
            (gain * a - way * b) / (a * e - b * c),
        )
        for k in range(PHASES):
            rise = levels[0, k + 1] - levels[0, k] + first * (levels[1, k + 1] - levels[1, k])
            phases[d, 1, k] = (rise + second * (levels[2, k + 1] - levels[2, k])) / phases[d, 0, k]
    return ticks


@kernel
def _stop(state: Array, limits: Array) -> tuple[Array, Array]:
    places, seconds, phases = state[0].copy(), np.empty(state.shape[1]), np.empty((2, PHASES))
    for d in range(len(places)):
        seconds[d], way = _change(
            state[1, d], state[2, d], 0.0, limits[1, d], limits[2, d], phases[:, :3]
        )
        places[d] += way
    return places, seconds


@kernel
def _poses(state: Array, phases: Array, times: Array) -> Array:
    poses = np.empty((len(times), state.shape[1]))
    for d in range(state.shape[1]):
        (q, v, a), begun, k = state[:, d], 0.0, 0
        for i in range(len(times)):
            while k < PHASES - 1 and begun + phases[d, 0, k] < times[i]:
                t, j = phases[d, 0, k], phases[d, 1, k]
                q, v, a = q + t * (v + t * (a / 2 + t * j / 6)), v + t * (a + t * j / 2), a + t * j
                begun, k = begun + t, k + 1
            t, j = times[i] - begun, phases[d, 1, k]
            poses[i, d] = q + t * (v + t * (a / 2 + t * j / 6))
    return poses
