"""The content of ROS 2's trajectory_msgs/JointTrajectory, whatever file it is in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.io.ros.controller import NANO, controller_points
from brachis.io.sampling import without_gaps
from brachis.io.source import distinct, kept, source_rows, sourced
from brachis.trajectory import Trajectory

FIELDS = ("positions", "velocities", "accelerations", "effort")


@dataclass(frozen=True)
class JointTrajectory:
    """Joints' names, times (T,) in whole nanoseconds, and those of `FIELDS` given, (T, D) each."""

    names: list[str]
    nanoseconds: Array
    fields: dict[str, Array]
    frame_id: str = ""
    stamp: int = 0


def to_take(message: JointTrajectory, format: str, *, smooth: bool = True) -> Trajectory:
    """The take. If `smooth`, any velocities give it the cubic curve that a controller follows."""
    if len(set(message.names)) < len(message.names):
        raise InputError("Its joint names repeat.")
    names, times = distinct(message.names, "joint"), message.nanoseconds / NANO
    take = Trajectory(message.fields["positions"].copy(), times=times, names=names)
    slopes = message.fields.get("velocities")
    if (
        smooth
        and len(take) > 1
        and slopes is not None
        and np.isfinite(slopes + take.positions).all()
    ):
        take.curve = Curve(take.times, message.fields["positions"], slopes)
    others = ", ".join(name for name in FIELDS[1:] if name in message.fields)
    extras = {"joint rates": others} if others else {}
    return sourced(take, format, units="rad and m", extras=extras, kept=message)


def from_take(take: Trajectory) -> JointTrajectory:
    """The message. A plan gives velocities and accelerations too, from its verified curve."""
    fields = {"positions": without_gaps(take, "A JointTrajectory")}
    original, times = kept(take, JointTrajectory), take.times
    rows = source_rows(take) if original else None
    if rows is not None and np.array_equal(original.fields["positions"][rows], take.positions):
        known = {name: values[rows] for name, values in original.fields.items()}
        fields = {name: values for name, values in known.items() if np.isfinite(values).all()}
    elif take.curve is not None and isinstance(take.body, Robot):
        times, states = controller_points(take, take.curve, take.body)
        fields = dict(zip(FIELDS, states, strict=False))
    elif take.curve is not None:
        fields |= {"velocities": take.at(times, 1), "accelerations": take.at(times, 2)}
    # A controller is given time to reach a first point only if the take's own message gave it.
    start = take.times[0] - (take.source.times[0] if original else 0)
    if take.times[-1] - start >= 2**31:
        raise InputError("It lasts too long for a ROS duration.")
    nanoseconds = np.rint((times - start) * NANO).astype(np.int64)
    if (np.diff(nanoseconds) <= 0).any():
        raise InputError("Some poses are less than a nanosecond apart.")
    header = (original.frame_id, original.stamp) if original else ()
    return JointTrajectory(list(take.names), nanoseconds, fields, *header)
