"""JointState and JointTrajectory topics in ROS 2 bags and MCAP files."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError, warn
from brachis.extras import require
from brachis.files import atomic
from brachis.io.ros.joint_trajectory import from_take, to_take
from brachis.io.ros.message import FIELDS, NANO, JointTrajectory, along, segments
from brachis.io.ros.ros_storage import Message, damage, messages
from brachis.io.source import Options, check_size, choose
from brachis.trajectory import Trajectory

STATE, TRAJECTORY = "sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory"
USUAL_TOPIC, WRITTEN_TOPIC = "/joint_states", "/joint_trajectory"
STATE_FIELDS = {"positions": "position", "velocities": "velocity", "effort": "effort"}
BAG_VERSION = 8


class Sample(NamedTuple):
    """Some joints at one time, in nanoseconds."""

    time: int
    names: tuple[str, ...]
    fields: dict[str, Array]


def parts(path: Path) -> list[str]:
    """A bag's topics are views of one recording, not so many takes."""
    return []


def read(path: Path, options: Options) -> Trajectory:
    """The only topic of joints, or /joint_states, or the one that `part` names."""
    found = sorted(messages(path, (STATE, TRAJECTORY)), key=lambda message: message.logged)
    topics = sorted({message.topic for message in found})
    if not topics:
        raise InputError(f"It has no messages of the type {STATE} or {TRAJECTORY}.")
    topic = choose(
        topics, options.part or (USUAL_TOPIC if USUAL_TOPIC in topics else None), "topic"
    )
    chosen = [message for message in found if message.topic == topic]
    states, store = chosen[0].type == STATE, _types()
    with damage(f"A message on {topic}"):
        decoded = [store.deserialize_cdr(message.data, chosen[0].type) for message in chosen]
    samples = list(_states(chosen, decoded)) if states else _commands(chosen, decoded)
    joints = _tabulated(samples, topic)
    if states or len(chosen) > 1:
        joints = replace(joints, nanoseconds=joints.nanoseconds - joints.nanoseconds[0])
    # The stamp is not kept: it has passed, so a controller would refuse the message.
    joints = replace(joints, frame_id=decoded[0].header.frame_id)
    take = to_take(joints, f"ROS 2 bag, {topic}", measured=states)
    if len(topics) > 1:
        take.source.extras["other joint topics"] = ", ".join(t for t in topics if t != topic)
    return take


def write(take: Trajectory, path: Path) -> None:
    """One JointTrajectory on /joint_trajectory: an .mcap or .db3 file, or else a bag folder."""
    data = _serialised(from_take(take))
    if path.suffix.lower() == ".mcap":
        _write_mcap(data, path)
        return
    writing = require("rosbags.rosbag2", "ros")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        bag = Path(scratch, path.stem)
        try:
            with writing.Writer(bag, version=BAG_VERSION) as writer:
                writer.write(
                    writer.add_connection(WRITTEN_TOPIC, TRAJECTORY, typestore=_types()), 0, data
                )
        except Exception as error:  # SQLite's errors have no base in common across its bindings
            raise OSError(error) from None
        if not path.suffix:
            bag.replace(path)
            return
        with atomic(path) as file:
            file.write(next(bag.glob("*.db3")).read_bytes())


@cache
def _types() -> Any:
    typesys = require("rosbags.typesys", "ros")
    return typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)


def _nanoseconds(moment: Any) -> int:
    return moment.sec * NANO + moment.nanosec


