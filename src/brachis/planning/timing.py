"""Giving a verified path its duration."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.bodies.robot import Robot
from brachis.curve import Curve
from brachis.errors import PlanningError, Reason
from brachis.planning.intent import Intent
from brachis.planning.limits import shortest_step
from brachis.planning.verification import Verified
from brachis.spline import spline_slopes
from brachis.trajectory import Trajectory

FINER = 16


def least_duration(robot: Robot, found: Verified) -> tuple[float, int]:
    """The fewest seconds that keep even steps within the limits, and the joint that binds."""
    poses, slopes = found
    limits, last = (robot.velocity_limits, robot.acceleration_limits), len(poses) - 1
    step, joint = shortest_step(poses, slopes, *limits)
    if robot.tree.quaternions:  # what runs is the cubic with its quaternions normalised
        places = np.linspace(0, last, FINER * last + 1)
        fine = robot.normalised(Curve(places[::FINER], poses, slopes).at(places))
        fine_step, fine_joint = shortest_step(fine, spline_slopes(fine, False), *limits)
        step, joint = max((step, joint), (1.01 * FINER * fine_step, fine_joint))
    return step * last * (1 + 1e-9), joint


def timed(intent: Intent, found: Verified, may_retime: bool) -> Trajectory:
    """`may_retime` says that nothing but the limits depends on when the path is where."""
    request, last = intent.request, len(found.poses) - 1
    shortest, joint = least_duration(request.robot, found) if request.robot else (0.0, 0)
    duration = request.duration or max(intent.duration or 0, shortest) or 1.0
    times = np.arange(last + 1) / last * duration
    curve = Curve(times, found.poses, found.slopes * (last / duration))
    motion = Trajectory(
        found.poses, times=times, names=request.names, body=request.body, curve=curve
    )
    if duration >= shortest:
        return motion
    if may_retime and request.robot and not request.robot.tree.quaternions:
        from brachis.planning.retiming import retime

        fastest = retime(motion)
        shortest = min(shortest, fastest.duration)
        if duration >= fastest.duration and fastest.curve and (clock := fastest.curve.clock):
            slower = duration / fastest.duration
            curve = replace(
                fastest.curve,
                clock=Curve(clock.knots * slower, clock.values, clock.slopes / slower),
            )
            poses = curve.at(times)
            poses[[0, -1]] = found.poses[[0, -1]]
            return Trajectory(poses, times=times, body=request.body, curve=curve)
    raise PlanningError(
        f"The motion found needs {shortest:.3g} s to keep {request.names[joint]} within its "
        f"velocity and acceleration limits, but the duration is {duration:g} s.",
        Reason.DURATION_TOO_SHORT,
        joint=request.names[joint],
        attempt=motion,
    )
