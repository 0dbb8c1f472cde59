"""The velocity and acceleration with which a motion meets a plan's start or goal."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.errors import InputError, Reason
from brachis.planning.problem import Problem
from brachis.solvers.pace_cells import STILL
from brachis.terms.constraint import Constraint
from brachis.terms.curve_states import states_at
from brachis.terms.linear import Acceleration, Velocity
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

# A recording's rates come from a parabola through its last samples: so many, or so many seconds.
FITTED, FITTED_SECONDS = 3, 0.02
TOO_FAST = 1.1  # times a velocity limit, which noise does not explain


def end_rates(problem: Problem) -> Array:
    """(2, 2, D): at the start and at the goal, the velocity and the acceleration."""
    body, rates = problem.body, np.zeros((2, 2, len(problem.start)))
    for end, clip in enumerate(problem.context):
        if clip and (curve := clip.curve):
            moment = clip.times[:1] if end else clip.times[-1:]
            rates[end] = states_at(curve, moment)[1:, 0]
        elif clip and len(clip) > 1:
            rates[end] = _estimated(clip, body, end)
    rates[np.abs(rates).max(axis=(1, 2)) < STILL] = 0
    if body.rate_limits:
        shares = np.abs(rates[:, 0]) / body.rate_limits[0]
        if shares.max() > TOO_FAST:
            end, joint = divmod(int(shares.argmax()), shares.shape[1])
            name, subject = body.names[joint], ("start", "goal")[end]
            what = f"{name} moves at {shares.max():.2f} times its velocity limit"
            reason = (Reason.START_OUTSIDE_LIMITS, Reason.GOAL_OUTSIDE_LIMITS)[end]
            found = Violation(what, end, shares.max() - 1, joint=name)
            raise found.error(f"The {subject} is outside the limits: {what}.", reason)
    return rates


def continuing(rates: Array, ends: tuple[bool, bool]) -> list[Constraint]:
    """The constraints that give a plan those `rates` at the chosen `ends`."""
    return [
        kind(rate, at=end, name=f"the {subject}'s {kind.__name__.lower()}")
        for end, subject in enumerate(("start", "goal"))
        for kind, rate in zip((Velocity, Acceleration), rates[end], strict=True)
        if ends[end]
    ]


def _estimated(clip: Trajectory, body: Body, end: int) -> Array:
    outward = slice(None) if end else slice(None, None, -1)
    times = clip.times[outward] - clip.times[outward][0]
    count = max(FITTED, int(np.searchsorted(np.abs(times), FITTED_SECONDS, side="right")))
    times, poses = times[:count], clip.positions[outward][:count]
    if not np.isfinite(poses).all():
        raise InputError(f"The {('start', 'goal')[end]} has a gap beside the plan. Fill it first.")
    moves = body.equivalents(poses, poses[:1]) - poses[0]
    powers, rates = np.c_[times, times**2 / 2][1:, : len(times) - 1], np.zeros((2, poses.shape[1]))
    rates[: powers.shape[1]] = np.linalg.lstsq(powers, moves[1:])[0]
    if body.rate_limits:  # noise must not make the plan begin beyond a limit
        most, usable = np.array(body.rate_limits[:2]), 0.99
        near = np.abs(rates[0]) < TOO_FAST * most[0]
        rates[0] = np.where(near, rates[0].clip(-usable * most[0], usable * most[0]), rates[0])
        room = np.sqrt(
            1.8 * body.rate_limits[2].clip(0, 1e3 * most[1]) * (most[0] - np.abs(rates[0])).clip(0)
        )
        most = usable * np.where(
            rates[0] * rates[1] * (-1) ** end > 0, np.minimum(most[1], room), most[1]
        )
        rates[1] = rates[1].clip(-most, most)
    return rates
