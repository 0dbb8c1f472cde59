"""From a JointTrajectory to a take and back, whatever file it is in."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError, warn
from brachis.io.ros.controller import controller_points
from brachis.io.ros.message import FIELDS, NANO, JointTrajectory, played
from brachis.io.sampling import commands_joints, without_gaps
from brachis.io.source import distinct, kept, source_rows, sourced
from brachis.trajectory import Trajectory

# The greatest final velocity that joint_trajectory_controller takes for rest.
AT_REST = float(np.finfo(np.float32).eps)


def to_take(message: JointTrajectory, format: str, *, measured: bool = False) -> Trajectory:
    """The take, on the curve that a controller plays.

    If the points were `measured`, their rates are no commands. They shape no curve and are not
    written back: a controller refuses efforts, and any noise in the last velocity.
    """
    if len(set(message.names)) < len(message.names):
        raise InputError("Its joint names repeat.")
    names, times = distinct(message.names, "joint"), message.nanoseconds / NANO
    take = Trajectory(message.fields["positions"].copy(), times=times, names=names)
    others = ", ".join(name for name in FIELDS[1:] if name in message.fields)
    extras = {"joint rates": others} if others else {}
    if not measured:
        take.curve = played(message)
    command = {} if measured else {"kept": message, "commands_joints": True}
    return sourced(take, format, units="rad and m", extras=extras, **command)


def from_take(take: Trajectory) -> JointTrajectory:
    """The message. A plan gives velocities and accelerations too, from its verified curve."""
    original = kept(take, JointTrajectory)
    times, fields = _points(take, original)
    joints = _joint_columns(take)
    names = [take.names[column] for column in joints]
    fields = {key: values.take(joints, axis=1) for key, values in fields.items()}
    # A controller is given time to reach a first point only if the take's own message gave it.
    start = take.times[0] - (take.source.times[0] if original else 0)
    if take.times[-1] - start >= 2**31:
        raise InputError("It lasts too long for a ROS duration.")
    nanoseconds = np.rint((times - start) * NANO).astype(np.int64)
    if (np.diff(nanoseconds) <= 0).any():
        raise InputError("Some poses are less than a nanosecond apart.")
    if "velocities" in fields and (moving := abs(fields["velocities"][-1]) > AT_REST).any():
        warn(
            f"The motion ends with {names[moving.argmax()]} moving. A "
            "joint_trajectory_controller takes that only with "
            "allow_nonzero_velocity_at_trajectory_end."
        )
    header = (original.frame_id, original.stamp) if original else ()
    return JointTrajectory(names, nanoseconds, fields, *header)


def _joint_columns(take: Trajectory) -> list[int]:
    """All but a floating base's position and quaternion, which no controller has as joints."""
    turns = take.body.unit_quaternions if take.body and take.body.is_solid else ()
    base = [column for turn in turns for column in range(turn.start - 3, turn.stop)]
    if len(base) == len(take.names):
        raise InputError("A JointTrajectory holds joints, and only a base moves. Write CSV or NPZ.")
    if base:
        warn(
            "A JointTrajectory holds only joints, so the floating base is left out. "
            "A CSV or NPZ file has it too."
        )
    return [column for column in range(len(take.names)) if column not in base]


def _points(take: Trajectory, original: JointTrajectory | None) -> tuple[Array, dict[str, Array]]:
    fields = {"positions": without_gaps(take, "A JointTrajectory")}
    rows = source_rows(take) if original else None
    unbroken = rows is not None and (np.diff(rows) == 1).all()
    if original and unbroken and np.array_equal(original.fields["positions"][rows], take.positions):
        return take.times, {name: values[rows] for name, values in original.fields.items()}
    if (curve := take.curve) is None:
        return take.times, fields
    if commands_joints(take) or not (take.body or take.resampled):
        times, states = controller_points(take, curve)
        return times, dict(zip(FIELDS, states, strict=False))
    rates = {"velocities": take.at(take.times, 1), "accelerations": take.at(take.times, 2)}
    return take.times, fields | rates