def _states(logged: list[Message], decoded: list[Any]) -> Iterator[Sample]:
    stamps = [_nanoseconds(state.header.stamp) for state in decoded]
    # Zero is a stamp left unset, except at the very start of simulated time.
    if 0 in stamps[len(stamps) // 2 :]:
        stamps = [message.logged for message in logged]
    elif not _advance(stamps, decoded):
        warn(
            f"The stamps on {logged[0].topic} stand still or go back, as when a "
            "simulation restarts. The times at which the messages were logged are used instead."
        )
        stamps = [message.logged for message in logged]
    for stamp, state in zip(stamps, decoded, strict=True):
        fields = {key: getattr(state, name) for key, name in STATE_FIELDS.items()}
        yield Sample(stamp, tuple(state.name), fields)


def _advance(stamps: list[int], states: list[Any]) -> bool:
    """Whether no publisher's stamps go back, and they are not all one."""
    latest: dict[tuple[str, ...], int] = {}
    for stamp, state in zip(stamps, states, strict=True):
        if stamp < latest.get(names := tuple(state.name), stamp):
            return False
        latest[names] = stamp
    return len(set(stamps)) > 1 or len(latest) == len(stamps)


def _commands(logged: list[Message], decoded: list[Any]) -> list[Sample]:
    """The points of all messages. As in a controller, each takes over as soon as it arrives."""
    samples: list[Sample] = []
    for message, command in zip(logged, decoded, strict=True):
        start = (_nanoseconds(command.header.stamp) or message.logged) if len(logged) > 1 else 0
        times = [start + _nanoseconds(point.time_from_start) for point in command.points]
        if (np.diff(times) <= 0).any():
            raise InputError(f"The points of a message on {message.topic} do not advance in time.")
        if times and samples:
            _interrupt(samples, min(message.logged, times[0]), times[0])
        for time, point in zip(times, command.points, strict=True):
            fields = {key: getattr(point, key) for key in FIELDS}
            size = len(command.joint_names)
            if {len(values) for values in fields.values()} - {0, size} or not len(point.positions):
                raise InputError(
                    f"A point on {message.topic} lacks a position for each of its {size} joints, "
                    "or has rates for only some."
                )
            samples.append(Sample(time, tuple(command.joint_names), fields))
    return samples


def _interrupt(samples: list[Sample], arrival: int, next_point: int) -> None:
    """End the samples at `arrival`, with the state that the controller then sets out from."""
    ahead = None
    while samples and samples[-1].time >= arrival:
        ahead = samples.pop()
    if arrival == next_point or not (samples or ahead):
        return
    if ahead and (ahead.time == arrival or not samples):
        samples.append(ahead._replace(time=arrival))
        return
    last = samples[-1]
    size = len(last.names)
    state = [last.fields["positions"], np.zeros(size), np.zeros(size)]
    if ahead and ahead.names == last.names:
        rows = [[one.fields[key] for one in (last, ahead)] for key in FIELDS[:3]]
        ends = [[row if len(row) == size else np.full(size, np.nan) for row in two] for two in rows]
        width = (ahead.time - last.time) / NANO
        points = segments(np.array([[width]]), np.array(ends))
        fraction = np.array([(arrival - last.time) / NANO / width])
        state = [along(points, fraction, order)[0] / width**order for order in range(3)]
    fields = dict(zip(FIELDS, [*state, np.empty(0)], strict=True))
    samples.append(Sample(arrival, last.names, fields))


def _tabulated(samples: list[Sample], topic: str) -> JointTrajectory:
    """Samples by time and by joint name. A joint that a message leaves out has a gap there."""
    samples = [sample for sample in samples if len(sample.fields["positions"])]
    if not samples:
        raise InputError(f"No message on {topic} has positions.")
    layouts: dict[tuple[str, ...], list[int]] = {}
    for index, sample in enumerate(samples):
        if not len(sample.fields["positions"]) == len(set(sample.names)) == len(sample.names):
            raise InputError(f"Sample {index} on {topic} lacks one name for each of its positions.")
        layouts.setdefault(sample.names, []).append(index)
    names = list(dict.fromkeys(name for layout in layouts for name in layout))
    where = {name: column for column, name in enumerate(names)}
    times, rows = np.unique([sample.time for sample in samples], return_inverse=True)
    check_size(len(times), len(names))
    fields: dict[str, Array] = {}
    for layout, indices in layouts.items():
        for key in samples[0].fields:
            if given := [k for k in indices if len(samples[k].fields[key]) == len(layout)]:
                if key not in fields:
                    fields[key] = np.full((len(times), len(names)), np.nan)
                cells = np.ix_(rows[given], np.array([where[name] for name in layout]))
                fields[key][cells] = [samples[k].fields[key] for k in given]
    return JointTrajectory(names, times, fields)


def _serialised(joints: JointTrajectory) -> bytes:
    types = _types().types
    time, duration = types["builtin_interfaces/msg/Time"], types["builtin_interfaces/msg/Duration"]
    points = [
        types[f"{TRAJECTORY}Point"](
            *joints.point(index).values(),
            duration(*divmod(moment, NANO)),
        )
        for index, moment in enumerate(joints.nanoseconds.tolist())
    ]
    header = types["std_msgs/msg/Header"](time(*divmod(joints.stamp, NANO)), joints.frame_id)
    return bytes(
        _types().serialize_cdr(types[TRAJECTORY](header, joints.names, points), TRAJECTORY)
    )


def _write_mcap(data: bytes, path: Path) -> None:
    writing = require("mcap.writer", "ros")
    definition, _ = _types().generate_msgdef(TRAJECTORY, ros_version=2)
    with atomic(path) as file:
        writer = writing.Writer(file)
        writer.start(profile="ros2", library="brachis")
        schema = writer.register_schema(TRAJECTORY, "ros2msg", definition.encode())
        channel = writer.register_channel(
            WRITTEN_TOPIC, "cdr", schema, {"offered_qos_profiles": ""}
        )
        writer.add_message(channel, log_time=0, data=data, publish_time=0)
        writer.finish()
