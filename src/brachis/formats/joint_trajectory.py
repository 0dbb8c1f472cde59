"""The content of ROS 2's trajectory_msgs/JointTrajectory, whatever file it is in."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.bodies.skeleton import Skeleton
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.formats.sampling import without_gaps
from brachis.formats.source import distinct, kept, source_rows, sourced
from brachis.trajectory import Trajectory

NANO = 10**9
MOST_STRAY, MOST_HALVINGS = 5e-4, 10  # radians or metres, and times that a step may be halved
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
    elif take.curve is not None:
        if take.body is not None and not isinstance(take.body, Markers | Skeleton):
            times = _close_enough(take)
        if len(times) > len(take):
            fields["positions"] = take.at(times)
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


def _close_enough(plan: Trajectory) -> Array:
    """The plan's times, and more wherever a controller's quintic would stray from its curve."""
    times = plan.times
    for _ in range(MOST_HALVINGS):
        steps = np.diff(times)
        step = steps[:, None]
        position, velocity, acceleration = (plan.at(times, order) for order in range(3))
        leaving, arriving = velocity[:-1] * step / 5, velocity[1:] * step / 5
        bezier = [
            position[:-1],
            position[:-1] + leaving,
            position[:-1] + 2 * leaving + acceleration[:-1] * step**2 / 20,
            position[1:] - 2 * arriving + acceleration[1:] * step**2 / 20,
            position[1:] - arriving,
            position[1:],
        ]
        straying = np.zeros(len(steps), bool)
        for u in np.arange(1, 6) / 6:
            quintic = sum(math.comb(5, k) * u**k * (1 - u) ** (5 - k) * bezier[k] for k in range(6))
            straying |= abs(quintic - plan.at(times[:-1] + u * steps)).max(axis=1) > MOST_STRAY
        if not straying.any():
            break
        times = np.union1d(times, (times[:-1] + steps / 2)[straying])
    return times
