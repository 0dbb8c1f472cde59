"""`retime`: a verified path, as fast as a robot's limits allow."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.curve import Curve
from brachis.errors import InputError, PlanningError, Reason
from brachis.planning.clocks import Caps, fastest
from brachis.planning.result import Plan
from brachis.solvers.pace_cells import STILL
from brachis.terms.curve_states import REAL_TIME, states_at
from brachis.terms.motion_limits import Limits, jumps, limits_of
from brachis.trajectory import Trajectory

NO_GAIN = 0.995  # of its own duration, from which a timing that is valid stays
BRAKING = 0.8, 0.3  # of the acceleration limit, with which a start that is too fast is slowed


def retime(trajectory: Trajectory | Plan, speed: float | None = None) -> Trajectory:
    """The same path in the least time that its robot's limits allow, ending at rest.

    The poses and the curve through them stay exactly as they are, so a verified plan stays
    verified. Only the clock changes: poses are no longer evenly timed, pauses shrink to almost
    nothing, and a velocity that the plan was asked to have on its way is not kept. A start that
    is moving keeps its velocity and acceleration. A sequence or a tool path is returned as it is.

    Args:
        speed: The share of the velocity and acceleration limits to use, in place of the limits
            file's scaling factors.

    Raises:
        PlanningError: If it starts too fast to keep to the path and stop at its end.
    """
    trajectory = trajectory.trajectory if isinstance(trajectory, Plan) else trajectory
    robot, curve = getattr(trajectory, "body", None), getattr(trajectory, "curve", None)
    if not isinstance(robot, Robot):
        raise InputError("retime needs limits, so it takes the trajectory of a Robot.")
    if robot.tree.quaternions:
        raise InputError("A floating robot cannot be retimed: its balance depends on its timing.")
    if curve is None:
        raise InputError(
            "retime takes a plan. A recording turns a corner at every pose, where a robot would "
            "have to stop: smooth it first, with bx.plan(start, goal, body=robot, guess=take)."
        )
    if trajectory.paced:
        if speed is not None:
            raise InputError("A sequence or a tool path keeps its own timing. Plan it with speed=.")
        return trajectory
    limits = limits_of(robot, speed)
    if limits.drive:
        limits.drive.say_placeholders()
    first, last = float(trajectory.times[0]), float(trajectory.times[-1])
    if first == last or not (curve.slopes.any() or np.ptp(curve.values, axis=0).any()):
        return trajectory
    if np.isfinite(robot.jerk_limits).any():
        _require_smooth(curve, robot)
    # A start beyond the limits is not one that the robot is in.
    state = np.abs(states_at(curve, trajectory.times[:1])[1:, 0])
    rests = state.max() < STILL
    real = bool(rests or (state <= limits.full[:2] * (1 + 1e-6)).all())
    if real and not rests and (state > limits.rates[:2]).any():  # it may brake as it would have
        limits = limits._replace(rates=np.array([limits.rates[0], *limits.full[1:]]))
    timed = retimed(curve, first, last, limits, (real, False))
    if not timed or timed.duration > NO_GAIN * (last - first):
        faults, ends = limits.violations(curve, first, last), trajectory.times[[0, -1]]
        moving, sudden = (np.abs(curve.at(ends, k)).max(axis=1) > 1e3**k * STILL for k in (1, 2))
        if not (faults or moving[1] or (sudden & ~moving).any()):
            return trajectory
        if not timed:
            cause = f"as it is, {faults[0].message}" if faults else "it could not stop by its end"
            message = f"No timing from this start keeps to the path and the limits: {cause}."
            raise PlanningError(f"{message} Plan on from that start.", Reason.DURATION_TOO_SHORT)
    assert timed.clock
    places = curve.clock.at(trajectory.times)[:, 0] if curve.clock else trajectory.times
    times = timed.clock.reaching(places)
    times[0], times[-1] = 0, timed.duration
    return Trajectory(trajectory.positions, times=times, body=robot, curve=timed)


def _require_smooth(curve: Curve, robot: Robot) -> None:
    """Where a path's curvature jumps, so does the acceleration, at any pace."""
    path = replace(curve, clock=None)
    steps = jumps(path, path.knots)[1:-1] * np.isfinite(robot.jerk_limits)
    if steps.max(initial=0) > 1e-3 * np.abs(path.at(path.knots, 2)).max():
        raise InputError(
            "Its acceleration jumps, so no timing keeps to the jerk limits. Smooth it first, with "
            "bx.plan(start, goal, body=robot, guess=trajectory)."
        )


def retimed(
    curve: Curve, first: float, last: float, limits: Limits, kept: tuple[bool, bool]
) -> Curve | None:
    """The part of `curve` between two times, on its fastest clock.

    Its ends are at rest, unless their states are `kept`.
    """
    times, clock = np.array([first, last]), curve.clock
    ends = states_at(clock or REAL_TIME, times)[..., 0].T
    velocities = np.abs(states_at(curve, times)[1])
    moving = [
        keep and max(row) > STILL for keep, row in zip(kept, velocities.tolist(), strict=True)
    ]
    path, span = Curve(curve.knots, curve.values, curve.slopes), (ends[0, 0], ends[1, 0])
    given = ends[0, 1:] if moving[0] else None, ends[1, 1:] if moving[1] else None
    if not (moving[0] and (velocities[0] > limits.rates[0]).any()):
        return fastest(path, span, limits, given)
    tries = (_slowing(curve, first, last, limits, braking) for braking in BRAKING)
    return next(filter(None, (fastest(path, span, own, given, caps) for caps, own in tries)), None)


def _slowing(
    curve: Curve, first: float, last: float, limits: Limits, braking: float
) -> tuple[Caps, Limits]:
    """For a start above the velocity limit: a pace that falls steadily to what that allows."""
    times = np.linspace(first, last, 1000)
    velocities, rates = np.abs(curve.at(times, 1)), limits.rates.copy()
    own: Array = curve.clock.at(times, 1)[:, 0] if curve.clock else np.ones(len(times))
    allowed = 0.995 / (velocities / rates[0]).max(axis=1).clip(1e-9)
    braked = np.sqrt(
        (1.2 - 2 * (times - first) * braking / (velocities[0] / rates[1]).max()).clip(0, 1.02)
    )
    rates[0] = limits.full[0]
    places = curve.clock.at(times)[:, 0] if curve.clock else times
    return Caps(places, own * np.maximum(allowed, braked)), limits._replace(rates=rates)
